package simulator

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// A worker carries out the actions of a real state machine, with models of the program and the network.
type worker struct {
	world       *world
	coordinator *coordinator
	id          planner.WorkerID
	name        string // and address
	machine     StateMachine
	events      []workerstate.Event // that wait while it is frozen

	state     state
	slowness  float64          // a factor
	effort    protocol.Applied // since the last Apply
	cancelled bool
	total     map[protocol.Shard]uint64 // of the all-reduce under way

	host     *host
	meter    meter
	up, down stream // to and from the coordinator
	toPeers  map[string]*stream

	copies  []*copyStream
	inbound *copyStream // the one of those that it reads
	drops   int         // how often it has given up its copies

	faults                 workerFaults
	totalsSent, totalsRead int // from the coordinator
}

func (w *world) startWorker() { w.startOn(pick(w.random, w.machines...)) }

func (w *world) startOn(m Machine) {
	c := w.coordinator
	if c == nil {
		w.after(time.Second, func() { w.startOn(m) })
		return
	}
	k := &worker{
		world: w, coordinator: c, id: planner.WorkerID(len(w.byName) + 1), name: fmt.Sprint("w", len(w.byName)+1),
		machine: workerstate.New(w.shardBytes), slowness: m.Slowness, host: &host{Link: m.Link},
		total: map[protocol.Shard]uint64{}, toPeers: map[string]*stream{},
	}
	if m.Local {
		k.host = &c.host
	}
	for now := m; now.Later != nil; now = *now.Later {
		w.after(max(now.ChangesAt-w.now, 0), func() { k.host.Link, k.slowness = now.Later.Link, now.Later.Slowness })
	}
	if w.options.WrapWorker != nil {
		k.machine = w.options.WrapWorker(k.machine)
	}
	k.meter.onTick = func() { k.handle(workerstate.Tick{Receiving: true}) }
	k.down = stream{from: &c.host, to: k.host, meter: &k.meter}
	k.up = stream{from: k.host, to: &c.host, meter: &meter{onTick: func() { c.arrive(k, protocol.Message{Body: protocol.Progress{}}) }}}
	w.disturb(2 * w.latency)
	w.workers, w.byName[k.name], c.workers[k.id] = append(w.workers, k), k, k
	k.handle(workerstate.Order{Message: protocol.Message{Body: protocol.Welcome{Replicas: w.program.replicas}}})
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
		k.cancelled = false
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
		return k.assemble(a.Partials)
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
