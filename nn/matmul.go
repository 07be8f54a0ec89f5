package nn

import "github.com/lockstep/lockstep/tensor"

// MatMul returns the matrix product of a […, m, k] and b […, k, n], whose
// leading axes broadcast.
func (t *Tape) MatMul(a, b Value) Value {
	if !t.begin("MatMul", a, b) {
		return Value{}
	}
	return t.record(t.adopt(t.engine.MatMul(a.view().Tensor, b.view().Tensor)), product{})
}

type product struct{}

func (product) backward(t *Tape, n *node, grad array) {
	a, b := n.inputs[0], n.inputs[1]
	// termFor returns a product with the batch axes of the result and the matrices of v.
	termFor := func(v Value, left, right array, option tensor.MatMulOption) array {
		dims := grad.Dims()
		dims[len(dims)-2], dims[len(dims)-1] = v.view().Dim(-2), v.view().Dim(-1)
		term := t.empty(dims...)
		t.check(t.engine.MatMulInto(term.Tensor, left.Tensor, right.Tensor, option))
		return term
	}
	if a.needsGrad() {
		t.addBroadcastGrad(a, termFor(a, grad, b.view(), tensor.TransposeB))
	}
	switch {
	case !b.needsGrad():
	case b.view().Rank() == 2: // one tall product sums over the batch, with no copy of b for each matrix
		transposed, err := a.matrix().Transpose()
		t.check(err)
		t.addGradProduct(b, transposed, asMatrix(t.dense(grad).Tensor))
	default:
		t.addBroadcastGrad(b, termFor(b, a.view(), grad, tensor.TransposeA))
	}
}
