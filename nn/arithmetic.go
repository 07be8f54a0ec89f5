package nn

import "github.com/lockstep/lockstep/tensor"

// Add returns a + b. Here and in all arithmetic the operands broadcast as in
// NumPy, and a gradient is summed over the axes along which its operand stretched.
func (t *Tape) Add(a, b Value) Value { return t.binary("Add", a, b, tensor.AddInto, addition{}) }

type addition struct{}

func (addition) backward(t *Tape, n *node, grad array) {
	t.addBroadcastGrad(n.inputs[0], grad)
	t.addBroadcastGrad(n.inputs[1], grad)
}

// Subtract returns a - b.
func (t *Tape) Subtract(a, b Value) Value {
	return t.binary("Subtract", a, b, tensor.SubtractInto, subtraction{})
}

type subtraction struct{}

func (subtraction) backward(t *Tape, n *node, grad array) {
	if b := n.inputs[1]; b.needsGrad() {
		t.addBroadcastGrad(b, t.scale(t.emptyLike(grad), t.dense(grad), -1))
	}
	t.addBroadcastGrad(n.inputs[0], grad)
}

// Multiply returns a × b, entry by entry.
func (t *Tape) Multiply(a, b Value) Value {
	return t.binary("Multiply", a, b, tensor.MultiplyInto, multiplication{})
}

type multiplication struct{}

func (multiplication) backward(t *Tape, n *node, grad array) {
	a, b := n.inputs[0], n.inputs[1]
	if a.needsGrad() {
		t.addBroadcastGrad(a, t.combine(tensor.MultiplyInto, t.emptyLike(grad), grad, b.view()))
	}
	if b.needsGrad() {
		t.addBroadcastGrad(b, t.combine(tensor.MultiplyInto, t.spare(grad), grad, a.view()))
	}
}

// Divide returns a ÷ b, entry by entry.
func (t *Tape) Divide(a, b Value) Value {
	return t.binary("Divide", a, b, tensor.DivideInto, division{})
}

type division struct{}

func (division) backward(t *Tape, n *node, grad array) {
	a, b := n.inputs[0], n.inputs[1]
	quotient := t.combine(tensor.DivideInto, t.spare(grad), grad, b.view())
	if b.needsGrad() {
		term := t.combine(tensor.MultiplyInto, t.emptyLike(grad), quotient, n.value)
		t.addBroadcastGrad(b, t.scale(term, term, -1))
	}
	t.addBroadcastGrad(a, quotient)
}

func (t *Tape) binary(name string, a, b Value, into binaryInto, op operation) Value {
	if !t.begin(name, a, b) {
		return Value{}
	}
	dims, err := tensor.BroadcastDims(a.Dims(), b.Dims())
	t.check(err)
	return t.record(t.combine(into, t.empty(dims...), a.view(), b.view()), op)
}

// Scale returns x times a constant, which is rounded to float32.
func (t *Tape) Scale(x Value, factor float64) Value {
	if !t.begin("Scale", x) {
		return Value{}
	}
	op := keep(t, scaling{float32(factor)})
	return t.record(t.scale(t.emptyLike(x.view()), x.dense(), op.factor), op)
}

type scaling struct{ factor float32 }

func (op *scaling) backward(t *Tape, n *node, grad array) {
	grad = t.dense(grad)
	t.addGrad(n.inputs[0], t.scale(t.spare(grad), grad, op.factor))
}
