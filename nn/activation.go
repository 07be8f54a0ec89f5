package nn

import "github.com/lockstep/lockstep/internal/compute/vector"

// ReLU returns x with 0 in place of negative entries. Its slope at 0 is 0.
func (t *Tape) ReLU(x Value) Value {
	if !t.begin("ReLU", x) {
		return Value{}
	}
	return t.record(t.map1(vector.ReLU, elementGrain, t.emptyLike(x.view()), x.dense()), rectification{})
}

type rectification struct{}

func (rectification) backward(t *Tape, n *node, grad array) {
	t.addGrad(n.inputs[0], t.maskGrad(grad, n.value))
}

// maskGrad returns grad with zeros wherever y, the output of a ReLU, is zero.
func (t *Tape) maskGrad(grad, y array) array {
	grad = t.dense(grad)
	return t.map2(vector.ReLUGrad, elementGrain, t.spare(grad), grad, y)
}

// SiLU returns x·sigmoid(x) for each entry. It is also called swish.
func (t *Tape) SiLU(x Value) Value { return t.activate("SiLU", x, vector.SiLU, vector.SiLUGrad) }

// GELUTanh is the form of [Tape.GELU] that GPT-2 has, and that PyTorch calls approximate="tanh".
func (t *Tape) GELUTanh(x Value) Value {
	return t.activate("GELUTanh", x, vector.GELUTanh, vector.GELUTanhGrad)
}

// Softplus returns log(1 + e^x) for each entry, without overflow on the way.
func (t *Tape) Softplus(x Value) Value {
	return t.activate("Softplus", x, vector.Softplus, vector.SoftplusGrad)
}

// LogSigmoid returns log(sigmoid(x)) for each entry, without underflow on the way.
func (t *Tape) LogSigmoid(x Value) Value {
	return t.activate("LogSigmoid", x, vector.LogSigmoid, vector.LogSigmoidGrad)
}

func (t *Tape) activate(name string, x Value, forward func(y, x []float32), backward func(dst, grad, x []float32)) Value {
	if !t.begin(name, x) {
		return Value{}
	}
	return t.record(t.map1(forward, float32Grain, t.emptyLike(x.view()), x.dense()), activation(backward))
}

// An activation saves nothing, and works its slopes out from its input.
type activation func(dst, grad, x []float32)

func (op activation) backward(t *Tape, n *node, grad array) {
	grad = t.dense(grad)
	t.addGrad(n.inputs[0], t.map2(op, float32Grain, t.spare(grad), grad, n.inputs[0].dense()))
}
