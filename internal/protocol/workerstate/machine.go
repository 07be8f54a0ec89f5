// Package workerstate decides what a worker does next, for the length of one connection to a coordinator.
//
// It is the worker's state machine: events go in, and actions come out. It obeys the coordinator's orders
// in sequence, one task of the program at a time, and moves an all-reduce along while a task runs.
package workerstate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// Machine is the state machine.
type Machine struct {
	actions []Action
	group   peerGroup

	orders     []protocol.Message // not yet begun
	overtaking int                // how many of those make the work in hand useless
	tasks      []Action           // left of the order in hand
	running    Action             // nil while no task runs
	quiet      bool               // no order has come since the last Tick

	over   bool // no step is left
	failed bool // the program has failed, and is not called again

	allReduce *allReduce             // nil unless one is under way
	early     []protocol.PeerMessage // a peer may hear of a round before this worker does
}

// New returns a machine that waits for its Welcome. It cuts tensors into shards of up to shardBytes.
func New(shardBytes int) *Machine { return &Machine{group: peerGroup{shardBytes: shardBytes}} }

// Handle takes an event, and returns what to do, in order. The result is valid until the next call.
func (m *Machine) Handle(event Event) []Action {
	clear(m.actions)
	m.actions = m.actions[:0]
	switch e := event.(type) {
	case Order:
		m.enqueue(e.Message)
	case Done:
		m.finishTask(e.Report)
	case FromPeer:
		m.receive(e.Message)
	case Tick:
		m.reportProgress(e.Receiving)
	}
	if a := m.allReduce; a != nil && !a.reported {
		a.handle(event)
	}
	for m.running == nil && !m.failed && len(m.tasks)+len(m.orders) > 0 {
		if len(m.tasks) > 0 {
			m.running, m.tasks = m.tasks[0], m.tasks[1:]
			m.do(m.running)
		} else {
			m.obey(m.dequeue())
		}
	}
	return m.actions
}

// overtakes reports whether an order shows that other workers have finished the round in hand.
func overtakes(order protocol.Message) bool {
	_, commits := order.Body.(protocol.Commit)
	_, loads := order.Body.(protocol.Load)
	return commits || loads
}

func (m *Machine) enqueue(order protocol.Message) {
	m.orders, m.quiet = append(m.orders, order), false
	if overtakes(order) {
		m.overtaking, m.tasks = m.overtaking+1, nil
		if _, computing := m.running.(Compute); computing {
			m.do(Cancel{})
		}
	}
}

func (m *Machine) dequeue() protocol.Message {
	order := m.orders[0]
	if m.orders = slices.Delete(m.orders, 0, 1); overtakes(order) {
		m.overtaking--
	}
	return order
}

func (m *Machine) obey(order protocol.Message) {
	if welcome, ok := order.Body.(protocol.Welcome); ok {
		m.group.replicas = welcome.Replicas
	}
	if m.group.replicas < 1 {
		failed, _ := order.Body.(protocol.Failed)
		m.fail(order.Stamp, cmp.Or(failed.Reason, "the coordinator gave an order before the job"))
		return
	}
	switch body := order.Body.(type) {
	case protocol.Assign:
		m.assign(order.Stamp, body)
		return
	case protocol.Commit:
		if body.AllReduced && (m.allReduce == nil || m.allReduce.total == nil) {
			m.fail(order.Stamp, "the coordinator committed an all-reduce that this worker has not finished")
			return
		} else if body.AllReduced {
			order.Payload = m.allReduce.total
		}
		m.endAllReduce()
	case protocol.Load:
		m.endAllReduce()
	case protocol.Fallback:
		m.fallBack()
		return
	case protocol.Audit:
		if m.over {
			return
		}
	case protocol.Probe:
		m.send(order.Stamp, protocol.Alive{}, nil)
		return
	case protocol.Failed:
		m.fail(order.Stamp, body.Reason)
		return
	}
	m.tasks = append(m.tasks, Run{Message: order})
}

func (m *Machine) assign(stamp protocol.Stamp, order protocol.Assign) {
	if len(order.Peers) > 0 {
		m.group.addresses, m.group.rank = order.Peers, order.Rank
	}
	m.early = slices.DeleteFunc(m.early, func(early protocol.PeerMessage) bool {
		return early.Stamp.Incarnation != stamp.Incarnation || early.Stamp.Round < stamp.Round
	})
	if m.over || m.overtaking > 0 {
		return
	}
	for _, node := range order.Nodes {
		if !tree.IsNode(m.group.replicas, node) {
			m.fail(stamp, fmt.Sprintf("the coordinator assigned %v, which is no subtree", node))
			return
		}
		m.tasks = append(m.tasks, Compute{Stamp: stamp, Node: node, AllReduce: order.AllReduce})
	}
	if order.AllReduce {
		m.startAllReduce(stamp, order)
	}
}

func (m *Machine) finishTask(report protocol.Message) {
	m.running = nil
	switch body := report.Body.(type) {
	case nil:
		return
	case protocol.Partial:
		if m.allReduce != nil {
			m.allReduce.finishNode(report)
			return
		}
	case protocol.Applied:
		m.over = body.Last
	case protocol.Loaded:
		m.over = body.Last
	case protocol.Failed:
		m.failed = true
	}
	m.do(Send{Message: report})
}

// reportProgress keeps the coordinator from taking a slow transfer, or the copying of a large state, for a stall.
// A round that is over within a tick sends nothing.
func (m *Machine) reportProgress(receiving bool) {
	run, _ := m.running.(Run)
	_, copying := run.Message.Body.(protocol.RequestState)
	if load, _ := run.Message.Body.(protocol.Load); m.quiet && (receiving || copying || load.Step > 0) {
		m.send(protocol.Stamp{}, protocol.Progress{}, nil)
	}
	m.quiet = true
}

func (m *Machine) fail(stamp protocol.Stamp, reason string) {
	m.failed = true
	m.send(stamp, protocol.Failed{Reason: reason}, nil)
}

func (m *Machine) send(stamp protocol.Stamp, report protocol.Body, payload protocol.Payload) {
	m.do(Send{Message: protocol.Message{Stamp: stamp, Body: report, Payload: payload}})
}

func (m *Machine) do(action Action) { m.actions = append(m.actions, action) }
