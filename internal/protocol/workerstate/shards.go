package workerstate

import (
	"iter"
	"slices"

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
	owners     []int    // the rank that adds up each shard of a bucket
	replicas   int
	shardBytes int
}

// ownersOf deals a bucket's shards out to the ranks, as many to each as it has parts. It returns nil for parts that make no sense.
func ownersOf(ranks int, parts []int) (owners []int) {
	if len(parts) == 0 {
		parts = slices.Repeat([]int{1}, ranks)
	}
	if len(parts) != ranks {
		return nil
	}
	for turn := range protocol.MaxOwnership {
		for rank, count := range parts {
			if turn < count {
				owners = append(owners, rank)
			}
		}
	}
	return owners
}

// shards cuts a tensor into buckets, and yields each shard with its owner.
// All workers come to the same shards without a word, as these depend only on the key and the size.
func (g peerGroup) shards(key string, bytes int) iter.Seq2[protocol.Shard, int] {
	owners, count := len(g.owners), 1
	if len(g.addresses) > 1 {
		buckets := max(ceilDiv(bytes, owners*g.shardBytes), min(ceilDiv(bytes*minBuckets, owners*g.shardBytes), minBuckets))
		count = max(min(buckets*owners, ceilDiv(bytes, g.shardBytes/finestCut)), 1)
	}
	size := ceilDiv(ceilDiv(bytes, count), shardAlignment) * shardAlignment
	firstOwner := int(xxhash.Sum64String(key) % uint64(owners)) // or rank 0 would own every small tensor
	return func(yield func(protocol.Shard, int) bool) {
		for i := 0; i == 0 || i*size < bytes; i++ { // an empty tensor needs an owner too
			if !yield(protocol.Shard{Key: key, From: i * size, To: min((i+1)*size, bytes)}, g.owners[(firstOwner+i)%owners]) {
				return
			}
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
