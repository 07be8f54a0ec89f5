package nn

import "github.com/lockstep/lockstep/tensor"

// Sum adds up x along the given axes, which leave the shape, or along all of
// them if none is given.
func (t *Tape) Sum(x Value, axes ...int) Value { return t.reduce("Sum", x, axes, tensor.Sum) }

// Mean is [Tape.Sum] divided by the number of entries in each sum. For a loss,
// sum over the rows instead, so that replicas can add theirs up.
func (t *Tape) Mean(x Value, axes ...int) Value {
	y := t.reduce("Mean", x, axes, tensor.Mean)
	if x.Tensor().Len() > 0 && t.err == nil {
		y.node().factor = float64(y.Tensor().Len()) / float64(x.Tensor().Len())
	}
	return y
}

func (t *Tape) reduce(op string, x Value, axes []int, f func(tensor.Tensor, ...int) (tensor.Tensor, error)) Value {
	if !t.ready(op, x) {
		return Value{}
	}
	y, err := f(x.Tensor(), axes...)
	if !t.check(op, err) {
		return Value{}
	}
	n := node{value: y, inputs: t.keep(x), factor: 1, backward: reduceBackward}
	rank := copy(n.axes[:], x.Tensor().Dims()) // x's shape, with 1 for each axis that is summed
	for _, axis := range axes {
		n.axes[(axis+rank)%rank] = 1
	}
	if len(axes) == 0 {
		for axis := range rank {
			n.axes[axis] = 1
		}
	}
	return t.record(n)
}

func reduceBackward(t *Tape, n *node) {
	const op = "Backward"
	x := n.inputs[0]
	scale(floats(n.grad), float32(n.factor))
	grad, err := n.grad.Reshape(n.axes[:x.Tensor().Rank()]...)
	t.check(op, err)
	grad, err = grad.BroadcastTo(x.Tensor().Dims()...)
	t.check(op, err)
	t.addGrad(x, t.dense(op, grad))
}
