package tensor_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/conformance"
	"github.com/lockstep/lockstep/tensor"
)

// recordedShape has nil for what is unknown.
type recordedShape []*int

func (r recordedShape) shape() tensor.Shape {
	if r == nil {
		return tensor.Shape{}
	}
	dims := make([]int, len(r))
	for i, dim := range r {
		dims[i] = tensor.Unknown
		if dim != nil {
			dims[i] = *dim
		}
	}
	return orPanic(tensor.NewShape(dims...))
}

func TestConformanceBroadcastShape(t *testing.T) {
	conformance.Replay(t, "broadcast_shape", func(t *testing.T, c struct {
		X, Y, Want        recordedShape
		Error, Compatible bool
	}) {
		got, err := tensor.BroadcastShape(c.X.shape(), c.Y.shape())
		require.Equal(t, c.Error, err != nil, "error: %v", err)
		assert.Equal(t, c.Want.shape(), got)
		assert.Equal(t, c.Compatible, tensor.IsBroadcastCompatible(c.X.shape(), c.Y.shape()))
	})
}

func TestConformanceBroadcastMatrixBatchDims(t *testing.T) {
	conformance.Replay(t, "broadcast_matrix_batch_dims", func(t *testing.T, c struct {
		Matrices, Want []conformance.Tensor
		Error          bool
	}) {
		var matrices []tensor.Tensor
		for _, m := range c.Matrices {
			matrices = append(matrices, m.Tensor)
		}
		got, err := tensor.BroadcastMatrixBatchDims(matrices...)
		require.Equal(t, c.Error, err != nil, "error: %v", err)
		require.Len(t, got, len(c.Want))
		for i, want := range c.Want {
			conformance.RequireEqual(t, want, got[i])
		}
	})
}

func TestConformanceAdjoint(t *testing.T) {
	conformance.Replay(t, "adjoint", func(t *testing.T, c struct {
		X, Want conformance.Tensor
		Error   bool
	}) {
		got, err := tensor.Adjoint(c.X.Tensor)
		require.Equal(t, c.Error, err != nil, "error: %v", err)
		if !c.Error {
			conformance.RequireEqual(t, c.Want, got)
		}
	})
}

func TestConformanceAssertions(t *testing.T) {
	conformance.Replay(t, "assertions", func(t *testing.T, c struct {
		X             conformance.Tensor
		NoModulusZero bool `json:"no_modulus_zero"`
		ZeroImagPart  bool `json:"zero_imag_part"`
	}) {
		assert.Equal(t, c.NoModulusZero, tensor.AssertNoEntriesWithModulusZero(c.X.Tensor) == nil)
		assert.Equal(t, c.ZeroImagPart, tensor.AssertZeroImagPart(c.X.Tensor) == nil)
	})
}

func TestConformanceRangeLen(t *testing.T) {
	conformance.Replay(t, "range_len", func(t *testing.T, c struct {
		Start, Limit, Delta int64
		Want                int
		Error               bool
	}) {
		got, err := tensor.RangeLen(c.Start, c.Limit, c.Delta)
		require.Equal(t, c.Error, err != nil, "error: %v", err)
		assert.Equal(t, c.Want, got)
		assert.Equal(t, c.Error, errorOf(tensor.RangeLen(float64(c.Start), float64(c.Limit), float64(c.Delta))) != nil)
		if !c.Error {
			assert.Equal(t, c.Want, orPanic(tensor.RangeLen(float64(c.Start), float64(c.Limit), float64(c.Delta))))
		}
	})
}

func TestAnAlteredAnswerFailsTheReplay(t *testing.T) {
	conformance.RequireFailsWhenAltered(t, "TestConformanceBroadcastShape", "broadcast_shape", "want")
	conformance.RequireFailsWhenAltered(t, "TestConformanceBroadcastShape", "broadcast_shape", "compatible")
	conformance.RequireFailsWhenAltered(t, "TestConformanceBroadcastMatrixBatchDims", "broadcast_matrix_batch_dims", "want")
	conformance.RequireFailsWhenAltered(t, "TestConformanceAdjoint", "adjoint", "want")
	conformance.RequireFailsWhenAltered(t, "TestConformanceAssertions", "assertions", "no_modulus_zero")
	conformance.RequireFailsWhenAltered(t, "TestConformanceAssertions", "assertions", "zero_imag_part")
	conformance.RequireFailsWhenAltered(t, "TestConformanceRangeLen", "range_len", "want")
}

func TestConformanceDiffersOnASpanThatOverflows(t *testing.T) {
	assert.Equal(t, 1<<62, orPanic(tensor.RangeLen[int64](math.MinInt64, math.MaxInt64, 4)))
	assert.Equal(t, []int64{math.MaxInt64, -1}, castTo[int64](orPanic(tensor.Range[int64](math.MaxInt64, math.MinInt64, math.MinInt64))))
	assert.ErrorIs(t, errorOf(tensor.RangeLen[int64](math.MinInt64, math.MaxInt64, 2)), tensor.ErrTooLarge)
}

func TestConformanceDiffersOnASubnormalModulus(t *testing.T) {
	assert.NoError(t, tensor.AssertNoEntriesWithModulusZero(vectorOf[float32](math.SmallestNonzeroFloat32)))
	assert.NoError(t, tensor.AssertNoEntriesWithModulusZero(vectorOf(complex(0, math.SmallestNonzeroFloat64))))
	assert.Error(t, tensor.AssertNoEntriesWithModulusZero(vectorOf(complex(1, math.NaN()))))
}

func TestConformanceDiffersOnCopyingBatches(t *testing.T) {
	data := []float32{1, 2}
	huge := orPanic(tensor.Scalar[int32](0).BroadcastTo(1<<40, 1, 1))
	views := orPanic(tensor.BroadcastMatrixBatchDims(orPanic(tensor.FromSlice(data, 1, 2)), huge))
	data[1] = 7
	assert.Equal(t, float32(7), orPanic(tensor.At[float32](views[0], 1<<39, 0, 1)))
}
