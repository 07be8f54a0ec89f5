package nn

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/vector"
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

func (t *Tape) linear(op string, x, weight, bias Value, relu bool) Value {
	if !t.ready(op, x, weight) || bias != (Value{}) && !t.ready(op, bias) {
		return Value{}
	}
	in, w, b := x.Tensor(), weight.Tensor(), bias.Tensor()
	if in.Rank() == 0 || w.Rank() != 2 || in.Dim(-1) != w.Dim(1) {
		return t.fail(op, fmt.Errorf("input %s and weight %s are not […, in] and [out, in]", in, w))
	}
	if b.Valid() && (b.Rank() != 1 || b.Dim(0) != w.Dim(0)) {
		return t.fail(op, fmt.Errorf("weight %s and bias %s are not [out, in] and [out]", w, b))
	}
	y, err := t.engine.Linear(asMatrix(in), w, b, relu)
	if !t.check(op, err) {
		return Value{}
	}
	dims := in.Dims()
	dims[len(dims)-1] = w.Dim(0)
	y, err = y.Reshape(dims...)
	t.check(op, err)
	n := node{value: y, inputs: t.keep(x, weight, bias), backward: linearBackward}
	if relu {
		n.backward = linearReLUBackward
	}
	return t.record(n)
}

func linearBackward(t *Tape, n *node) {
	x, weight, bias := n.inputs[0], n.inputs[1], n.inputs[2]
	grad := asMatrix(n.grad)
	if bias.needsGrad() {
		n.saved[0] = t.emptyLike("Backward", bias.Tensor())
		if t.err != nil {
			return
		}
		const cacheLine = 16 // floats; narrower shares would have threads fight over a line
		grain := max(4*cacheLine, elementGrain/max(grad.Dim(0), 1))
		t.threads.run(t.engine, grad.Dim(1), grain, n, sumGradColumns)
		t.addGrad(bias, n.saved[0])
	}
	if weight.needsGrad() {
		transposed, err := grad.Transpose()
		t.check("Backward", err)
		t.addGradProduct(weight, transposed, asMatrix(x.Tensor()))
	}
	if x.needsGrad() {
		t.addGradProduct(x, grad, weight.Tensor())
	}
}

func linearReLUBackward(t *Tape, n *node) {
	t.threads.run(t.engine, n.value.Len(), elementGrain, n, maskGrad)
	linearBackward(t, n)
}

// sumGradColumns adds the rows of n.grad, from the first to the last, into n.saved[0].
func sumGradColumns(n *node, from, to int) {
	grad, width := floats(n.grad), n.grad.Dim(-1)
	sums := floats(n.saved[0])[from:to]
	clear(sums)
	for row := 0; row < len(grad); row += width {
		vector.Add(sums, sums, grad[row+from:row+to])
	}
}
