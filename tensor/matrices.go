package tensor

import "fmt"

// BroadcastMatrixBatchDims returns views of zero or more batches of matrices,
// with all dimensions but the last two broadcast together. Nothing is copied,
// and the dtypes may differ.
func BroadcastMatrixBatchDims(matrices ...Tensor) ([]Tensor, error) {
	const op = "BroadcastMatrixBatchDims"
	var batch []int
	for i, m := range matrices {
		if !m.Valid() {
			return nil, errNone(op)
		}
		if m.rank < 2 {
			return nil, fmt.Errorf("tensor: %s: matrix %d, of shape %s, has fewer than two axes", op, i, m.shapeText())
		}
		dims, rank, ok := jointDims(batch, m.dims[:m.rank-2])
		if !ok {
			return nil, fmt.Errorf("tensor: %s: matrix %d, of shape %s, does not broadcast with the batch shape %s of those before it",
				op, i, m.shapeText(), dimsText(batch))
		}
		batch = dims[:rank:rank]
	}
	views := make([]Tensor, len(matrices))
	for i, m := range matrices {
		var err error
		if views[i], err = m.stretch(op, append(batch, m.Dim(-2), m.Dim(-1))); err != nil {
			return nil, err
		}
	}
	return views, nil
}

// Adjoint returns the conjugate transpose of each matrix in t's last two axes:
// a new tensor if t is complex, and otherwise a view. [MatMul] has options that
// spare the copy.
func Adjoint(t Tensor) (Tensor, error) {
	if !t.Valid() {
		return Tensor{}, errNone("Adjoint")
	}
	transposed, err := t.Transpose()
	if err != nil {
		return Tensor{}, fmt.Errorf("tensor: Adjoint: shape %s has fewer than two axes", t.shapeText())
	}
	return transposed.conjugated("Adjoint")
}
