package ragged

import (
	"fmt"

	"github.com/lockstep/lockstep/tensor"
)

// ToDense returns a new tensor of shape [rows, longest row, …], with shorter
// rows filled up by padding. That has the values' dtype and broadcasts to one
// value; the zero Tensor pads with zeros.
func (t Tensor) ToDense(padding tensor.Tensor) (tensor.Tensor, error) {
	if !t.Valid() {
		return tensor.Tensor{}, errNone("ToDense")
	}
	dims := append([]int{t.NumRows(), 0}, t.values.Dims()[1:]...)
	for i := range t.NumRows() {
		dims[1] = max(dims[1], int(t.splits[i+1]-t.splits[i]))
	}
	dense, err := tensor.Zeros(t.values.DType(), dims...)
	if err == nil && padding.Valid() {
		if padding, err = padding.BroadcastTo(dims[2:]...); err == nil {
			err = tensor.Copy(dense, padding)
		}
	}
	if err != nil {
		return tensor.Tensor{}, failed("ToDense", err)
	}
	to := dense.Bytes()
	for i, row := range t.Rows() {
		copy(to[i*(len(to)/t.NumRows()):], row.Bytes())
	}
	return dense, nil
}

// FromDense undoes [Tensor.ToDense]: it copies the first rowLengths[i] values
// of each row i of a tensor of shape [rows, width, …].
func FromDense(dense, rowLengths tensor.Tensor) (Tensor, error) {
	const op = "FromDense"
	splits, err := splitsOfLengths(op, rowLengths)
	if err != nil {
		return Tensor{}, err
	}
	rows, width := len(splits)-1, int64(dense.Dim(1))
	if dense.Rank() < 2 || dense.Dim(0) != rows {
		return Tensor{}, fmt.Errorf("ragged: %s: %d row lengths need a shape [%d width …], got %s", op, rows, rows, describe(dense))
	}
	for i := range rows {
		if length := splits[i+1] - splits[i]; length > width {
			return Tensor{}, fmt.Errorf("ragged: %s: the row length at index %d is %d, wider than %s", op, i, length, describe(dense))
		}
	}
	values, err := tensor.Zeros(dense.DType(), append([]int{int(splits[rows])}, dense.Dims()[2:]...)...)
	if err != nil {
		return Tensor{}, failed(op, err)
	}
	to := values.Bytes()
	for i := range rows {
		// Both ranges were checked above.
		row, _ := dense.Slice(0, i, i+1)
		row, _ = row.Slice(1, 0, int(splits[i+1]-splits[i]))
		to = to[copy(to, row.Bytes()):]
	}
	return cut(op, values, splits, rowLengths.DType())
}
