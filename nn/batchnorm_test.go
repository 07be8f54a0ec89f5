package nn_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// learn takes rows of one channel through a layer in training, and returns the result.
func learn(t *testing.T, norm *nn.BatchNorm, sink nn.Gradients, rows []float32, frozen ...string) []float32 {
	tape := nn.NewTape(newEngine(t, 1))
	tape.Freeze(frozen...)
	y := norm.Forward(tape, tape.Input(must(tensor.FromSlice(rows, len(rows), 1))), true)
	require.NoError(t, tape.Backward(tape.Sum(y), sink))
	require.Equal(t, norm.Buffers(), tape.Buffers())
	return data(y.Tensor())
}

func TestRunningStatisticsWeighEachPassByItsRows(t *testing.T) {
	builder, sink := nn.NewBuilder(0), nn.Gradients{}
	norm := builder.BatchNorm("norm", 1)
	data(norm.Bias.Tensor)[0], norm.Mean.Momentum, norm.Variance.Momentum = 7, 0.5, 0.25
	learn(t, norm, sink, []float32{1, 2, 3})
	learn(t, norm, sink, []float32{10, 14})
	assert.Equal(t, []float32{7}, learn(t, norm, sink, []float32{6}), "one number gives the bias")
	assert.Empty(t, learn(t, norm, sink, nil))
	assert.Equal(t, []float64{3*2 + 2*12 + 6, 6}, must(tensor.Data[float64](sink["norm.running_mean"])))
	assert.Equal(t, []float64{3*1 + 2*8, 5}, must(tensor.Data[float64](sink["norm.running_var"])))
	assert.Equal(t, []float32{0}, data(norm.Mean.Tensor), "only Update changes a buffer")

	require.Len(t, builder.Params(), 2)
	for _, buffer := range builder.Buffers() {
		require.NoError(t, buffer.Update(sink))
		require.NoError(t, buffer.Update(nil))
	}
	assert.Equal(t, []float32{3}, data(norm.Mean.Tensor))
	assert.InDelta(t, 0.75+0.25*19/5, data(norm.Variance.Tensor)[0], 1e-6)

	assert.ErrorContains(t, norm.Mean.Update(nn.Gradients{norm.Mean.Name: random(1, 2)}), "its sums are")
	norm.Mean.Momentum = 2
	assert.ErrorContains(t, norm.Mean.Update(sink), "the momentum 2")
}

func TestALayerWithAFrozenBufferUsesItsRunningStatistics(t *testing.T) {
	norm, sink := must(nn.NewBatchNorm("norm", 1)), nn.Gradients{}
	assert.InDeltaSlice(t, []float32{1, 5}, learn(t, norm, sink, []float32{1, 5}, "norm.running_var"), 1e-4)
	assert.Len(t, sink, 2)
}

func TestBatchNormIsAccurateFarFromZeroOnAnyThreads(t *testing.T) {
	const pixels, channels = 9 * 61 * 45, 5
	s := scene{rows: 9, height: 61, width: 45, in: channels}
	x, grad, norm := s.x().Clone(), s.grad(), must(nn.NewBatchNorm("norm", channels))
	entries := data(x)
	for i := range entries {
		entries[i] += float32(100 * (i % channels))
	}
	columnMeans := func(term func(i int) float64) (means [channels]float64) {
		for i := range pixels * channels {
			means[i%channels] += term(i) / pixels
		}
		return means
	}
	means := columnMeans(func(i int) float64 { return float64(entries[i]) })
	variances := columnMeans(func(i int) float64 { return math.Pow(float64(entries[i])-means[i%channels], 2) })
	y, xGrad := make([]float64, len(entries)), make([]float64, len(entries))
	for i := range y {
		y[i] = (float64(entries[i]) - means[i%channels]) / math.Sqrt(variances[i%channels]+norm.Eps)
	}
	gradMeans, slopes := columnMeans(func(i int) float64 { return float64(grad[i]) }), columnMeans(func(i int) float64 { return float64(grad[i]) * y[i] })
	for i := range y {
		xGrad[i] = (float64(grad[i]) - gradMeans[i%channels] - y[i]*slopes[i%channels]) / math.Sqrt(variances[i%channels]+norm.Eps)
	}

	on := func(threads int) nn.Gradients {
		tape := nn.NewTape(newEngine(t, threads))
		return valueAndGradients(t, tape, norm.Forward(tape, tape.Param("x", x), true), grad)
	}
	got := on(1)
	requireNear(t, y, data(got["y"]), 5e-5, "y")
	requireNear(t, xGrad, data(got["x"]), 5e-5, "the gradient")
	for part, other := range on(3) {
		assert.True(t, slices.Equal(got[part].Bytes(), other.Bytes()), part)
	}
}
