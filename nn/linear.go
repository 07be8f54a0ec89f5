package nn

import "fmt"

// Linear returns x·weightᵀ + bias, of shape […, out], for x of shape […, in],
// a weight of [out, in] and a bias of [out]. The bias may be the zero Value.
func (t *Tape) Linear(x, weight, bias Value) Value {
	return t.linear("Linear", x, weight, bias, false)
}

// LinearReLU gives the bits of [Tape.ReLU] after [Tape.Linear], in one pass
// over the result.
func (t *Tape) LinearReLU(x, weight, bias Value) Value {
	return t.linear("LinearReLU", x, weight, bias, true)
}

func (t *Tape) linear(name string, x, weight, bias Value, relu bool) Value {
	if !t.begin(name, x, weight) || !t.alsoRead(bias) {
		return Value{}
	}
	in, w, b := x.view(), weight.view(), bias.dense()
	if in.Rank() == 0 || w.Rank() != 2 || in.Dim(-1) != w.Dim(1) {
		return t.fail(fmt.Errorf("input %s and weight %s are not […, in] and [out, in]", in, w))
	}
	if b.Valid() && (b.Rank() != 1 || b.Dim(0) != w.Dim(0)) {
		return t.fail(fmt.Errorf("weight %s and bias %s are not [out, in] and [out]", w, b))
	}
	dims := in.Dims()
	dims[len(dims)-1] = w.Dim(0)
	rows := x.matrix()
	y := t.adopt(t.engine.Linear(rows, weight.view().Tensor, b.Tensor, relu))
	return t.record(t.reshape(y, dims), keep(t, affine{relu}))
}

type affine struct{ relu bool }

func (op *affine) backward(t *Tape, n *node, grad array) {
	x, weight, bias := n.inputs[0], n.inputs[1], n.inputs[2]
	if grad = t.dense(grad); op.relu {
		grad = t.maskGrad(grad, n.value)
	}
	rows := asMatrix(grad.Tensor)
	if bias.needsGrad() {
		t.addGrad(bias, t.sumColumns(grad, grad.Dim(-1)))
	}
	if weight.needsGrad() {
		transposed, err := rows.Transpose()
		t.check(err)
		t.addGradProduct(weight, transposed, x.matrix())
	}
	if x.needsGrad() {
		t.addGradProduct(x, rows, weight.view().Tensor)
	}
}
