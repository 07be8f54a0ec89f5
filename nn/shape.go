package nn

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/tensor"
)

// Reshape returns x's entries, in row-major order, with other dimensions. One
// of them may be -1, for whatever is left.
func (t *Tape) Reshape(x Value, dims ...int) Value {
	const op = "Reshape"
	if !t.ready(op, x) {
		return Value{}
	}
	y, err := x.Tensor().Reshape(dims...)
	t.check(op, err)
	return t.record(node{value: y, inputs: t.keep(x), backward: reshapeBackward})
}

func reshapeBackward(t *Tape, n *node) {
	grad, err := n.grad.Reshape(n.inputs[0].Tensor().Dims()...)
	if t.check("Backward", err) {
		t.addGrad(n.inputs[0], grad)
	}
}

// Transpose returns x with two axes swapped. A negative axis counts from the
// end, here and everywhere.
func (t *Tape) Transpose(x Value, axis1, axis2 int) Value {
	const op = "Transpose"
	if !t.ready(op, x) {
		return Value{}
	}
	i, err1 := resolveAxis(x.Tensor(), axis1)
	j, err2 := resolveAxis(x.Tensor(), axis2)
	if !t.check(op, err1) || !t.check(op, err2) {
		return Value{}
	}
	n := node{inputs: t.keep(x), backward: transposeBackward}
	for axis := range n.axes {
		n.axes[axis] = axis
	}
	n.axes[i], n.axes[j] = j, i
	n.value = t.permuted(op, x.Tensor(), n.axes)
	return t.record(n)
}

func transposeBackward(t *Tape, n *node) {
	t.addGrad(n.inputs[0], t.permuted("Backward", n.grad, n.axes)) // a swap undoes itself
}

func (t *Tape) permuted(op string, x tensor.Tensor, axes [tensor.MaxRank]int) tensor.Tensor {
	view, err := x.Permute(axes[:x.Rank()]...)
	t.check(op, err)
	return t.dense(op, view)
}

// Slice returns the entries from, …, to-1 along an axis.
func (t *Tape) Slice(x Value, axis, from, to int) Value {
	const op = "Slice"
	if !t.ready(op, x) {
		return Value{}
	}
	n := node{value: t.dense(op, t.slice(op, x.Tensor(), axis, from, to)), inputs: t.keep(x), backward: sliceBackward}
	n.axes[0], n.axes[1], n.axes[2] = axis, from, to
	return t.record(n)
}

func sliceBackward(t *Tape, n *node) {
	const op = "Backward"
	grad := t.zeros(op, n.inputs[0].Tensor().Dims()...)
	t.check(op, tensor.Copy(t.slice(op, grad, n.axes[0], n.axes[1], n.axes[2]), n.grad))
	t.addGrad(n.inputs[0], grad)
}

// Concat joins one or more values along an axis. Their other dimensions must agree.
func (t *Tape) Concat(axis int, values ...Value) Value {
	const op = "Concat"
	if len(values) == 0 {
		t.fail(op, errors.New("there is nothing to join"))
	}
	if !t.ready(op, values...) {
		return Value{}
	}
	first := values[0].Tensor()
	axis, err := resolveAxis(first, axis)
	if !t.check(op, err) {
		return Value{}
	}
	dims := first.Dims()
	for _, v := range values[1:] {
		x := v.Tensor()
		for i := range dims {
			if x.Rank() != len(dims) || i != axis && x.Dim(i) != dims[i] {
				return t.fail(op, fmt.Errorf("%s and %s differ in more than axis %d", first, x, axis))
			}
		}
		dims[axis] += x.Dim(axis)
	}
	n := node{value: t.empty(op, dims...), inputs: t.keep(values...), backward: concatBackward}
	n.axes[0] = axis
	from := 0
	for _, v := range values {
		to := from + v.Tensor().Dim(axis)
		t.check(op, tensor.Copy(t.slice(op, n.value, axis, from, to), v.Tensor()))
		from = to
	}
	return t.record(n)
}

func concatBackward(t *Tape, n *node) {
	axis, from := n.axes[0], 0
	for _, v := range n.inputs {
		to := from + v.Tensor().Dim(axis)
		if v.needsGrad() {
			t.addGrad(v, t.dense("Backward", t.slice("Backward", n.grad, axis, from, to)))
		}
		from = to
	}
}

func (t *Tape) slice(op string, x tensor.Tensor, axis, from, to int) tensor.Tensor {
	view, err := x.Slice(axis, from, to)
	t.check(op, err)
	return view
}
