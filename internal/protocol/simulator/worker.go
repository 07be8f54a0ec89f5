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
	machine     Machine
	events      []workerstate.Event // that wait while it is frozen

	state     state
	slowness  int // a factor
	cancelled bool
	total     map[protocol.Shard]uint64 // of the all-reduce under way

	upload, download port
	meter            meter
	up, down         stream // to and from the coordinator
	toPeers          map[string]*stream

	faults  workerFaults
	backlog map[uint64]int // totals sent to it and not yet applied, by incarnation
}

func (w *world) startWorker() {
	c := w.coordinator
	if c == nil {
		w.after(time.Second, w.startWorker)
		return
	}
	k := &worker{
		world: w, coordinator: c, id: planner.WorkerID(len(w.byName) + 1), name: fmt.Sprint("w", len(w.byName)+1),
		machine: workerstate.New(w.bytes), slowness: pick(w.random, 1, 1, 1, 1, 2, 5),
		total: map[protocol.Shard]uint64{}, toPeers: map[string]*stream{}, backlog: map[uint64]int{},
	}
	if w.steady {
		k.slowness = 1
	}
	if w.options.WrapWorker != nil {
		k.machine = w.options.WrapWorker(k.machine)
	}
	k.meter.onTick = func() { k.handle(workerstate.Tick{Receiving: true}) }
	k.down = stream{from: &c.upload, to: &k.download, meter: &k.meter}
	k.up = stream{from: &k.upload, to: &c.download, meter: &meter{onTick: func() { c.arrive(k, protocol.Message{Body: protocol.Progress{}}) }}}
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
	w.trace("%s: %T%+[2]v", k.name, action)
	switch a := action.(type) {
	case workerstate.Run:
		k.spend(w.upTo(w.program.replicaTime/10), func() { k.run(a.Message) })
	case workerstate.Compute:
		k.cancelled = false
		k.compute(a, payload{bytes: w.bytes, state: k.state})
	case workerstate.Cancel:
		k.cancelled = true
	case workerstate.Send:
		k.report(a.Message)
	case workerstate.SendToPeer:
		k.sendToPeer(w.byName[a.Address], a.Message)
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

func (k *worker) run(order protocol.Message) {
	w, before := k.world, k.state
	done := func(report protocol.Body, p payload) {
		k.handle(workerstate.Done{Report: protocol.Message{Stamp: order.Stamp, Body: report, Payload: p}})
	}
	switch o := order.Body.(type) {
	case protocol.Welcome:
		done(protocol.Ready{StateBytes: w.bytes}, payload{})
	case protocol.Load:
		k.state = payloadOf(order.Payload).state
		done(protocol.Loaded{Last: w.program.isOver(k.state)}, payload{})
	case protocol.Commit:
		k.backlog[order.Stamp.Incarnation] = max(k.backlog[order.Stamp.Incarnation]-1, 0) // a lone worker commits for itself
		k.state = w.program.apply(before, payloadOf(order.Payload).sum)
		done(protocol.Applied{Step: before.step + 1, EndsStep: k.state.round == 0, Last: w.program.isOver(k.state)}, payload{state: before})
	case protocol.Audit:
		k.computeReplica(o.Replica, func(result uint64) { done(protocol.Audited{Step: before.step + 1, Digest: digest(result)}, payload{}) })
	case protocol.RequestState:
		var upload payload
		if o.Upload {
			upload = payload{bytes: w.bytes, state: before}
		}
		done(protocol.State{Digest: digest(before.bits), Uploaded: o.Upload}, upload)
	case protocol.Partial:
		done(o, payloadOf(order.Payload))
	}
}

func digest(bits uint64) protocol.Digest { return protocol.Digest{{Name: "weights", Sum: bits}} }

// compute adds the node's next replica to its partial.
func (k *worker) compute(task workerstate.Compute, partial payload) {
	replica := task.Node.From + len(partial.replicas)
	switch {
	case replica == task.Node.To:
		k.finishNode(task, partial)
	case k.cancelled:
		k.world.tally["overtaken work"]++
		k.handle(workerstate.Done{})
	default:
		k.computeReplica(replica, func(result uint64) {
			k.report(protocol.Message{Stamp: task.Stamp, Body: protocol.Output{Replica: replica}, Payload: payload{state: k.state}})
			partial.sum, partial.replicas = partial.sum+result, append(partial.replicas, replica)
			k.compute(task, partial)
		})
	}
}

func (k *worker) computeReplica(replica int, then func(result uint64)) {
	w := k.world
	if w.program.isOver(k.state) {
		fail("%s computes after the last step", k.name)
	}
	k.spend(w.program.duration(k.state)*time.Duration(k.slowness)+w.upTo(w.program.replicaTime/4)+1, func() {
		if w.program.kills(k.state, replica) {
			w.kill(k, byProgram)
		} else {
			then(w.program.compute(k.state, replica, w.now))
		}
	})
}
