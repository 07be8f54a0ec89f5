package matmul

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/tensor"
)

// addEach adds to total, one after another, the tensors of its size that lie end to end in terms.
func addEach(total, terms tensor.Tensor) error {
	terms, err := components(terms)
	if err != nil {
		return err
	}
	if total, err = components(total); err != nil {
		return err
	}
	switch terms.DType() {
	case tensor.Float32:
		return addEachAs[float32, float32](total, terms)
	case tensor.Int32:
		return addEachAs[int64, int32](total, terms)
	default:
		return addEachAs[float64, float64](total, terms)
	}
}

func addEachAs[Total, Term float32 | float64 | int32 | int64](total, terms tensor.Tensor) error {
	sums, errSums := tensor.Data[Total](total)
	values, errValues := tensor.Data[Term](terms)
	if err := cmp.Or(errSums, errValues); err != nil {
		return err
	}
	for term := range slices.Chunk(values, len(sums)) {
		for i, value := range term {
			sums[i] += Total(value)
		}
	}
	return nil
}

// components views contiguous complex numbers as their real and imaginary parts, and leaves others as they are.
func components(t tensor.Tensor) (tensor.Tensor, error) {
	switch t.DType() {
	case tensor.Complex64:
		return tensor.FromBytes(tensor.Float32, t.Bytes(), 2*t.Len())
	case tensor.Complex128:
		return tensor.FromBytes(tensor.Float64, t.Bytes(), 2*t.Len())
	default:
		return t, nil
	}
}

// addAlongTree adds the partials of a node's replicas into its first.
func addAlongTree(partials []tensor.Tensor, node tree.Range) error {
	if node.Len() == 1 {
		return nil
	}
	left, right := node.Children()
	if err := cmp.Or(addAlongTree(partials, left), addAlongTree(partials, right)); err != nil {
		return err
	}
	return tensor.AddInto(partials[left.From], partials[left.From], partials[right.From])
}

// divide divides total in place: integers towards zero, and each part of a complex number by itself.
func divide(total tensor.Tensor, count int) error {
	total, err := components(total)
	if err != nil {
		return err
	}
	switch total.DType() {
	case tensor.Float32: // in float64, which holds every count exactly
		return divideAs[float32](total, float64(count))
	case tensor.Int64:
		return divideAs[int64](total, int64(count))
	default:
		return divideAs[float64](total, float64(count))
	}
}

func divideAs[T, Count float32 | float64 | int64](total tensor.Tensor, count Count) error {
	values, err := tensor.Data[T](total)
	for i, value := range values {
		values[i] = T(Count(value) / count)
	}
	return err
}
