package coordinator

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
)

const (
	maxName    = 128 // runes of a worker's name that are kept
	maxAddress = 300 // bytes of a HOST:PORT, which the run stores again with every batch
)

var errReconnected = errors.New("it has connected again")

// A worker is one link from a worker that has said hello.
type worker struct {
	id       planner.WorkerID
	hello    protocol.Hello
	link     *transport.Link
	effort   effort
	stored   bool // its address is on disk
	ready    bool // it has built its program, and the planner knows of it
	isKeeper bool // its journal gets even large summaries
}

// workers are those that are connected, and have not been refused.
type workers struct {
	byID       map[planner.WorkerID]*worker
	byLink     map[*transport.Link]*worker
	lastID     planner.WorkerID
	stateBytes int // of the program, as the workers report it
}

func (all *workers) add(link *transport.Link, hello protocol.Hello) *worker {
	all.lastID++
	w := &worker{id: all.lastID, hello: hello, link: link}
	w.hello.Name, w.hello.Kernel = fmt.Sprintf("%.*s", maxName, hello.Name), fmt.Sprintf("%.*s", maxName, hello.Kernel)
	all.byID[w.id], all.byLink[link] = w, w
	return w
}

func (all *workers) remove(w *worker) {
	delete(all.byID, w.id)
	delete(all.byLink, w.link)
}

// sendToEach gives each of the workers a hold on the message's payload.
func (all *workers) sendToEach(ids []planner.WorkerID, m protocol.Message) {
	for _, id := range ids {
		wire.PayloadOf(m).Lease.Retain()
		all.byID[id].link.Send(m)
	}
}

// send gives a worker an order. If that makes a spare of the worker, people are told why.
func (l *loop) send(w *worker, order protocol.Message) error {
	w.link.Send(order)
	if spare, _ := order.Body.(protocol.Spare); spare.Reason != "" {
		return l.storeWorkerEvent(WorkerSpare, w, spare.Reason)
	}
	return nil
}

// arrive turns what a link has brought into the planner's events.
func (l *loop) arrive(a transport.Arrival) error {
	w := l.workers.byLink[a.Link]
	if w == nil {
		return l.keepRole(l.role.arrive(a))
	} else if a.Err != nil {
		return l.leave(w, a.Err.Error())
	}
	switch body := a.Message.Body.(type) {
	case protocol.Ready:
		return l.admit(w, body)
	case protocol.Failed:
		if !w.ready {
			return l.refuse(w, body.Reason)
		}
	case protocol.Applied:
		w.effort.add(body)
	}
	return l.handle(planner.Report{Worker: w.id, Message: a.Message})
}

func (l *loop) greet(w *worker) error {
	switch hello := w.hello; {
	case hello.Protocol != protocol.Version:
		return l.refuse(w, fmt.Sprintf("the worker speaks protocol %d, and the coordinator %d; run the same release on both", hello.Protocol, protocol.Version))
	case hello.Arithmetic != kernel.ArithmeticVersion:
		return l.refuse(w, fmt.Sprintf("the worker has arithmetic version %d, and the coordinator %d; run the same release on both", hello.Arithmetic, kernel.ArithmeticVersion))
	case max(len(hello.GossipAddress), len(hello.PeerAddress)) > maxAddress:
		return l.refuse(w, fmt.Sprintf("the worker's address has over %d bytes", maxAddress))
	}
	if err := l.dropEarlierLink(w); err != nil {
		return err
	}
	l.welcome.Term = l.role.term()
	w.link.Send(protocol.Message{Body: l.welcome})
	return inStep(l.step.number, l.members.save(&l.workers))
}

// dropEarlierLink keeps a worker's return from being heard before its loss, as the planner counts both.
func (l *loop) dropEarlierLink(w *worker) error {
	for _, earlier := range l.workers.byID {
		was := earlier.hello
		if was.Term = w.hello.Term; earlier != w && w.hello.Term > 0 && was == w.hello {
			earlier.link.End(errReconnected)
			return l.leave(earlier, errReconnected.Error())
		}
	}
	return nil
}

func (l *loop) admit(w *worker, ready protocol.Ready) error {
	if w.ready {
		return nil
	}
	if l.hasProgram() && ready.StateBytes != l.workers.stateBytes {
		return l.refuse(w, fmt.Sprintf("the worker has another program: its state has %d bytes, and the run's %d", ready.StateBytes, l.workers.stateBytes))
	}
	w.ready, l.workers.stateBytes = true, ready.StateBytes
	// Once people have heard of the worker, a coordinator that takes over must be able to find it.
	if err := l.members.sync(&l.workers, w); err != nil {
		return inStep(l.step.number, err)
	}
	if err := l.storeWorkerEvent(WorkerJoined, w, ""); err != nil {
		return err
	}
	defer l.sayWhatIsAwaited()
	return l.handle(planner.Joined{
		Worker: w.id, Name: w.hello.Name, PeerAddress: w.hello.PeerAddress, StateBytes: ready.StateBytes, Threads: w.hello.Threads, Local: ready.Local,
		Survivor: w.hello.Term > 0, Held: ready.Held, Direct: ready.From == w.link.WorkerAddress,
	})
}

// hasProgram reports whether some worker's program has become the run's.
func (l *loop) hasProgram() bool {
	for _, w := range l.workers.byID {
		if w.ready {
			return true
		}
	}
	return l.checkpoints.restored
}

func (l *loop) leave(w *worker, reason string) error {
	l.workers.remove(w)
	if l.members.noteDeparture(w.hello.GossipAddress); !w.ready {
		return nil
	}
	if err := l.storeWorkerEvent(WorkerLeft, w, reason); err != nil {
		return err
	}
	defer l.sayWhatIsAwaited()
	return l.handle(planner.Lost{Worker: w.id})
}

// refuse sends away a worker that the planner does not know, or knows no longer.
func (l *loop) refuse(w *worker, reason string) error {
	reason = wire.Reason(errors.New(reason)) // it may quote the worker, at any length
	l.workers.remove(w)
	l.waiting.reason = "" // if the run is still waiting, that is news again
	sendAway(w.link, reason)
	return l.storeWorkerEvent(WorkerLeft, w, "refused: "+reason)
}

func (l *loop) storeWorkerEvent(kind EventKind, w *worker, reason string) error {
	return l.coordinator.announceAndStore(Event{Kind: kind, Step: l.step.number - 1, Name: w.hello.Name, PID: w.hello.PID, Reason: reason})
}
