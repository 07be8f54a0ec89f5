package simulator

import (
	"strconv"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// The model program's tensors. Every shard of one stands for the sum of its node's results.
const (
	gradientKey = "+gradient" // and the number of a layer; is final before its node is done
	rowsKey     = ",rows"     // a Concat
	rareKey     = "+rare"     // only replica 0 returns it
)

// finishNode does the backward pass of a node's last replicas, in which the layers of an all-reduce become final one by one.
func (k *worker) finishNode(task workerstate.Compute, partial payload, backward time.Duration) {
	w, done := k.world, workerstate.Done{Report: protocol.Message{Stamp: task.Stamp, Body: protocol.Partial{Node: task.Node}, Payload: partial}}
	if !task.AllReduce {
		k.handle(done)
		return
	}
	var finishLayer func(layer int)
	finishLayer = func(layer int) {
		part := partial
		if part.bytes = w.bytes / w.layers; layer < w.layers {
			k.handle(workerstate.Final{Key: gradientKey + strconv.Itoa(layer), Payload: part})
			k.spend(backward/time.Duration(w.layers+1), func() { finishLayer(layer + 1) })
			return
		}
		if part.bytes = 1; w.extraKeys {
			k.handle(workerstate.Final{Key: rowsKey, Concat: true, Payload: part})
		}
		if w.extraKeys && task.Node.From == 0 {
			k.handle(workerstate.Final{Key: rareKey, Payload: part})
		}
		k.handle(done)
		w.after(w.upTo(protocol.ProgressEvery), func() { k.handle(workerstate.Tick{}) })
	}
	k.spend(backward/time.Duration(w.layers+1), func() { finishLayer(0) })
}

// sendToPeer loses messages on a bad link. The sender hears of a cut at once, and never of a black hole.
func (k *worker) sendToPeer(peer *worker, m protocol.PeerMessage) {
	w := k.world
	if w.lossy && w.oneIn(100) {
		return
	}
	if w.areApart(k, peer) || peer.faults.dead {
		if w.now >= max(k.faults.cutUntil, peer.faults.cutUntil) || !k.faults.blackHole && !peer.faults.blackHole {
			w.after(w.latency, func() { k.handle(workerstate.Trouble{Address: peer.name, Reason: "cannot reach " + peer.name}) })
		}
		return
	}
	s := k.toPeers[peer.name]
	if s == nil {
		s = &stream{from: k.host, to: peer.host, meter: &peer.meter}
		k.toPeers[peer.name] = s
	}
	s.lastArrival = max(s.lastArrival, k.faults.heldUntil)
	bytes := m.Shard.To - m.Shard.From
	k.sending += w.sendTime * time.Duration(bytes) / time.Duration(w.bytes)
	w.send(s, bytes, func() {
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
func (k *worker) assemble(order workerstate.Assemble) workerstate.Assembled {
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
	for _, partial := range order.Partials {
		summaries.replicas = append(summaries.replicas, payloadOf(partial.Payload).replicas...)
	}
	assembled := workerstate.Assembled{Total: total, Summaries: summaries}
	if order.Encode {
		assembled.Encoded = w.program.encode(k.state.step+1, total.sum)
	}
	return assembled
}
