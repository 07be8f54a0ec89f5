package ragged

import "github.com/lockstep/lockstep/tensor"

// Sum returns the [tensor.Sum] of each row's values, in shape [rows, …]. An
// empty row gives 0. After [FromSegmentIDs], this is a segment sum.
func (t Tensor) Sum() (tensor.Tensor, error) { return t.reduce("Sum", tensor.Sum) }

// Mean is [Tensor.Sum] for [tensor.Mean]. An empty row gives NaN.
func (t Tensor) Mean() (tensor.Tensor, error) { return t.reduce("Mean", tensor.Mean) }

// Max is [Tensor.Sum] for [tensor.Max]. An empty row gives the dtype's lowest
// value: -Inf for floats.
func (t Tensor) Max() (tensor.Tensor, error) { return t.reduce("Max", tensor.Max) }

// Min is [Tensor.Max] for the smallest value.
func (t Tensor) Min() (tensor.Tensor, error) { return t.reduce("Min", tensor.Min) }

func (t Tensor) reduce(op string, along func(tensor.Tensor, ...int) (tensor.Tensor, error)) (tensor.Tensor, error) {
	if !t.Valid() {
		return tensor.Tensor{}, errNone(op)
	}
	// This serves all empty rows, and refuses a wrong dtype even if there are no rows.
	nothing, _ := t.values.Slice(0, 0, 0)
	ofNothing, err := along(nothing, 0)
	if err != nil {
		return tensor.Tensor{}, failed(op, err)
	}
	result, err := tensor.Zeros(t.values.DType(), append([]int{t.NumRows()}, ofNothing.Dims()...)...)
	if err != nil {
		return tensor.Tensor{}, failed(op, err)
	}
	to := result.Bytes()
	for _, row := range t.Rows() {
		reduced := ofNothing
		if row.Dim(0) > 0 {
			if reduced, err = along(row, 0); err != nil {
				return tensor.Tensor{}, failed(op, err)
			}
		}
		to = to[copy(to, reduced.Bytes()):]
	}
	return result, nil
}
