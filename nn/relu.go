package nn

import "github.com/lockstep/lockstep/internal/compute/vector"

// ReLU returns x with 0 in place of negative entries. Its slope at 0 is 0.
func (t *Tape) ReLU(x Value) Value {
	const op = "ReLU"
	if !t.ready(op, x) {
		return Value{}
	}
	y := t.record(node{value: t.emptyLike(op, x.Tensor()), inputs: t.keep(x), backward: reluBackward})
	if t.err == nil {
		t.threads.run(t.engine, y.Tensor().Len(), elementGrain, y.node(), rectify)
	}
	return y
}

func rectify(n *node, from, to int) {
	vector.ReLU(floats(n.value)[from:to], floats(n.inputs[0].Tensor())[from:to])
}

func reluBackward(t *Tape, n *node) {
	t.threads.run(t.engine, n.value.Len(), elementGrain, n, maskGrad)
	t.addGrad(n.inputs[0], n.grad)
}

// maskGrad zeroes n.grad wherever n.value, the output of a ReLU, is zero.
func maskGrad(n *node, from, to int) {
	grad := floats(n.grad)[from:to]
	vector.ReLUGrad(grad, grad, floats(n.value)[from:to])
}
