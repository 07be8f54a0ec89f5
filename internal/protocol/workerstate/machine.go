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

	orders  []protocol.Message // not yet begun
	commits int                // among those; each makes the work in hand useless
	tasks   []Action           // left of the order in hand
	running Action             // nil while no task runs
	quiet   bool               // no order has come since the last Tick

	feeds []protocol.CopyID // that joiners read from this worker

	stateless bool // it waits for a Load
	over      bool // no step is left
	failed    bool // the program has failed, and is not called again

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

func (m *Machine) enqueue(order protocol.Message) {
	switch body := order.Body.(type) {
	case protocol.MeasureLink:
		m.do(MeasureLink{Order: body})
		return
	case protocol.Commit: // other workers have finished the round in hand
		m.commits++
		m.cancelTasks()
	case protocol.Load, protocol.Spare: // nothing that came before them matters
		m.orders, m.commits, m.feeds = slices.DeleteFunc(m.orders, isAboutState), 0, nil
		m.cancelTasks()
		m.do(DropCopies{})
	}
	m.orders = append(m.orders, order)
	// The orders of later rounds must not hide that a joiner's copy is moving.
	m.quiet = m.quiet && readsCopy(m.running)
}

func isAboutState(order protocol.Message) bool {
	switch order.Body.(type) {
	case protocol.Welcome, protocol.Probe, protocol.Failed:
		return false
	default:
		return true
	}
}

func readsCopy(task Action) bool {
	run, _ := task.(Run)
	load, _ := run.Message.Body.(protocol.Load)
	commit, _ := run.Message.Body.(protocol.Commit)
	return load.Copy != 0 || commit.Fed
}

func (m *Machine) cancelTasks() {
	m.tasks = nil
	if _, computing := m.running.(Compute); computing {
		m.do(Cancel{})
	}
}

func (m *Machine) dequeue() protocol.Message {
	order := m.orders[0]
	m.orders[0], m.orders = protocol.Message{}, m.orders[1:]
	if _, commits := order.Body.(protocol.Commit); commits {
		m.commits--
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
	if _, loads := order.Body.(protocol.Load); m.stateless && !loads && isAboutState(order) {
		return
	}
	task := Run{Message: order}
	switch body := order.Body.(type) {
	case protocol.Assign:
		m.assign(order.Stamp, body)
		return
	case protocol.Commit:
		if body.AllReduced && (m.allReduce == nil || m.allReduce.total == nil) {
			m.fail(order.Stamp, "the coordinator committed an all-reduce that this worker has not finished")
			return
		} else if body.AllReduced {
			task.Message.Payload = m.allReduce.total
		}
		task.Feeds = m.feeds
		m.endAllReduce()
	case protocol.Load:
		m.stateless = false
		m.endAllReduce()
	case protocol.Spare:
		m.stateless = true
		m.endAllReduce()
		return
	case protocol.Feed:
		m.feeds = append(slices.Clip(m.feeds), body.Copy)
	case protocol.EndFeed:
		m.feeds = slices.DeleteFunc(slices.Clone(m.feeds), func(id protocol.CopyID) bool { return id == body.Copy })
		m.do(EndFeed{Order: body})
		return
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
	m.tasks = append(m.tasks, task)
}

func (m *Machine) assign(stamp protocol.Stamp, order protocol.Assign) {
	if len(order.Peers) > 0 {
		m.group.addresses, m.group.rank, m.group.owners = order.Peers, order.Rank, ownersOf(len(order.Peers), order.Ownership)
	}
	m.early = slices.DeleteFunc(m.early, func(early protocol.PeerMessage) bool {
		return early.Stamp.Incarnation != stamp.Incarnation || early.Stamp.Round < stamp.Round
	})
	if m.over || m.commits > 0 {
		return
	}
	for i, node := range order.Nodes {
		if !tree.IsNode(m.group.replicas, node) {
			m.fail(stamp, fmt.Sprintf("the coordinator assigned %v, which is no subtree", node))
			return
		}
		task := Compute{Stamp: stamp, Node: node, AllReduce: order.AllReduce}
		if i == len(order.Nodes)-1 { // the others' sums travel while this one is computed
			task.Interleave = order.Interleave
		}
		m.tasks = append(m.tasks, task)
	}
	if order.AllReduce {
		m.startAllReduce(stamp, order)
	}
}

func (m *Machine) finishTask(report protocol.Message) {
	run, _ := m.running.(Run)
	m.running = nil
	switch body := report.Body.(type) {
	case protocol.State:
		request, _ := run.Message.Body.(protocol.RequestState)
		body.Upload = request.Upload
		report.Body = body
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
	case protocol.CopyFailed:
		m.stateless = true
	case protocol.Failed:
		m.failed = true
	}
	m.do(Send{Message: report})
}

// reportProgress keeps the coordinator from taking a slow transfer, or the copying of a large state, for a stall.
// A round that is over within a tick sends nothing.
func (m *Machine) reportProgress(receiving bool) {
	run, _ := m.running.(Run)
	_, hashing := run.Message.Body.(protocol.RequestState)
	if _, copying := run.Message.Body.(protocol.Feed); m.quiet && (receiving || hashing || copying) {
		m.send(protocol.NoStamp, protocol.Progress{}, nil)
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
