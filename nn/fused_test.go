package nn_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
)

func TestSwiGLUMatchesItsComposition(t *testing.T) {
	x := random(1, 3, 100, 2*45)
	got := resultsOf(t, 1, x, (*nn.Tape).SwiGLU)
	requireClose(t, resultsOf(t, 1, x, func(t *nn.Tape, x nn.Value) nn.Value {
		return t.Multiply(t.SiLU(t.Slice(x, 2, 0, 45)), t.Slice(x, 2, 45, 90))
	}), got, 1e-6)
	requireSameResults(t, got, resultsOf(t, 3, x, (*nn.Tape).SwiGLU))
}

func TestLinearAddHasTheBitsOfLinearAndAdd(t *testing.T) {
	x, w := random(1, 2, 70, 300), random(2, 300, 300)
	requireSameResults(t,
		resultsOf(t, 1, x, func(t *nn.Tape, x nn.Value) nn.Value {
			return t.Add(t.Linear(t.SiLU(x), t.Param("w", w), nn.Value{}), x)
		}),
		resultsOf(t, 2, x, func(t *nn.Tape, x nn.Value) nn.Value { return t.LinearAdd(t.SiLU(x), t.Param("w", w), x) }))
}

func labelsBelow(classes, rows int) []int32 {
	labels := make([]int32, rows)
	for i := range labels {
		labels[i] = int32(i*7919%(classes+1)) - 1
	}
	return labels
}

func TestLinearCrossEntropyMatchesItsComposition(t *testing.T) {
	for _, size := range []struct{ rows, classes int }{{0, 5}, {1, 1}, {40, 9}, {23, 400_000}} { // The last has two unequal chunks.
		x, w, labels := random(1, size.rows, 3), random(2, size.classes, 3), labelsBelow(size.classes, size.rows)
		fused := func(t *nn.Tape, x nn.Value) nn.Value { return t.LinearCrossEntropy(x, t.Param("w", w), labels, -1) }
		got := resultsOf(t, 1, x, fused)
		requireClose(t, resultsOf(t, 1, x, func(t *nn.Tape, x nn.Value) nn.Value {
			return t.Sum(t.SoftmaxCrossEntropyEach(t.Linear(x, t.Param("w", w), nn.Value{}), labels, -1))
		}), got, 1e-4)
		requireSameResults(t, got, resultsOf(t, 3, x, fused))

		tape := nn.NewTape(newEngine(t, 1))
		tape.NoGrad()
		loss := fused(tape, tape.Param("x", x))
		assert.Equal(t, got["y"].Bytes(), loss.Tensor().Bytes())
		assert.ErrorContains(t, tape.Backward(loss, nn.Gradients{}), "depends on no parameter")
	}
}

func TestLinearCrossEntropyHoldsFewOfTheLogits(t *testing.T) {
	const rows, classes = 700, 50_000
	x, w := random(1, rows, 1), random(2, classes, 1)
	allocated := allocatedBy(t, func(tape *nn.Tape) {
		require.NoError(t, tape.Backward(tape.LinearCrossEntropy(tape.Input(x), tape.Param("w", w), labelsBelow(classes, rows), -1), nn.Gradients{}))
	})
	assert.Less(t, allocated, rows*classes*4/4)
}
