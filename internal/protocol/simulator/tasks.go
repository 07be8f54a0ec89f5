package simulator

import (
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// timeFor is how long this worker takes over something, give or take a tenth.
func (k *worker) timeFor(usual time.Duration) time.Duration {
	return time.Duration(float64(usual)*k.slowness*(0.9+float64(0.2*k.world.random.Float64()))) + 1
}

func (k *worker) run(task workerstate.Run) {
	w, order, drops := k.world, task.Message, k.drops
	done := func(report protocol.Body, p payload) {
		k.handle(workerstate.Done{Report: protocol.Message{Stamp: order.Stamp, Body: report, Payload: p}})
	}
	// A snapshot, or a digest, takes about as long as an update.
	copyState := func(id protocol.CopyID, report protocol.Body) {
		k.spend(k.timeFor(w.program.applyTime), func() {
			if id != 0 && drops == k.drops {
				k.sendState(id)
			}
			done(report, payload{})
		})
	}
	switch o := order.Body.(type) {
	case protocol.Welcome:
		done(protocol.Ready{StateBytes: w.stateBytes, Held: k.journal.Held()}, payload{})
	case protocol.Load:
		k.load(o, done)
	case protocol.Commit:
		k.commit(task, o, done)
	case protocol.Stored:
		k.journal.Trim(o)
		done(nil, payload{})
	case protocol.Recall:
		report, summaries := k.journal.Recall(o)
		done(report, payload{summaries: summaries})
	case protocol.Audit:
		took := k.replicaTime()
		k.computeReplica(o.Replica, took, func(result uint64) {
			done(protocol.Audited{Step: k.state.step + 1, Digest: digest(result), Took: took, Bytes: w.bytes, Interleave: w.interleave}, payload{})
		})
	case protocol.RequestState:
		copyState(o.Upload, protocol.State{Step: k.state.step, Digest: digest(k.state.bits)})
	case protocol.Feed:
		copyState(o.Copy, nil)
	case protocol.Partial:
		done(o, payloadOf(order.Payload))
	}
}

// spoilt is the state of a worker whose copy has broken off.
var spoilt = state{bits: 0xbad}

func (k *worker) load(order protocol.Load, done func(protocol.Body, payload)) {
	k.journal.Forget()
	if k.state, k.hosted, k.loadedAfter = (state{}), false, order.Step; order.Copy == 0 {
		k.journal.Loaded(order.Step, false)
		done(protocol.Loaded{}, payload{})
		return
	}
	k.openCopy(order)
	k.readCopy(func(copied payload, ok bool) {
		if k.state = copied.state; ok {
			k.journal.Loaded(order.Step, k.world.program.isOver(k.state))
			done(protocol.Loaded{Last: k.world.program.isOver(k.state)}, payload{})
		} else {
			k.state = spoilt
			done(protocol.CopyFailed{Copy: order.Copy, Reason: "it broke"}, payload{})
		}
	})
}

func (k *worker) commit(task workerstate.Run, order protocol.Commit, done func(protocol.Body, payload)) {
	w, c := k.world, k.coordinator
	apply := func(total payload) {
		for _, id := range task.Feeds {
			c.put(c.copyOf(id), payload{bytes: w.bytes, sum: total.sum})
		}
		took := k.timeFor(w.program.applyTime)
		k.journal.Applying()
		k.applying = func() {
			before, report := k.state, k.effort
			k.state, k.effort, k.applying = w.program.apply(before, total.sum), protocol.Applied{}, nil
			report.Step, report.EndsStep, report.Last, report.Applying = before.step+1, k.state.round == 0, w.program.isOver(k.state), took
			k.journal.Applied(order, report, w.program.encode(report.Step, before.bits))
			done(report, payload{state: before})
		}
		k.spend(took, func() { k.applying() })
	}
	if !order.Fed {
		k.totalsRead = min(k.totalsRead+1, k.totalsSent) // a lone worker commits for itself
		apply(payloadOf(task.Message.Payload))
		return
	}
	failure := protocol.CopyFailed{Reason: "it broke"}
	if k.inbound != nil {
		failure.Copy = k.inbound.id
	}
	k.readCopy(func(total payload, ok bool) {
		if ok {
			w.tally["fed total"]++
			apply(total)
		} else {
			done(failure, payload{})
		}
	})
}

func digest(bits uint64) protocol.Digest { return protocol.Digest{{Name: "weights", Sum: bits}} }

func (k *worker) replicaTime() time.Duration { return k.timeFor(k.world.program.duration(k.state)) }

// compute adds the node's next replica to its partial.
func (k *worker) compute(task workerstate.Compute, partial payload) {
	if k.cancelled {
		k.world.tally["overtaken work"]++
		k.handle(workerstate.Done{})
		return
	}
	replica, took, backward := task.Node.From+len(partial.replicas), k.replicaTime()+k.sending, time.Duration(0)
	k.sending = 0
	isLast, interleaved := replica == task.Node.To-1, min(max(task.Interleave, 1), task.Node.Len())
	if k.effort.Computing, k.effort.Replicas = k.effort.Computing+took, k.effort.Replicas+1; task.AllReduce && replica >= task.Node.To-interleaved {
		backward = took * 2 / 3 // put off until the last replica's forward pass is over
	}
	k.computeReplica(replica, took-backward, func(result uint64) {
		k.report(protocol.Message{Stamp: task.Stamp, Body: protocol.Output{Replica: replica}, Payload: payload{state: k.state}})
		if partial.sum, partial.replicas = partial.sum+result, append(partial.replicas, replica); isLast {
			k.finishNode(task, partial, backward*time.Duration(interleaved))
		} else {
			k.compute(task, partial)
		}
	})
}

func (k *worker) computeReplica(replica int, took time.Duration, then func(result uint64)) {
	w := k.world
	if w.program.isOver(k.state) || k.state == spoilt {
		fail("%s computes after the last step, or without a state", k.name)
	}
	k.spend(took, func() {
		if w.program.kills(k.state, replica) {
			w.kill(k, byProgram)
		} else {
			then(w.program.compute(k.state, replica, w.now))
		}
	})
}
