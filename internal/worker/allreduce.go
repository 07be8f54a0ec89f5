package worker

import (
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
	"github.com/lockstep/lockstep/internal/worker/reduce"
)

// Warn after this many all-reduces were given up. One worker's death causes fewer.
const warnAtFallbacks = 3

// allReduce holds the bytes of an all-reduce, about which the state machine decides.
type allReduce struct {
	replicas int
	buffers  *pool.Buffers
	total    *reduce.Total
}

func (a *allReduce) add(messages []protocol.PeerMessage) (workerstate.Event, error) {
	shard, terms := messages[0].Shard, make([]reduce.Term, len(messages))
	for i, m := range messages {
		span := wire.SpanOf(m)
		if span.Received {
			defer span.Lease.Release()
		}
		if span.Shared.Valid() {
			span.Data = span.Lease.Bytes(m.Shard.To - m.Shard.From)
			if err := span.Shared.Read(span.Data); err != nil {
				return nil, err
			}
		}
		terms[i] = reduce.Term{Node: m.Node, DType: span.DType, Dims: span.Dims, Data: span.Data, Lease: span.Lease}
	}
	whole, err := a.total.Add(shard.Key, shard.From, terms)
	if messages[0].Kind == protocol.Broadcast {
		return workerstate.Added{}, err
	}
	return workerstate.Added{Shard: shard, Payload: viewOf(whole)}, err
}

func viewOf(whole reduce.Term) wire.Span {
	return wire.Span{DType: whole.DType, Dims: whole.Dims, Data: whole.Data, Lease: whole.Lease}
}

func (a *allReduce) store(gather protocol.PeerMessage) error {
	span := wire.SpanOf(gather)
	defer span.Lease.Release()
	place, err := a.total.Place(gather.Shard.Key, span.DType, span.Dims, gather.Shard.From, gather.Shard.To-gather.Shard.From)
	if err == nil && span.Shared.Valid() {
		return span.Shared.Read(place)
	}
	copy(place, span.Data)
	return err
}

func (a *allReduce) assemble(order workerstate.Assemble) (_ workerstate.Event, err error) {
	var summaries wire.Payload
	for _, partial := range order.Partials {
		summaries.Summaries = append(summaries.Summaries, wire.PayloadOf(partial).Summaries...)
	}
	assembled := workerstate.Assembled{Summaries: summaries}
	if assembled.Total, err = a.total.Named(); err == nil && order.Encode {
		assembled.Encoded, err = wire.EncodeSummaries(summaries.Summaries)
	}
	return assembled, err
}

// release begins a new total, and leaves the old one's memory to whoever applies it, or else to the garbage collector.
func (a *allReduce) release(partials []protocol.Message) {
	a.total = reduce.NewTotal(a.replicas, a.buffers)
	for _, partial := range partials {
		wire.PayloadOf(partial).Lease.Release()
	}
}

func (w *worker) endAllReduce(gaveUp bool) {
	if w.peers.EndAllReduce(gaveUp); !gaveUp {
		return
	}
	if w.fallbacks++; w.fallbacks == warnAtFallbacks && !w.peers.Reached() {
		w.logger.Warn("no other worker has reached this one at the address that it advertises, so sums go through the coordinator",
			"address", w.peers.Address())
	}
}

func eventOrTrouble(event workerstate.Event, err error) workerstate.Event {
	if err != nil {
		return workerstate.Trouble{Reason: wire.Reason(err)}
	}
	return event
}
