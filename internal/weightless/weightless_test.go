package weightless_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/weightless"
	"github.com/lockstep/lockstep/nn"
)

// build returns a weight of 4 MiB, another, and small ones.
func build(t *testing.T, seed uint64) []nn.Param {
	layers := nn.NewBuilder(seed)
	layers.Normal("first", 1, 1024, 1024)
	layers.Linear("second", 1024, 1024)
	layers.Constant("scale", 1, 1024)
	require.NoError(t, layers.Err())
	return layers.Params()
}

func TestOnlyTheLargeWeightsOfACheckAreBlank(t *testing.T) {
	check, other := weightless.Begin(7), weightless.Begin(7)
	defer other.End()
	checked, drawn := build(t, check.Seed), build(t, 7)
	for i, weight := range checked {
		blank, want := weight.Name == "second.weight", drawn[i].Tensor.Bytes()
		if blank {
			want = make([]byte, len(want))
		}
		assert.Equal(t, blank, weightless.IsBlank(weight.Tensor), weight.Name)
		assert.Equal(t, want, weight.Tensor.Bytes(), weight.Name)
		assert.False(t, weightless.IsBlank(drawn[i].Tensor), weight.Name)
	}
	assert.True(t, check.HasBlanks())
	assert.False(t, other.HasBlanks())

	check.End()
	assert.Zero(t, checked[1].Tensor.Bytes()[0], "a weight that the user has kept is still readable")
	assert.NotEqual(t, checked[1].Tensor.Bytes()[:8], build(t, check.Seed)[1].Tensor.Bytes()[:8], "the seed is now like any other")
}
