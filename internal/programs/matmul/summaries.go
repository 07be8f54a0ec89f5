package matmul

import (
	"math"

	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// widenAtOnce is how many entries are held in float64 at a time.
const widenAtOnce = 1 << 14

// summarize records the mean, the largest magnitude and a histogram of a
// vector. Complex entries, which have no order, count by their magnitudes.
func summarize(scope summary.Scope, share tensor.Tensor) (err error) {
	if scope.Skip() {
		return nil
	}
	if share.DType().IsComplex() {
		if share, err = magnitudes(share); err != nil {
			return err
		}
	}
	var total, largest float64
	err = widened(share, func(v float64) { total, largest = total+v, max(largest, math.Abs(v)) })
	if err != nil {
		return err
	}
	scope.Scalar("mean", oneNaN(total/float64(share.Len())))
	scope.Scalar("max_abs", oneNaN(largest))
	scope.Histogram("histogram", share)
	return nil
}

// widened visits the entries of a vector in order.
func widened[T float64 | complex128](vector tensor.Tensor, visit func(T)) error {
	for from := 0; from < vector.Len(); from += widenAtOnce {
		piece, err := vector.Slice(0, from, min(from+widenAtOnce, vector.Len()))
		if err == nil {
			piece, err = tensor.Cast(piece, tensor.DTypeOf[T]())
		}
		if err != nil {
			return err
		}
		values, err := tensor.Data[T](piece)
		if err != nil {
			return err
		}
		for _, v := range values {
			visit(v)
		}
	}
	return nil
}

// magnitudes does without math.Hypot, whose bits differ between CPUs.
func magnitudes(vector tensor.Tensor) (tensor.Tensor, error) {
	values := make([]float64, 0, vector.Len())
	err := widened(vector, func(z complex128) {
		x, y := math.Abs(real(z)), math.Abs(imag(z))
		magnitude := max(x, y)
		if magnitude > 0 && !math.IsInf(magnitude, 0) {
			ratio := min(x, y) / magnitude
			magnitude *= math.Sqrt(1 + float64(ratio*ratio))
		}
		values = append(values, magnitude)
	})
	if err != nil {
		return tensor.Tensor{}, err
	}
	return tensor.FromSlice(values)
}

// oneNaN hides which NaN the CPU made.
func oneNaN(v float64) float64 {
	if math.IsNaN(v) {
		return math.NaN()
	}
	return v
}
