package workerstate

import (
	"iter"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep/lockstep/internal/protocol"
)

const (
	// ShardBytes is the most in one shard: little enough to stay in the CPU's cache between the socket and its sum.
	ShardBytes = 1 << 20
	// A tensor with fewer than minBuckets has shards that many times smaller, so that its all-gather can overlap its reduce-scatter.
	minBuckets = 4
	// Tensors are not cut finer than this part of ShardBytes, or small ones and large groups would make a swarm of messages.
	finestCut = 32
	// shardAlignment is a cache line, and a multiple of every element's size.
	shardAlignment = 64
)

// peerGroup is the workers of an all-reduce, and how they divide its tensors.
type peerGroup struct {
	addresses  []string // by rank
	rank       int      // of this worker
	replicas   int
	shardBytes int
}

// shards cuts a tensor into buckets, each with one shard for every worker, and yields each shard with its owner.
// All workers come to the same shards without a word, as these depend only on the key and the size.
func (g peerGroup) shards(key string, bytes int) iter.Seq2[protocol.Shard, int] {
	workers, count := len(g.addresses), 1
	if workers > 1 {
		buckets := max(ceilDiv(bytes, workers*g.shardBytes), min(ceilDiv(bytes*minBuckets, workers*g.shardBytes), minBuckets))
		count = max(min(buckets*workers, ceilDiv(bytes, g.shardBytes/finestCut)), 1)
	}
	size := ceilDiv(ceilDiv(bytes, count), shardAlignment) * shardAlignment
	firstOwner := int(xxhash.Sum64String(key) % uint64(workers)) // or rank 0 would own every small tensor
	return func(yield func(protocol.Shard, int) bool) {
		for i := 0; i == 0 || i*size < bytes; i++ { // an empty tensor needs an owner too
			if !yield(protocol.Shard{Key: key, From: i * size, To: min((i+1)*size, bytes)}, (firstOwner+i)%workers) {
				return
			}
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
