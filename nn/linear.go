package nn

import (
	"fmt"

	"github.com/lockstep/lockstep/tensor"
)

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

// LinearAdd returns x·weightᵀ + residual, with the bits of [Tape.Add] after [Tape.Linear] and half their memory.
// The residual has the result's shape, or is the zero Value.
func (t *Tape) LinearAdd(x, weight, residual Value) Value {
	if !t.begin("LinearAdd", x, weight) || !t.alsoRead(Value{}) || !t.alsoRead(residual) {
		return Value{}
	}
	y := t.affine(x, weight, Value{}, false)
	if r := residual.view(); r.Valid() && t.err == nil {
		if !r.SameDims(y.Tensor) {
			return t.fail(fmt.Errorf("the residual is %s, but the product is %s", r, y))
		}
		t.combine(tensor.AddInto, y, y, r)
	}
	return t.record(y, keep(t, affine{}))
}

func (t *Tape) linear(name string, x, weight, bias Value, relu bool) Value {
	if !t.begin(name, x, weight) || !t.alsoRead(bias) || !t.alsoRead(Value{}) {
		return Value{}
	}
	return t.record(t.affine(x, weight, bias, relu), keep(t, affine{relu}))
}

func (t *Tape) affine(x, weight, bias Value, relu bool) array {
	in, w, b := x.view(), weight.view(), bias.dense()
	if in.Rank() == 0 || w.Rank() != 2 || in.Dim(-1) != w.Dim(1) {
		t.fail(fmt.Errorf("input %s and weight %s are not […, in] and [out, in]", in, w))
	} else if b.Valid() && (b.Rank() != 1 || b.Dim(0) != w.Dim(0)) {
		t.fail(fmt.Errorf("weight %s and bias %s are not [out, in] and [out]", w, b))
	}
	if t.err != nil {
		return array{}
	}
	dims := in.Dims()
	dims[len(dims)-1] = w.Dim(0)
	rows := x.matrix()
	y := t.adopt(t.engine.Linear(rows, weight.view().Tensor, b.Tensor, relu))
	return t.reshape(y, dims)
}

// affine has the inputs x, weight, bias and residual.
type affine struct{ relu bool }

func (op *affine) backward(t *Tape, n *node, grad array) {
	x, weight, bias, residual := n.inputs[0], n.inputs[1], n.inputs[2], n.inputs[3]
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
	if residual.needsGrad() {
		t.addGrad(residual, grad)
	}
}
