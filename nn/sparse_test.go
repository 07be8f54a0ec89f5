package nn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// lookUps returns the gradients of one pass for each list of IDs.
func lookUps(t *testing.T, e *tensor.Engine, layer *nn.Embedding, passes ...[]int32) nn.Gradients {
	tape, grads := nn.NewTape(e), nn.Gradients{}
	for _, ids := range passes {
		tape.Reset(e)
		y := layer.Forward(tape, ids)
		require.NoError(t, tape.Backward(tape.SquaredError(y, data(random(1, y.Tensor().Len()))), grads))
	}
	return grads
}

func newAdamW(layer nn.Layer) *nn.Optimizer {
	return must(nn.NewAdamW(must(nn.Weights(layer)), nn.DefaultAdamW()))
}

func TestAPassSendsEachTouchedRowOnce(t *testing.T) {
	grads := lookUps(t, newEngine(t, 1), must(nn.NewEmbedding("e", 9, 4, 1)), []int32{7, 2, 7, 7}, nil, []int32{2, 0})
	assert.Len(t, grads, 2)
	assert.Equal(t, []int32{7, 2, 2, 0}, must(tensor.Data[int32](grads["e.weight/ids"])))
	assert.Equal(t, []int{4, 4}, grads["e.weight/rows"].Dims())
}

func TestASparseStepHasTheDenseBitsOnTouchedRowsAndLeavesTheRest(t *testing.T) {
	const rows, touched, width = 2000, 1500, 35
	passes, source := make([][]int32, 4), detmath.NewSource(1)
	for id := range int32(touched) {
		passes[0] = append(passes[0], id)
		passes[1+id%3] = append(passes[1+id%3], int32(source.Uint64()%touched))
	}
	for name, build := range map[string]func(nn.Layer) *nn.Optimizer{
		"AdamW": newAdamW,
		"SGD": func(l nn.Layer) *nn.Optimizer {
			return must(nn.NewSGD(must(nn.Weights(l)), nn.SGDConfig{LR: 0.1, Momentum: 0.9, WeightDecay: 0.1}))
		},
	} {
		train := func(sparse bool, threads int, steps int64) (weights []float32, norm float64) {
			e, layer := newEngine(t, threads), must(nn.NewEmbedding("e", rows, width, 1))
			layer.Weight.Sparse = sparse
			optimizer := build(layer)
			for step := range steps {
				grads := lookUps(t, e, layer, passes...)
				norm = must(optimizer.GradientNorm(e, grads, 0.5))
				require.NoError(t, optimizer.Step(e, step+1, grads, 0.5))
			}
			return data(layer.Weight.Tensor), norm
		}
		start, _ := train(true, 1, 0)
		dense, denseNorm := train(false, 1, 3)
		sparse, norm := train(true, 1, 3)
		threaded, threadedNorm := train(true, 3, 3)
		assert.Equal(t, dense[:touched*width], sparse[:touched*width], name)
		assert.Equal(t, start[touched*width:], sparse[touched*width:], name)
		assert.Equal(t, sparse, threaded, name)
		assert.InEpsilon(t, denseNorm, norm, 1e-12, name)
		assert.Equal(t, math.Float64bits(norm), math.Float64bits(threadedNorm), name)
	}
}

func TestDenseAndSparseGradientsOfOneWeightAddUp(t *testing.T) {
	e, table := newEngine(t, 1), must(tensor.Zeros(tensor.Float32, 2, 1))
	optimizer := must(nn.NewSGD(map[string]tensor.Tensor{"w": table}, nn.SGDConfig{LR: 1}))
	grads := nn.Gradients{
		"w":      must(tensor.FromSlice([]float32{6, 1}, 2, 1)),
		"w/ids":  must(tensor.FromSlice([]int32{1, 1})),
		"w/rows": must(tensor.FromSlice([]float32{3, 4}, 2, 1)),
	}
	assert.InDelta(t, 5, must(optimizer.GradientNorm(e, grads, 0.5)), 0)
	optimizer.SetLR(-1)
	require.ErrorContains(t, optimizer.Step(e, 1, grads, 1), "LR is -1")
	optimizer.SetLR(2)
	require.NoError(t, optimizer.Step(e, 1, grads, 1))
	assert.Equal(t, []float32{-12, -16}, data(table))
}

func TestABadSparseGradientChangesNothing(t *testing.T) {
	layer := must(nn.NewEmbedding("e", 3, 2, 1))
	before, optimizer := layer.Weight.Tensor.Clone(), newAdamW(layer)
	for want, grads := range map[string]nn.Gradients{
		"ID 1 is 3":         {"e.weight/ids": must(tensor.FromSlice([]int32{0, 3})), "e.weight/rows": random(1, 2, 2)},
		"rows float32[2 2]": {"e.weight/ids": must(tensor.FromSlice([]int32{0})), "e.weight/rows": random(1, 2, 2)},
		"has IDs":           {"e.weight/rows": random(1, 2, 2)},
	} {
		require.ErrorContains(t, optimizer.Step(newEngine(t, 1), 1, grads, 1), want)
	}
	assert.Equal(t, data(before), data(layer.Weight.Tensor))
}

// BenchmarkTextStep is a step of 256 texts of 24 words, on a table far larger than the cache.
func BenchmarkTextStep(b *testing.B) {
	const rows, texts, words = 1 << 18, 256, 24
	e, layer := must(tensor.NewEngine(1)), must(nn.NewEmbedding("e", rows, 64, 1))
	defer e.Close()
	tape, optimizer, source := nn.NewTape(e), newAdamW(layer), detmath.NewSource(1)
	ids, splits := make([]int32, texts*words), make([]int32, texts+1)
	for i := range splits {
		splits[i] = int32(i * words)
	}
	for b.Loop() {
		for i := range ids {
			ids[i] = int32(source.Uint64() % rows)
		}
		e.Reset()
		tape.Reset(e)
		grads := nn.Gradients{}
		require.NoError(b, tape.Backward(tape.Sum(layer.Bag(tape, ids, splits)), grads))
		require.NoError(b, optimizer.Step(e, 1, grads, 1))
	}
}
