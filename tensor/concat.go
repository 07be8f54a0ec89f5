package tensor

import (
	"errors"
	"fmt"
	"math"
)

// Concat returns a new tensor that joins one or more tensors along an axis.
// Their dtypes, and their dimensions along the other axes, must agree.
func Concat(axis int, tensors ...Tensor) (Tensor, error) {
	if len(tensors) == 0 {
		return Tensor{}, errors.New("tensor: Concat: got no tensors")
	}
	first := &tensors[0]
	if !first.Valid() {
		return Tensor{}, errNone("Concat")
	}
	a, ok := first.resolveAxis(axis)
	if !ok {
		return Tensor{}, fmt.Errorf("tensor: Concat: shape %s has no axis %d", first.shapeText(), axis)
	}
	dims := first.dims
	dims[a] = 0
	for i, t := range tensors {
		if !t.Valid() {
			return Tensor{}, errNone("Concat")
		}
		others := t.dims
		others[a] = dims[a]
		if t.dtype != first.dtype || t.rank != first.rank || others != dims {
			return Tensor{}, fmt.Errorf("tensor: Concat: tensor 0, %s, and tensor %d, %s, may differ only along axis %d",
				first.typeText(), i, t.typeText(), axis)
		}
		if t.dims[a] > math.MaxInt-dims[a] {
			return Tensor{}, fmt.Errorf("tensor: Concat: axis %d is %w: its length overflows", axis, ErrTooLarge)
		}
		dims[a] += t.dims[a]
	}
	joined, err := allocate("Concat", first.dtype, dims[:first.rank])
	if err != nil {
		return Tensor{}, err
	}
	at := 0
	for i := range tensors {
		part := joined
		part.dims[a] = tensors[i].dims[a]
		part.trimData(at * joined.strides[a])
		copyElements(&part, &tensors[i])
		at += part.dims[a]
	}
	return joined, nil
}
