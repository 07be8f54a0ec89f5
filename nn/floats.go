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

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// resize returns n elements of any value, in s's memory if they fit.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
