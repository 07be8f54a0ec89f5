package coordinator

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol/planner"
)

// perform does one of the planner's actions. The packet is the one being handled.
func (l *loop) perform(action planner.Action, packet wire.Packet) error {
	switch a := action.(type) {
	// The life of a step, in order.
	case planner.Assign:
		if a.Reason != "" {
			l.config.Logger.Debug("assigned", "worker", l.peers[a.Worker].name(), "nodes", a.Nodes, "reason", a.Reason)
		}
		assign := &pb.Assign{Nodes: wire.Nodes(a.Nodes...), Circle: l.describe(a.Circle, l.peers[a.Worker])}
		l.order(a.Worker, a.Stamp, &pb.Message{Body: &pb.Message_Assign{Assign: assign}})
	case planner.KeepPartial:
		l.steps.keep(packet, a.Replaces, l.server.buffers)
	case planner.KeepSummaries:
		l.steps.exchanged = append(l.steps.exchanged, packet.Summaries...)
	case planner.Relay:
		l.relay(a)
	case planner.KeepOutput:
		l.outputs.keep(packet)
	case planner.Commit:
		if l.steps.rounds == 0 {
			if err := l.noteHosts(a.Hosts); err != nil {
				return err
			}
		}
		if a.Direct {
			l.config.Logger.Debug("finished a direct exchange", "step", l.steps.last+1, "workers", len(a.Hosts))
		}
		l.outputs.commit()
		return l.steps.commit(l.config.Job.Replicas, a)
	case planner.Deliver:
		total := &pb.Total{Exchanged: a.Direct, Next: wire.Nodes(a.Next...), Circle: l.describe(a.Circle, l.peers[a.Worker])}
		l.peers[a.Worker].send(a.Stamp, wire.Packet{
			Message: &pb.Message{Body: &pb.Message_Total{Total: total}},
			Tensors: l.steps.total, Lease: l.steps.totalLease.Retain(),
		})
	case planner.Record:
		return l.record(packet)

	// The state, between steps.
	case planner.Restore:
		return l.restore(a.Reason)
	case planner.RequestState:
		l.order(a.Worker, a.Stamp, &pb.Message{Body: &pb.Message_RequestState{RequestState: &pb.RequestState{Upload: a.Upload}}})
	case planner.KeepState:
		if step := packet.GetState().GetStep(); step != l.steps.last {
			return fmt.Errorf("step %d: a worker sent the state after step %d", l.steps.last, step)
		}
		l.held.keep(packet)
	case planner.Checkpoint:
		l.checkpoint(a.Final)
	case planner.Load:
		l.peers[a.Worker].send(a.Stamp, wire.Packet{
			Message: &pb.Message{Body: &pb.Message_Load{Load: &pb.Load{Step: l.held.Step}}},
			Tensors: l.held.State, Lease: l.held.lease.Retain(),
		})
	case planner.DropState:
		l.held.drop()

	case planner.Audit:
		l.order(a.Worker, a.Stamp, &pb.Message{Body: &pb.Message_Audit{Audit: &pb.Audit{Replica: int64(a.Replica)}}})
	case planner.Probe:
		l.order(a.Worker, a.Stamp, &pb.Message{Body: &pb.Message_Probe{Probe: &pb.Probe{}}})
	case planner.Spare:
		l.order(a.Worker, planner.Stamp{}, &pb.Message{Body: &pb.Message_Spare{Spare: &pb.Spare{}}})
	case planner.Refuse:
		return l.refuse(l.peers[a.Worker], a.Reason)
	case planner.End:
		return ending(a)
	}
	return nil
}

func (l *loop) order(worker planner.WorkerID, stamp planner.Stamp, message *pb.Message) {
	l.peers[worker].send(stamp, wire.Packet{Message: message})
}
