package nn

import (
	"github.com/lockstep/lockstep/internal/compute/vector"
	"github.com/lockstep/lockstep/tensor"
)

// Add returns a + b. Here and in all arithmetic the operands broadcast as in
// NumPy, and a gradient is summed over the axes along which its operand stretched.
func (t *Tape) Add(a, b Value) Value { return t.binary("Add", a, b, tensor.AddInto, addBackward) }

func addBackward(t *Tape, n *node) {
	a, b := n.inputs[0], n.inputs[1]
	if a.needsGrad() && b.needsGrad() && a.Tensor().Len() == n.grad.Len() {
		t.addBroadcastGrad(a, t.dense("Backward", n.grad)) // each needs a term of its own
	} else {
		t.addBroadcastGrad(a, n.grad)
	}
	t.addBroadcastGrad(b, n.grad)
}

// Subtract returns a - b.
func (t *Tape) Subtract(a, b Value) Value {
	return t.binary("Subtract", a, b, tensor.SubtractInto, subtractBackward)
}

func subtractBackward(t *Tape, n *node) {
	if b := n.inputs[1]; b.needsGrad() {
		negated := t.dense("Backward", n.grad)
		scale(floats(negated), -1)
		t.addBroadcastGrad(b, negated)
	}
	t.addBroadcastGrad(n.inputs[0], n.grad)
}

// Multiply returns a × b, entry by entry.
func (t *Tape) Multiply(a, b Value) Value {
	return t.binary("Multiply", a, b, tensor.MultiplyInto, multiplyBackward)
}

func multiplyBackward(t *Tape, n *node) {
	for i, v := range n.inputs {
		if v.needsGrad() {
			t.addBroadcastGrad(v, t.combine("Backward", n.grad, n.inputs[1-i].Tensor(), tensor.MultiplyInto))
		}
	}
}

// Divide returns a ÷ b, entry by entry.
func (t *Tape) Divide(a, b Value) Value {
	return t.binary("Divide", a, b, tensor.DivideInto, divideBackward)
}

func divideBackward(t *Tape, n *node) {
	a, b := n.inputs[0], n.inputs[1]
	t.check("Backward", tensor.DivideInto(n.grad, n.grad, b.Tensor()))
	if b.needsGrad() {
		term := t.combine("Backward", n.grad, n.value, tensor.MultiplyInto)
		scale(floats(term), -1)
		t.addBroadcastGrad(b, term)
	}
	t.addBroadcastGrad(a, n.grad)
}

// Scale returns x times a constant, which is rounded to float32.
func (t *Tape) Scale(x Value, factor float64) Value {
	const op = "Scale"
	if !t.ready(op, x) {
		return Value{}
	}
	y := t.dense(op, x.Tensor())
	scale(floats(y), float32(factor))
	return t.record(node{value: y, inputs: t.keep(x), factor: factor, backward: scaleBackward})
}

func scaleBackward(t *Tape, n *node) {
	scale(floats(n.grad), float32(n.factor))
	t.addGrad(n.inputs[0], n.grad)
}

// Constant puts a number on the tape, as an input of rank 0.
func (t *Tape) Constant(c float64) Value {
	const op = "Constant"
	if !t.ready(op) {
		return Value{}
	}
	x := t.empty(op)
	if t.err == nil {
		floats(x)[0] = float32(c)
	}
	return t.record(node{value: x})
}

type binaryInto func(dst, a, b tensor.Tensor) error

func (t *Tape) binary(op string, a, b Value, into binaryInto, backward func(*Tape, *node)) Value {
	if !t.ready(op, a, b) {
		return Value{}
	}
	return t.record(node{value: t.combine(op, a.Tensor(), b.Tensor(), into), inputs: t.keep(a, b), backward: backward})
}

func (t *Tape) combine(op string, a, b tensor.Tensor, into binaryInto) tensor.Tensor {
	dims, err := tensor.BroadcastDims(a.Dims(), b.Dims())
	t.check(op, err)
	y := t.empty(op, dims...)
	if t.err == nil {
		t.check(op, into(y, a, b))
	}
	return y
}

// addBroadcastGrad is addGrad for a term in the shape to which v was broadcast.
// The caller gives the term up only if it has as many entries as v.
func (t *Tape) addBroadcastGrad(v Value, term tensor.Tensor) {
	const op = "Backward"
	if !v.needsGrad() || t.err != nil {
		return
	}
	x := v.Tensor()
	var stretched []int
	repeated := true // x was only stretched ahead of all its own entries, as a bias is
	for axis, ownSeen := 0, false; axis < term.Rank(); axis++ {
		if dim := x.Dim(axis - term.Rank()); term.Rank()-axis <= x.Rank() && dim == term.Dim(axis) {
			ownSeen = ownSeen || dim != 1
		} else if term.Dim(axis) != 1 {
			stretched, repeated = append(stretched, axis), repeated && !ownSeen
		}
	}
	var err error
	switch {
	case len(stretched) == 0:
	case repeated && x.Len() > 1:
		terms := floats(term)
		term = t.zeros(op, x.Len())
		for sum := floats(term); t.err == nil && len(terms) > 0; terms = terms[len(sum):] {
			vector.Add(sum, sum, terms)
		}
	default:
		term, err = tensor.Sum(term, stretched...)
		t.check(op, err)
	}
	term, err = term.Reshape(x.Dims()...)
	t.check(op, err)
	t.addGrad(v, term)
}
