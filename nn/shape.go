package nn

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/tensor"
)

// Reshape returns x's entries, in row-major order, with other dimensions. One
// of them may be -1, for whatever is left.
//
// Reshape, [Tape.Transpose] and [Tape.Slice] give views, which products and arithmetic read
// in place. A copy is made, once, for an operation that needs its rows end to end.
func (t *Tape) Reshape(x Value, dims ...int) Value {
	if !t.begin("Reshape", x) {
		return Value{}
	}
	return t.record(t.reshape(x.view(), dims), reshaping{})
}

type reshaping struct{}

func (reshaping) backward(t *Tape, n *node, grad array) {
	t.addGrad(n.inputs[0], t.reshape(grad, n.inputs[0].Dims()))
}

// Transpose returns x with two axes swapped. A negative axis counts from the
// end, here and everywhere.
func (t *Tape) Transpose(x Value, axis1, axis2 int) Value {
	if !t.begin("Transpose", x) {
		return Value{}
	}
	op := keep(t, transposition{t.resolveAxis(x.view(), axis1), t.resolveAxis(x.view(), axis2)})
	return t.record(t.lasting(op.swap(t, x.view())), op)
}

type transposition struct{ axis1, axis2 int }

func (op *transposition) swap(t *Tape, a array) array {
	var axes [tensor.MaxRank]int
	for axis := range axes {
		axes[axis] = axis
	}
	axes[op.axis1], axes[op.axis2] = op.axis2, op.axis1
	return t.permute(a, axes[:a.Rank()])
}

func (op *transposition) backward(t *Tape, n *node, grad array) {
	t.addGrad(n.inputs[0], op.swap(t, grad))
}

// Slice returns the entries from, …, to-1 along an axis.
func (t *Tape) Slice(x Value, axis, from, to int) Value {
	if !t.begin("Slice", x) {
		return Value{}
	}
	view := t.slice(x.view(), part{true, axis, from, to})
	return t.record(t.lasting(view), keep(t, slicing{part{true, t.resolveAxis(view, axis), from, to}}))
}

type slicing struct{ part }

func (op *slicing) backward(t *Tape, n *node, grad array) { t.addGradPart(n.inputs[0], op.part, grad) }

// Concat joins one or more values along an axis. Their other dimensions must agree.
func (t *Tape) Concat(axis int, values ...Value) Value {
	if !t.begin("Concat", values...) || len(values) == 0 {
		return t.fail(errors.New("there is nothing to join"))
	}
	first := values[0].view()
	if axis = t.resolveAxis(first, axis); t.err != nil {
		return Value{}
	}
	dims := first.Dims()
	for _, v := range values[1:] {
		x := v.view()
		for i := range dims {
			if x.Rank() != len(dims) || i != axis && x.Dim(i) != dims[i] {
				return t.fail(fmt.Errorf("%s and %s differ in more than axis %d", first, x, axis))
			}
		}
		dims[axis] += x.Dim(axis)
	}
	y, p := t.empty(dims...), part{isSet: true, axis: axis}
	for _, v := range values {
		p.from, p.to = p.to, p.to+v.view().Dim(axis)
		t.copyInto(t.slice(y, p), v.view())
	}
	return t.record(y, keep(t, concatenation{axis}))
}

type concatenation struct{ axis int }

func (op *concatenation) backward(t *Tape, n *node, grad array) {
	p := part{isSet: true, axis: op.axis}
	for _, v := range n.inputs {
		if p.from, p.to = p.to, p.to+v.view().Dim(op.axis); v.needsGrad() {
			t.addGrad(v, t.slice(grad, p))
		}
	}
}

// resolveAxis turns an axis that may count from the end into one from 0. It gives 0 after an error.
func (t *Tape) resolveAxis(x array, axis int) int {
	if axis < -x.Rank() || axis >= x.Rank() {
		t.fail(fmt.Errorf("%s has no axis %d", x, axis))
		return 0
	}
	return (axis + x.Rank()) % x.Rank()
}
