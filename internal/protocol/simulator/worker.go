package simulator

import (
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// order is an action on its way to a worker, with what the coordinator attached.
type order struct {
	action planner.Action
	state  state  // of a Load
	total  uint64 // of a Deliver
}

// report is an event on its way to the coordinator, with what the planner never sees.
type report struct {
	event planner.Event
	state state // that the worker computed from, applied to, or uploads
	sum   uint64

	summaries []report // of an Exchanged: the partials that they came with
}

// worker is the model of one session of package replica. It takes one order at
// a time from its inbox. An order that takes time, or waits for something, holds
// the worker until its continuation calls next.
type worker struct {
	*world
	id       planner.WorkerID
	boss     *coordinator
	up, down stream
	slowness int // a factor

	inbox []order
	later int // totals and states in the inbox, which overtake the work in hand
	busy  bool
	state state

	exchange       *exchange
	mailbox, early []mail
	links          map[planner.WorkerID]*stream
	slowUntil      time.Duration // its mail is held up
	cutUntil       time.Duration // no mail comes or goes
	blackholed     bool          // and no error says so

	dead        bool
	unsentLost  bool // it took the reports that were under way with it
	frozenUntil time.Duration
	cause       int // the fault that ended it, or byKiller

	backlog map[uint64]int // totals sent to it and not yet applied, by incarnation
}

func (w *world) startWorker() {
	if w.coordinator == nil {
		w.after(time.Second, w.startWorker)
		return
	}
	w.lastID++
	k := &worker{
		world: w, id: w.lastID, boss: w.coordinator,
		slowness: pick(w.random, 1, 1, 1, 1, 2, 5), backlog: map[uint64]int{}, links: map[planner.WorkerID]*stream{},
	}
	if w.steady {
		k.slowness = 1
	}
	w.disturb(2 * w.latency)
	w.workers, w.everyone = append(w.workers, k), append(w.everyone, k)
	k.boss.peers[k.id] = k
	k.report(report{event: planner.Ready{Worker: k.id, Name: k.name(), Bytes: k.bytes}})
}

func (k *worker) name() string { return fmt.Sprint("w", k.id) }

func (k *worker) report(r report) {
	arrive := func() {
		if !k.unsentLost {
			k.boss.arrive(k, r)
		}
	}
	k.send(&k.up, arrive)
	if k.doubles && k.oneIn(20) {
		k.tally["doubled report"]++
		k.after(k.up.lastArrival-k.now+pick(k.random, 0, k.upTo(4*k.latency), k.upTo(time.Second)), arrive)
	}
}

// spend goes on after a time, or once the worker has thawed, or never if it dies.
func (k *worker) spend(d time.Duration, then func()) {
	k.after(d, func() {
		switch {
		case k.dead:
		case k.now < k.frozenUntil:
			k.spend(k.frozenUntil-k.now, then)
		default:
			then()
		}
	})
}

func (o order) overtakes() bool {
	switch o.action.(type) {
	case planner.Deliver, planner.Load:
		return true
	default:
		return false
	}
}

func (k *worker) receive(o order) {
	if k.dead {
		return
	}
	if k.inbox = append(k.inbox, o); len(k.inbox) > inboxSize {
		fail("the queue to %s is unbounded: it holds %d orders", k.name(), len(k.inbox))
	}
	if o.overtakes() {
		k.later++
	}
	if !k.busy {
		k.next()
	}
}

func (k *worker) next() {
	if k.busy = len(k.inbox)+len(k.mailbox) > 0; !k.busy {
		return
	}
	if len(k.mailbox) > 0 && (len(k.inbox) == 0 || k.oneIn(2)) {
		k.spend(0, k.readMail)
		return
	}
	k.spend(k.upTo(k.replicaTime/10), func() {
		o := k.inbox[0]
		if k.inbox = k.inbox[1:]; o.overtakes() {
			k.later--
		}
		k.obey(o)
	})
}

func (k *worker) source(stamp planner.Stamp) planner.Source {
	return planner.Source{Worker: k.id, Stamp: stamp}
}

func (k *worker) obey(o order) {
	switch a := o.action.(type) {
	case planner.Load:
		k.state, k.exchange = o.state, nil
		k.report(report{event: planner.Loaded{Source: k.source(a.Stamp), Last: k.isOver(k.state)}})
		k.next()
	case planner.Assign:
		k.startTurn(a.Stamp, a.Nodes, a.Circle)
	case planner.Relay:
		k.relay()
	case planner.Deliver:
		k.backlog[a.Incarnation]--
		if a.Direct {
			o.total = k.exchange.sum
		}
		k.exchange = nil
		k.applyTotal(a, o.total)
	case planner.Probe:
		k.report(report{event: planner.Alive{Source: k.source(a.Stamp)}})
		k.next()
	case planner.Audit:
		k.audit(a)
	case planner.RequestState:
		k.report(report{state: k.state, event: planner.State{
			Source: k.source(a.Stamp), Digest: digest(k.state.bits), Uploaded: a.Upload, Bytes: k.bytes,
		}})
		k.next()
	default:
		fail("the model worker does not know the order %T", a)
	}
}

func digest(bits uint64) planner.Digest { return planner.Digest{{Name: "weights", Sum: bits}} }

// applyTotal is a worker's side of a step, wherever the total came from.
func (k *worker) applyTotal(a planner.Deliver, total uint64) {
	stamp, before := a.Stamp, k.state
	k.state = k.apply(before, total)
	k.report(report{state: before, event: planner.Applied{
		Source: k.source(stamp), Step: before.step + 1, EndsStep: k.state.round == 0, Last: k.isOver(k.state),
	}})
	stamp.Turn++
	k.startTurn(stamp, a.Next, a.Circle)
}

func (k *worker) computeNodes(stamp planner.Stamp, nodes []tree.Range) {
	if len(nodes) == 0 || k.isOver(k.state) {
		if k.exchange != nil {
			k.finishSharing()
		}
		k.next()
		return
	}
	if !tree.IsNode(k.replicas, nodes[0]) {
		fail("%s was assigned %v, which is no subtree", k.name(), nodes[0])
	}
	k.computeRest(stamp, nodes, nodes[0].From, 0)
}

// computeRest adds the first node's replicas, from this one on, to sum.
func (k *worker) computeRest(stamp planner.Stamp, nodes []tree.Range, replica int, sum uint64) {
	switch {
	case replica == nodes[0].To:
		k.handOver(stamp, nodes[0], sum)
		k.computeNodes(stamp, nodes[1:])
	case k.later > 0:
		k.tally["overtaken work"]++
		k.next()
	default:
		k.computeReplica(replica, func(result uint64) {
			k.report(report{state: k.state, event: planner.Output{Source: k.source(stamp), Replica: replica}})
			k.computeRest(stamp, nodes, replica+1, sum+result)
		})
	}
}

// handOver is the one place where a finished partial leaves its worker.
func (k *worker) handOver(stamp planner.Stamp, node tree.Range, sum uint64) {
	partial := report{state: k.state, sum: sum, event: planner.Partial{Source: k.source(stamp), Node: node, Bytes: k.bytes}}
	if k.exchange != nil {
		k.share(node, partial)
	} else {
		k.report(partial)
	}
}

func (k *worker) computeReplica(replica int, then func(result uint64)) {
	k.spend(k.duration(k.state)*time.Duration(k.slowness)+k.upTo(k.replicaTime/4)+1, func() {
		if k.kills(k.state, replica) {
			k.kill(k, byKiller)
			return
		}
		then(k.compute(k.state, replica, k.now))
	})
}

func (k *worker) audit(a planner.Audit) {
	if k.isOver(k.state) {
		k.next()
		return
	}
	k.computeReplica(a.Replica, func(result uint64) {
		k.report(report{event: planner.Audited{Source: k.source(a.Stamp), Step: k.state.step + 1, Digest: digest(result)}})
		k.next()
	})
}
