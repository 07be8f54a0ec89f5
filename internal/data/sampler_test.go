package data

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// labelled returns a set whose first tenth is of class 2, and the rest of class 0.
func labelled(rows int) *Set {
	set := &Set{held: Batch{Labels: make([]int32, rows)}, rows: sequence(rows)}
	for row := range rows / 10 {
		set.held.Labels[row] = 2
	}
	return set
}

func TestBatchesHaveTheClassesInProportion(t *testing.T) {
	sampler := NewSampler(labelled(1000), 0, 100, 1)
	for step := range int64(30) {
		rare := slices.DeleteFunc(slices.Clone(sampler.Rows(step+1, 0)), func(row int32) bool { return row >= 100 })
		assert.InDelta(t, 10, len(rare), 1)
	}
}

func TestEveryRowIsUsedOnceAnEpochInEvenShares(t *testing.T) {
	for _, c := range []struct{ rows, batch, replicas int }{{3, 128, 8}, {1000, 211, 5}, {64, 16, 4}, {7, 1, 3}, {1, 1, 1}} {
		sampler, steps := NewSampler(labelled(c.rows), 1, c.batch, c.replicas), StepsPerEpoch(c.rows, c.batch)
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
			require.Equal(t, sequence(c.rows), used)
		}
	}
}

func TestRowsDependOnSeedStepAndReplicaAlone(t *testing.T) {
	fresh := func(seed uint64, step int64) []int32 { return NewSampler(labelled(100), seed, 50, 2).Rows(step, 1) }
	used := NewSampler(labelled(100), 0, 50, 2)
	for _, step := range []int64{9, 1, 4, 3, 9} {
		assert.Equal(t, fresh(0, step), used.Rows(step, 1))
	}
	assert.NotEqual(t, fresh(0, 1), fresh(1, 1))
	assert.NotEqual(t, fresh(0, 1), fresh(0, 3))
}
