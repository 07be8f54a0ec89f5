package simulator

import (
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// The model program's tensors. Every shard of one stands for the sum of its node's results.
const (
	gradientKey = "+gradient" // is final before its node is done
	rowsKey     = ",rows"     // a Concat
	rareKey     = "+rare"     // only replica 0 returns it
)

func (k *worker) finishNode(task workerstate.Compute, partial payload) {
	w, done := k.world, func() {
		k.handle(workerstate.Done{Report: protocol.Message{Stamp: task.Stamp, Body: protocol.Partial{Node: task.Node}, Payload: partial}})
	}
	if !task.AllReduce {
		done()
		return
	}
	k.handle(workerstate.Final{Key: gradientKey, Payload: partial})
	k.spend(w.upTo(w.program.replicaTime/4), func() {
		if partial.bytes = 1; w.extraKeys {
			k.handle(workerstate.Final{Key: rowsKey, Concat: true, Payload: partial})
		}
		if w.extraKeys && task.Node.From == 0 {
			k.handle(workerstate.Final{Key: rareKey, Payload: partial})
		}
		partial.bytes = w.bytes
		done()
		w.after(w.upTo(protocol.ProgressEvery), func() { k.handle(workerstate.Tick{}) })
	})
}

// sendToPeer loses messages on a bad link. The sender hears of a cut at once, and never of a black hole.
func (k *worker) sendToPeer(peer *worker, m protocol.PeerMessage) {
	w := k.world
	if w.lossy && w.oneIn(100) {
		return
	}
	if until := max(k.faults.cutUntil, peer.faults.cutUntil); w.now < until || w.partitioned || peer.faults.dead {
		if w.now >= until || !k.faults.blackHole && !peer.faults.blackHole {
			w.after(w.latency, func() { k.handle(workerstate.Trouble{Address: peer.name, Reason: "cannot reach " + peer.name}) })
		}
		return
	}
	s := k.toPeers[peer.name]
	if s == nil {
		s = &stream{from: &k.upload, to: &peer.download, meter: &peer.meter}
		k.toPeers[peer.name] = s
	}
	s.lastArrival = max(s.lastArrival, k.faults.heldUntil)
	w.send(s, m.Shard.To-m.Shard.From, func() {
		if !k.faults.unsentLost {
			peer.handle(workerstate.FromPeer{Message: m})
		}
	})
}

func (k *worker) add(terms []protocol.PeerMessage) workerstate.Added {
	shard, sum := terms[0].Shard, payload{state: k.state}
	for _, term := range terms {
		if payloadOf(term.Payload).state != k.state {
			fail("a shard of round %d was computed from the wrong state", term.Stamp.Round)
		}
		sum.sum += payloadOf(term.Payload).sum
	}
	if k.total[shard] = sum.sum; terms[0].Kind == protocol.Broadcast {
		return workerstate.Added{}
	}
	return workerstate.Added{Shard: shard, Payload: sum}
}

// assemble checks that the total has every byte once, and that its shards agree.
func (k *worker) assemble(partials []protocol.Message) workerstate.Assembled {
	w, bytes, sums := k.world, 0, map[uint64]bool{}
	total := payload{bytes: w.bytes, state: k.state}
	for shard, sum := range k.total {
		if bytes += shard.To - shard.From; shard.Key != rareKey {
			total.sum, sums[sum] = sum, true
		}
	}
	want := w.bytes
	if w.extraKeys {
		want += 2
	}
	if bytes != want || len(sums) != 1 {
		fail("the total on %s has %d bytes of %d, with %d different sums", k.name, bytes, want, len(sums))
	}
	summaries := payload{state: k.state, sum: total.sum}
	for _, partial := range partials {
		summaries.replicas = append(summaries.replicas, payloadOf(partial.Payload).replicas...)
	}
	return workerstate.Assembled{Total: total, Summaries: summaries}
}
