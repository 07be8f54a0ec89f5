package coordinator

import (
	"errors"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol/planner"
)

// arrive turns what a worker's stream brought into the planner's events.
func (l *loop) arrive(a arrival) error {
	p, packet := a.from, a.packet
	defer packet.Lease.Release()
	known := l.peers[p.id] != nil
	switch {
	case a.err != nil && known:
		return l.leave(p, reasonForLeaving(a.err))
	case a.err == nil && !p.greeted:
		return l.greet(p)
	case !known:
		return nil
	case p.ready:
		if applied := packet.GetApplied(); applied != nil {
			p.effort.add(applied)
		}
		if event := report(p, packet); event != nil {
			return l.handle(event, packet)
		}
	case packet.GetReady() != nil:
		return l.admit(p, packet.GetReady())
	case packet.GetFailed() != nil:
		return l.refuse(p, packet.GetFailed().GetReason())
	}
	return nil
}

func (l *loop) greet(p *peer) error {
	p.greeted = true
	if reason := p.mismatch(); reason != "" {
		return l.refuse(p, reason)
	}
	l.peers[p.id] = p
	if err := l.saveMembers(); err != nil {
		return inStep(l.steps.last+1, err)
	}
	p.link.Send(wire.Packet{Message: &pb.Message{Body: &pb.Message_Welcome{Welcome: &pb.Welcome{Job: l.welcome}}}})
	return nil
}

func (l *loop) admit(p *peer, ready *pb.Ready) error {
	if l.hasProgram() && ready.GetStateBytes() != l.stateBytes {
		return l.refuse(p, fmt.Sprintf("the worker has another program: its state has %d bytes, and the run's %d", ready.GetStateBytes(), l.stateBytes))
	}
	p.ready, l.stateBytes = true, ready.GetStateBytes()
	// Once people have heard of the worker, a coordinator that takes over must be able to find it.
	if err := l.syncMember(p); err != nil {
		return inStep(l.steps.last+1, err)
	}
	if err := l.chronicle(p.event(WorkerJoined, l.steps.last, "")); err != nil {
		return err
	}
	defer l.sayWhatIsAwaited()
	return l.handle(planner.Ready{Worker: p.id, Name: p.name(), Bytes: int(ready.GetStateBytes())}, wire.Packet{})
}

// hasProgram reports whether some worker's program has become the run's.
func (l *loop) hasProgram() bool {
	for _, p := range l.peers {
		if p.ready {
			return true
		}
	}
	return l.restored
}

func (l *loop) leave(p *peer, reason string) error {
	delete(l.peers, p.id)
	l.noteDeparture(p)
	if !p.ready {
		return nil
	}
	if err := l.chronicle(p.event(WorkerLeft, l.steps.last, reason)); err != nil {
		return err
	}
	defer l.sayWhatIsAwaited()
	return l.handle(planner.Lost{Worker: p.id}, wire.Packet{})
}

// refuse sends away a worker that the planner does not know, or knows no longer.
func (l *loop) refuse(p *peer, reason string) error {
	reason = wire.Reason(errors.New(reason)) // it may quote the worker, at any length
	delete(l.peers, p.id)
	l.waitingFor = "" // if the run is still waiting, that is news again
	p.sayFarewell(pb.Farewell_OUTCOME_REFUSED, reason)
	time.AfterFunc(farewellTime, func() { p.drop(errors.New(reason)) })
	return l.chronicle(p.event(WorkerLeft, l.steps.last, "refused: "+reason))
}

func (p *peer) event(kind EventKind, step int64, reason string) Event {
	return Event{Kind: kind, Step: step, Name: p.name(), PID: int(p.hello.GetPid()), Reason: reason}
}

// report is the planner's view of a packet, or nil if a ready worker has no business sending it.
func report(p *peer, packet wire.Packet) planner.Event {
	from := planner.Source{Worker: p.id, Stamp: planner.Stamp{Incarnation: packet.GetIncarnation(), Turn: packet.GetTurn()}}
	switch body := packet.GetBody().(type) {
	case *pb.Message_Loaded:
		return planner.Loaded{Source: from, Last: body.Loaded.GetLast()}
	case *pb.Message_Partial:
		return planner.Partial{Source: from, Node: wire.Range(body.Partial.GetNode()), Bytes: packet.Bytes()}
	case *pb.Message_Computed:
		return planner.Computed{Source: from}
	case *pb.Message_Exchanged:
		return planner.Exchanged{Source: from, Bytes: int(body.Exchanged.GetBytes())}
	case *pb.Message_Trouble:
		return planner.Trouble{Source: from, Reason: body.Trouble.GetReason()}
	case *pb.Message_Output:
		return planner.Output{Source: from, Replica: int(body.Output.GetReplica())}
	case *pb.Message_Applied:
		return planner.Applied{Source: from, Step: body.Applied.GetStep(), EndsStep: body.Applied.GetEndsStep(), Last: body.Applied.GetLast()}
	case *pb.Message_Audited:
		return planner.Audited{Source: from, Step: body.Audited.GetStep(), Digest: digest(body.Audited.GetDigest())}
	case *pb.Message_State:
		return planner.State{Source: from, Digest: digest(body.State.GetDigest()), Uploaded: body.State.GetUploaded(), Bytes: packet.Bytes()}
	case *pb.Message_Alive:
		return planner.Alive{Source: from}
	case *pb.Message_Failed:
		return planner.Failed{Source: from, Reason: body.Failed.GetReason()}
	default:
		return nil
	}
}

func digest(hashes []*pb.Hash) planner.Digest {
	d := make(planner.Digest, len(hashes))
	for i, hash := range hashes {
		d[i] = planner.Hash{Name: hash.GetName(), Sum: hash.GetSum()}
	}
	return d
}
