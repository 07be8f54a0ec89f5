package simulator

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// A worker is one session of a process. It carries out the actions of a real state machine, with models of the program and the network.
type worker struct {
	*process
	survivor    bool
	brought     state
	coordinator *coordinator
	id          planner.WorkerID
	name        string // and address
	machine     StateMachine
	events      []workerstate.Event // that wait while it is frozen

	effort    protocol.Applied // since the last Apply
	sending   time.Duration    // by which its next replica is delayed
	cancelled bool
	total     map[protocol.Shard]uint64 // of the all-reduce under way

	meter    meter
	up, down stream // to and from the coordinator
	toPeers  map[string]*stream

	copies  []*copyStream
	inbound *copyStream // the one of those that it reads
	drops   int         // how often it has given up its copies

	faults                 workerFaults
	totalsSent, totalsRead int // from the coordinator
}

func (w *world) startSession(p *process, c *coordinator, survivor bool) *worker {
	k := &worker{
		process: p, coordinator: c, id: planner.WorkerID(len(w.byName) + 1), name: fmt.Sprint("w", len(w.byName)+1), survivor: survivor, brought: p.state,
		machine: workerstate.New(w.shardBytes), total: map[protocol.Shard]uint64{}, toPeers: map[string]*stream{},
	}
	if w.options.WrapWorker != nil {
		k.machine = w.options.WrapWorker(k.machine)
	}
	k.meter.onTick = func() { k.handle(workerstate.Tick{Receiving: true}) }
	k.down = stream{from: c.host, to: k.host, meter: &k.meter}
	k.up = stream{from: k.host, to: c.host, meter: &meter{onTick: func() { c.arrive(k, protocol.Message{Body: protocol.Progress{}}) }}}
	p.session = k
	w.disturb(2 * w.latency)
	w.workers, w.byName[k.name], c.workers[k.id] = append(w.workers, k), k, k
	c.node.folder.members = max(c.node.folder.members, len(c.workers))
	c.node.flushSoon()
	k.handle(workerstate.Order{Message: protocol.Message{Body: protocol.Welcome{Replicas: w.program.replicas}}})
	return k
}

// order gives a worker a message that takes no time, behind those that are under way.
func (k *worker) order(body protocol.Body) {
	k.world.after(max(k.down.lastArrival-k.world.now, 0), func() { k.handle(workerstate.Order{Message: protocol.Message{Body: body}}) })
}

// handle is the worker's loop. As in the real one, an action's answer comes before any other event.
func (k *worker) handle(event workerstate.Event) {
	if k.faults.dead {
		return
	}
	if k.events = append(k.events, event); len(k.events) > 1 {
		return
	}
	k.unlessFrozen(func() {
		for ; len(k.events) > 0 && !k.faults.dead; k.events = k.events[1:] {
			for _, action := range k.machine.Handle(k.events[0]) {
				if answer := k.perform(action); answer != nil {
					k.events = slices.Insert(k.events, 1, answer)
				}
			}
		}
	})
}

// unlessFrozen goes on now, or once the worker has thawed, or never if it is dead.
func (k *worker) unlessFrozen(then func()) {
	if w := k.world; w.now < k.faults.frozenUntil {
		w.after(k.faults.frozenUntil-w.now, func() { k.unlessFrozen(then) })
	} else if !k.faults.dead {
		then()
	}
}

func (k *worker) spend(d time.Duration, then func()) {
	k.world.after(d, func() { k.unlessFrozen(then) })
}

func (k *worker) perform(action workerstate.Action) (answer workerstate.Event) {
	w := k.world
	if w.options.Trace != nil {
		w.trace("%s: %T%+[2]v", k.name, action)
	}
	switch a := action.(type) {
	case workerstate.Run:
		k.run(a)
	case workerstate.Compute:
		k.cancelled, k.hosted = false, true
		k.journal.Hosts()
		k.compute(a, payload{bytes: w.bytes, state: k.state})
	case workerstate.Cancel:
		k.cancelled = true
	case workerstate.Send:
		k.report(a.Message)
	case workerstate.SendToPeer:
		k.sendToPeer(w.byName[a.Address], a.Message)
	case workerstate.MeasureLink:
		k.measureLink(a.Order)
	case workerstate.EndFeed:
		if a.Order.Abandon {
			k.coordinator.breakCopy(k.coordinator.copyOf(a.Order.Copy))
		}
	case workerstate.DropCopies:
		k.drops++
		k.dropCopies()
	case workerstate.Add:
		return k.add(a.Terms)
	case workerstate.Store:
		k.total[a.Gather.Shard] = payloadOf(a.Gather.Payload).sum
	case workerstate.Assemble:
		return k.assemble(a)
	case workerstate.Release:
		clear(k.total)
	}
	return nil
}

func (k *worker) report(m protocol.Message) {
	w, arrive := k.world, func() {
		if !k.faults.unsentLost {
			k.coordinator.arrive(k, m)
		}
	}
	w.send(&k.up, payloadOf(m.Payload).bytes, arrive)
	if w.doubles && w.oneIn(20) {
		w.tally["doubled report"]++
		w.after(k.up.lastArrival-w.now+pick(w.random, 0, w.upTo(4*w.latency), w.upTo(time.Second)), arrive)
	}
}
