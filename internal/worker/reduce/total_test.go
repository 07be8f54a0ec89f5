package reduce_test

import (
	"testing"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/tensor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPartialsThatDoNotFitAreNamed(t *testing.T) {
	rows := [][]float32{{1}, {1, 2}, nil, nil, {1}}
	leaf := func(id int) wire.Payload { return host(t, &pool.Buffers{}, rows, tree.Leaf(id)) }
	for want, cover := range map[string]partials{
		`replica 1: Sum "Sum": float32 [2] does not fit`: {tree.Leaf(0): leaf(0), tree.Leaf(1): leaf(1)},
		"is no subtree, or came twice":                   {tree.Leaf(0): leaf(0), tree.Root(4): leaf(0)},
		"replica 4 is no subtree":                        {tree.Leaf(4): leaf(4)},
		`Concat "Concat": 1 rows from replica 4`:         {tree.Root(4): leaf(4)},
	} {
		_, err := reduce.AddPartials(4, &pool.Buffers{}, cover)
		assert.ErrorContains(t, err, want)
	}
}

func TestAShardMustLieInItsTensor(t *testing.T) {
	total := reduce.NewTotal(2, &pool.Buffers{})
	place, err := total.Place("+x", tensor.Float32, []int{2, 3}, 8, 16)
	require.NoError(t, err)
	assert.Len(t, place, 16)
	for _, shard := range [][2]int{{-4, 4}, {8, 20}, {2, 4}} {
		_, err = total.Place("+x", tensor.Float32, []int{2, 3}, shard[0], shard[1])
		assert.ErrorContains(t, err, "has no shard")
	}
	_, err = total.Place("+x", tensor.Float32, []int{3, 2}, 0, 8)
	assert.ErrorContains(t, err, "float32 [3 2] does not fit the float32 [2 3]")
}
