package nn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

// floats returns the elements of a contiguous float32 tensor, and nil for any other.
func floats(x tensor.Tensor) []float32 {
	data, _ := tensor.Data[float32](x)
	return data
}

func checkWeight(name string, w tensor.Tensor) error {
	if w.DType() != tensor.Float32 {
		return fmt.Errorf("weight %q is %s, want float32", name, w)
	}
	if !w.IsContiguous() {
		return fmt.Errorf("weight %q is not contiguous", name)
	}
	return nil
}

// sameMemory reports whether a, which is contiguous float32, and b are one tensor.
func sameMemory(a, b tensor.Tensor) bool {
	x, y := floats(a), floats(b)
	return a.SameDims(b) && len(x) == len(y) && (len(x) == 0 || &x[0] == &y[0])
}

// asMatrix views a contiguous tensor with all axes but the last merged into rows.
func asMatrix(x tensor.Tensor) tensor.Tensor {
	rows := 1
	for axis := range x.Rank() - 1 {
		rows *= x.Dim(axis)
	}
	matrix, _ := x.Reshape(rows, x.Dim(-1)) // on an error, the zero Tensor fails where it is used
	return matrix
}

func scale(x []float32, factor float32) {
	for i := range x {
		x[i] *= factor
	}
}

// resolveAxis turns an axis that may count from the end into one from 0.
func resolveAxis(x tensor.Tensor, axis int) (int, error) {
	if axis < -x.Rank() || axis >= x.Rank() {
		return 0, fmt.Errorf("%s has no axis %d", x, axis)
	}
	return (axis + x.Rank()) % x.Rank(), nil
}

// resize returns n elements of any value, in s's memory if they fit.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func dot(a, b []float32) (sum float64) {
	for i, v := range a {
		sum += float64(float64(v) * float64(b[i]))
	}
	return sum
}

func average(x []float32) float64 {
	sum := 0.0
	for _, v := range x {
		sum += float64(v)
	}
	return sum / float64(len(x))
}
