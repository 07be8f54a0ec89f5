package sample

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newSampler is for rows whose first tenth is of class 2, and the rest of class 0.
func newSampler(rows int, seed uint64, batch, replicas int) *Sampler {
	return NewSampler(rows, func(row int32) int32 {
		if int(row) < rows/10 {
			return 2
		}
		return 0
	}, seed, batch, replicas)
}

func TestBatchesHaveTheClassesInProportion(t *testing.T) {
	sampler := newSampler(1000, 0, 100, 1)
	for step := range int64(30) {
		rare := slices.DeleteFunc(slices.Clone(sampler.Rows(step+1, 0)), func(row int32) bool { return row >= 100 })
		assert.InDelta(t, 10, len(rare), 1)
	}
}

func TestEveryRowIsUsedOnceAnEpochInEvenShares(t *testing.T) {
	for _, c := range []struct{ rows, batch, replicas int }{{3, 128, 8}, {1000, 211, 5}, {64, 16, 4}, {7, 1, 3}, {1, 1, 1}} {
		sampler, steps := newSampler(c.rows, 1, c.batch, c.replicas), StepsPerEpoch(c.rows, c.batch)
		for epoch := range int64(2) {
			var used []int32
			for step := range steps {
				want, sizes := min(c.batch, c.rows-len(used))+len(used), []int{}
				for replica := range c.replicas {
					rows := sampler.Rows(epoch*steps+step+1, replica)
					used, sizes = append(used, rows...), append(sizes, len(rows))
				}
				require.Len(t, used, want)
				require.LessOrEqual(t, sizes[0]-slices.Min(sizes), 1)
				require.Equal(t, slices.Max(sizes), sizes[0])
			}
			slices.Sort(used)
			require.Equal(t, InOrder(c.rows), used)
		}
	}
}

func TestRowsDependOnSeedStepAndReplicaAlone(t *testing.T) {
	fresh := func(seed uint64, step int64) []int32 { return newSampler(100, seed, 50, 2).Rows(step, 1) }
	used := newSampler(100, 0, 50, 2)
	for _, step := range []int64{9, 1, 4, 3, 9} {
		assert.Equal(t, fresh(0, step), used.Rows(step, 1))
	}
	assert.NotEqual(t, fresh(0, 1), fresh(1, 1))
	assert.NotEqual(t, fresh(0, 1), fresh(0, 3))
}

func TestAKeyedSplitPartsNoKeyAndComesNearestToTheFraction(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfN(rapid.SampledFrom([]uint64{0, 1, 2, 5, 9, math.MaxUint64}), 1, 40).Draw(t, "keys")
		fraction := rapid.Float64Range(0.01, 0.99).Draw(t, "fraction")
		split, lowest := AboveKey(new(cache.Scratch), keys, fraction)
		require.ElementsMatch(t, InOrder(len(keys)), slices.Concat(split.Train, split.Validation))
		require.NotEmpty(t, split.Train)
		if slices.Min(keys) == slices.Max(keys) {
			require.Empty(t, split.Validation)
			return
		}
		require.NotEmpty(t, split.Validation)
		miss := func(held int) int { return max(held-heldOut(len(keys), fraction), heldOut(len(keys), fraction)-held) }
		for row, key := range keys {
			require.Equal(t, key >= lowest, slices.Contains(split.Validation, int32(row)))
			if held := len(slices.DeleteFunc(slices.Clone(keys), func(other uint64) bool { return other < key })); held < len(keys) {
				require.LessOrEqual(t, miss(len(split.Validation)), miss(held))
			}
		}
	})
}
