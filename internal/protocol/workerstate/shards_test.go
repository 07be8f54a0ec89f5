package workerstate

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShardsCoverATensorOnceAndEvenly(t *testing.T) {
	for _, workers := range []int{1, 2, 3, 4, 7, 64} {
		for _, bytes := range []int{0, 4, 65, ShardBytes, ShardBytes + 16, 1605632, 128<<20 + 4} {
			group := peerGroup{addresses: make([]string, workers), owners: ownersOf(workers, nil), shardBytes: ShardBytes}
			end, count, owned := 0, 0, make([]int, workers)
			for shard, owner := range group.shards("+w", bytes) {
				require.Equal(t, end, shard.From)
				require.Zero(t, shard.From%shardAlignment)
				require.True(t, workers == 1 || shard.To-shard.From <= ShardBytes, "%d workers, %d bytes", workers, bytes)
				end, count = shard.To, count+1
				owned[owner] += shard.To - shard.From
			}
			assert.Equal(t, bytes, end)
			assert.Positive(t, count)
			if bytes >= workers*ShardBytes/finestCut {
				assert.InEpsilon(t, slices.Max(owned), slices.Min(owned), 0.02, "%d workers, %d bytes", workers, bytes)
			}
		}
	}
}

func TestShardsFollowTheOwnership(t *testing.T) {
	const bytes = 70 << 20
	parts, owned := []int{4, 0, 1, 2}, make([]int, 4)
	group := peerGroup{addresses: make([]string, len(parts)), owners: ownersOf(len(parts), parts), shardBytes: ShardBytes}
	for shard, owner := range group.shards("+w", bytes) {
		owned[owner] += shard.To - shard.From
	}
	assert.Equal(t, []int{40 << 20, 0, 10 << 20, 20 << 20}, owned)

	assert.Empty(t, ownersOf(2, []int{0, -1}))
	assert.Empty(t, ownersOf(2, []int{1}))
}
