package nn

import "github.com/lockstep/lockstep/tensor"

// MatMul returns the matrix product of a […, m, k] and b […, k, n], whose
// leading axes broadcast.
func (t *Tape) MatMul(a, b Value) Value {
	const op = "MatMul"
	if !t.ready(op, a, b) {
		return Value{}
	}
	return t.record(node{value: t.product(op, a.Tensor(), b.Tensor(), 0), inputs: t.keep(a, b), backward: matMulBackward})
}

func matMulBackward(t *Tape, n *node) {
	const op = "Backward"
	a, b := n.inputs[0], n.inputs[1]
	if a.needsGrad() {
		t.addBroadcastGrad(a, t.product(op, n.grad, b.Tensor(), tensor.TransposeB))
	}
	switch {
	case !b.needsGrad():
	case b.Tensor().Rank() == 2: // one tall product sums over the batch, with no copy of b for each matrix
		transposed, err := asMatrix(a.Tensor()).Transpose()
		t.check(op, err)
		t.addGradProduct(b, transposed, asMatrix(n.grad))
	default:
		t.addBroadcastGrad(b, t.product(op, a.Tensor(), n.grad, tensor.TransposeA))
	}
}

func (t *Tape) product(op string, a, b tensor.Tensor, options tensor.MatMulOption) tensor.Tensor {
	y, err := t.engine.MatMul(a, b, options)
	t.check(op, err)
	return y
}
