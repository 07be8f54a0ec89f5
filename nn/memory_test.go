package nn_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// allocatedBy returns the bytes that a pass takes from a new engine.
func allocatedBy(t *testing.T, pass func(*nn.Tape)) int {
	var before, after runtime.MemStats
	tape := nn.NewTape(newEngine(t, 1))
	runtime.ReadMemStats(&before)
	pass(tape)
	runtime.ReadMemStats(&after)
	require.NoError(t, tape.Err())
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestViewsCopyNothing(t *testing.T) {
	x := random(1, 8, 128, 256)
	assert.Less(t, allocatedBy(t, func(tape *nn.Tape) {
		tape.ReuseMemory()
		heads := tape.Transpose(tape.Reshape(tape.Slice(tape.Param("x", x), 2, 128, 256), 8, 128, 4, 32), 1, 2)
		assert.Equal(t, []int{8, 4, 128, 32}, heads.Dims())
	}), x.Len()/10)
}

func TestManySlicesOfOneValueNeedOneGradient(t *testing.T) {
	const steps = 200
	x := random(1, steps, 4096)
	assert.Less(t, allocatedBy(t, func(tape *nn.Tape) {
		h, state := tape.ReLU(tape.Param("x", x)), tape.Constant(0)
		for step := range steps {
			state = tape.Add(state, tape.Slice(h, 0, step, step+1))
		}
		_ = tape.Backward(tape.Sum(state), nn.Gradients{})
	}), 8*len(x.Bytes()))
}

func TestReuseMemoryGivesActivationsToTheBackwardPass(t *testing.T) {
	// As with skip connections, the gradients of all the branches wait at once.
	pass := func(reuse bool) int {
		x := random(1, 64, 1024)
		return allocatedBy(t, func(tape *nn.Tape) {
			if reuse {
				tape.ReuseMemory()
			}
			h := tape.Param("x", x)
			var branches []nn.Value
			for range 20 {
				branches = append(branches, tape.ReLU(h))
			}
			for _, branch := range branches {
				h = tape.Multiply(h, branch)
			}
			_ = tape.Backward(tape.Sum(h), nn.Gradients{})
		})
	}
	assert.Less(t, pass(true), pass(false)*3/4)
}

func TestWhatCanBeReadAfterReuse(t *testing.T) {
	tape, w := nn.NewTape(newEngine(t, 1)), random(1, 3, 5)
	earlier := tape.Scale(tape.Param("w", w), 1)
	tape.ReuseMemory()
	taken := tape.Transpose(tape.Scale(earlier, 2), 0, 1)
	kept := taken.Tensor()
	want := slices.Clone(data(kept))
	gone := tape.Tanh(taken)
	corner := tape.Slice(tape.Slice(gone, 0, 4, 5), 1, 2, 3)
	wantCorner := corner.Scalar()
	require.NoError(t, tape.Backward(tape.Add(tape.Sum(tape.Multiply(gone, gone)), corner), nn.Gradients{}))

	assert.Equal(t, data(w), data(earlier.Tensor()))
	assert.Equal(t, want, data(kept))
	assert.Equal(t, want, data(taken.Tensor()))
	assert.Equal(t, wantCorner, corner.Scalar())
	assert.False(t, gone.Tensor().Valid())
	assert.Equal(t, []int{5, 3}, gone.Dims())
	tape.ReLU(gone)
	assert.ErrorContains(t, tape.Err(), "Backward has reused")
}

func TestWithoutReuseAViewOutlastsAChangeOfItsWeight(t *testing.T) {
	tape, w := nn.NewTape(newEngine(t, 1)), must(tensor.FromSlice([]float32{1, 2, 3, 4}, 2, 2))
	row, transposed := tape.Slice(tape.Param("w", w), 0, 1, 2), tape.Transpose(tape.Param("w", w), 0, 1)
	clear(data(w))
	assert.Equal(t, []float32{3, 4}, data(row.Tensor()))
	assert.Equal(t, []float32{1, 3, 2, 4}, data(transposed.Tensor()))
}

func TestATapeCanGoOnAfterItsEngineIsReset(t *testing.T) {
	e := newEngine(t, 1)
	tape, x := nn.NewTape(e), must(tensor.FromSlice([]float32{1, 2, 3, 4}))
	tape.SquaredError(tape.Input(x), data(x))
	e.Reset()
	var values []nn.Value
	for factor := range 4 {
		values = append(values, tape.Scale(tape.Input(x), float64(factor)))
	}
	for factor, v := range values {
		assert.Equal(t, float32(factor), data(v.Tensor())[0])
	}
}

func TestAnOpMayKeepWhatItIsGiven(t *testing.T) {
	var given, copies []tensor.Tensor
	identity := nn.Op{
		Forward: func(_ *tensor.Engine, in []tensor.Tensor) (tensor.Tensor, error) { return in[0], nil },
		Backward: func(_ *tensor.Engine, in []tensor.Tensor, output, grad tensor.Tensor) ([]tensor.Tensor, error) {
			given, copies = []tensor.Tensor{in[0], output, grad}, []tensor.Tensor{in[0].Clone(), output.Clone(), grad.Clone()}
			return []tensor.Tensor{grad}, nil
		},
	}
	tape := nn.NewTape(newEngine(t, 1))
	tape.ReuseMemory()
	h := tape.Tanh(tape.Param("x", random(1, 4, 6)))
	h = tape.Apply(identity, tape.Transpose(tape.Multiply(tape.Multiply(h, h), h), 0, 1))
	require.NoError(t, tape.Backward(tape.Sum(tape.Tanh(h)), nn.Gradients{}))
	require.Len(t, given, 3)
	assert.Equal(t, copies, given)
}

func TestThreadsMayReadAViewTogether(t *testing.T) {
	e := newEngine(t, 4)
	tape, x := nn.NewTape(e), random(1, 64, 300)
	transposed := tape.Transpose(tape.Scale(tape.Input(x), 1), 0, 1)
	firsts := make([]float32, 300)
	e.Parallel(len(firsts), 1, func(from, to int) {
		for row := from; row < to; row++ {
			firsts[row] = data(transposed.Tensor())[row*64]
		}
	})
	assert.Equal(t, data(x)[:300], firsts)
}
