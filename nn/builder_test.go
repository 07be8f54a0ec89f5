package nn_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
)

func TestABuilderMakesWhatTheConstructorsMake(t *testing.T) {
	b := nn.NewBuilder(7)
	table, layer, norm := b.Embedding("table", 5, 3), b.Linear("layer", 3, 2), b.LayerNorm("norm", 2)
	gain, query := b.Constant("gain", 1.5, 2), b.Normal("query", 0.1, 3)
	require.NoError(t, b.Err())
	assert.Equal(t, must(nn.NewEmbedding("table", 5, 3, 7)), table)
	assert.Equal(t, must(nn.NewLinear("layer", 3, 2, 7)), layer)
	assert.Equal(t, must(nn.NewLayerNorm("norm", 2)), norm)
	assert.Equal(t, []float32{1.5, 1.5}, data(gain.Tensor))
	assert.Equal(t, normalValues(t, "query", 0.1, 7, 3), data(query.Tensor))
	assert.Equal(t, slices.Concat(table.Params(), layer.Params(), norm.Params(), []nn.Param{gain, query}), b.Params())

	b.InitNormal(0.02, layer.Weight)
	assert.Equal(t, normalValues(t, "layer.weight", 0.02, 7, 6), data(layer.Weight.Tensor))
}

func TestABuilderFollowsChangesToItsLayers(t *testing.T) {
	b := nn.NewBuilder(1)
	table, head, layer, norm := b.Embedding("table", 5, 3), b.Linear("head", 3, 5), b.Linear("layer", 3, 3), b.LayerNorm("norm", 3)
	table.Weight.Sparse = false
	head.Weight, head.Bias, norm.Bias = table.Weight, nn.Param{}, nn.Param{}
	layer.Bias = b.Constant("layer.bias", 0, 3)
	require.NoError(t, b.Err())
	assert.Equal(t, []nn.Param{table.Weight, layer.Weight, layer.Bias, norm.Weight}, b.Params())
}

func TestABuilderKeepsTheFirstError(t *testing.T) {
	engine := newEngine(t, 1)
	for message, use := range map[string]func(b *nn.Builder, tape *nn.Tape, x nn.Value) nn.Value{
		`layer "a": 0 inputs`:     func(b *nn.Builder, t *nn.Tape, x nn.Value) nn.Value { return b.Linear("a", 0, 2).Forward(t, x) },
		`layer "a": -1 rows`:      func(b *nn.Builder, t *nn.Tape, _ nn.Value) nn.Value { return b.Embedding("a", -1, 2).Forward(t, nil) },
		`layer "a": the width is`: func(b *nn.Builder, t *nn.Tape, x nn.Value) nn.Value { return b.LayerNorm("a", 0).Forward(t, x) },
		`"a": the value is NaN`:   func(b *nn.Builder, t *nn.Tape, _ nn.Value) nn.Value { return b.Constant("a", math.NaN(), 2).On(t) },
		`weight "a": tensor`:      func(b *nn.Builder, t *nn.Tape, _ nn.Value) nn.Value { return b.Normal("a", 1, -2).On(t) },
		`two weights are called "a.weight"`: func(b *nn.Builder, t *nn.Tape, x nn.Value) nn.Value {
			return b.Linear("a", 2, 2).Forward(t, b.Linear("a", 2, 2).Forward(t, x))
		},
	} {
		b, tape := nn.NewBuilder(1), nn.NewTape(engine)
		use(b, tape, tape.Input(random(1, 3, 2)))
		assert.Error(t, tape.Err(), message)
		assert.Error(t, errorOf(nn.Weights(b)), message)
		assert.ErrorContains(t, b.Err(), message)
		b.Linear("later", 0, 0)
		assert.ErrorContains(t, b.Err(), message)
	}
}
