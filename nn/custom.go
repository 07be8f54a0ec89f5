package nn

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/tensor"
)

// An Op is an operation of your own, for [Tape.Apply]. Test it with
// [CheckGradients].
//
// Its functions get contiguous float32 tensors, which they must not change, and
// return float32 tensors, which the tape copies. For the same bits on every CPU,
// write loops as [github.com/lockstep/lockstep/tensor/portable] says.
type Op struct {
	// Name stands in error messages.
	Name string
	// Forward computes the output.
	Forward func(e *tensor.Engine, inputs []tensor.Tensor) (tensor.Tensor, error)
	// Backward turns grad, the gradient of the loss by the output, into one for
	// each input, in that input's shape. The zero Tensor stands for no gradient.
	Backward func(e *tensor.Engine, inputs []tensor.Tensor, output, grad tensor.Tensor) ([]tensor.Tensor, error)
}

// Apply runs op on the inputs, and records it for [Tape.Backward].
func (t *Tape) Apply(op Op, inputs ...Value) Value {
	op.Name = cmp.Or(op.Name, "Apply")
	if op.Forward == nil || op.Backward == nil {
		t.begin(op.Name)
		return t.fail(errors.New("an Op needs both Forward and Backward"))
	}
	tensors := make([]tensor.Tensor, len(inputs))
	if !t.begin(op.Name, inputs...) {
		return Value{}
	}
	for i, v := range inputs {
		tensors[i] = v.Tensor()
	}
	y, err := op.Forward(t.engine, tensors)
	if !t.begin(op.Name, inputs...) || !t.check(err) { // again, as Forward may have used the tape
		return Value{}
	}
	if y.DType() != tensor.Float32 {
		return t.fail(fmt.Errorf("the output is %s, want float32", y))
	}
	v := t.record(t.clone(array{Tensor: y}), keep(t, customOperation{op, tensors}))
	if t.err == nil && v.node().blank {
		v.node().needsGrad = true // so that checking a job tries the user's Backward
	}
	return v
}

type customOperation struct {
	op     Op
	inputs []tensor.Tensor
}

func (c *customOperation) backward(t *Tape, n *node, grad array) {
	// The Op may keep what it is given, so none of it is reused.
	grad, n.life, t.running.name = t.hold(t.dense(grad)), untilReset, c.op.Name
	if t.err != nil {
		return
	}
	pass := t.pass
	grads, err := c.op.Backward(t.engine, c.inputs, n.value.Tensor, grad.Tensor)
	if t.pass != pass {
		t.running, err = call{name: c.op.Name}, errors.New("the backward pass has reset the tape")
	}
	if t.check(err) && t.check(checkInputGrads(c.inputs, grads)) {
		for i, v := range n.inputs {
			if v.needsGrad() && grads[i].Valid() {
				t.addGrad(v, t.clone(array{Tensor: grads[i]}))
			}
		}
	}
}

func checkInputGrads(inputs, grads []tensor.Tensor) error {
	if len(grads) != len(inputs) {
		return fmt.Errorf("the backward pass gave %d gradients for %d inputs", len(grads), len(inputs))
	}
	for i, grad := range grads {
		if x := inputs[i]; grad.Valid() && (grad.DType() != tensor.Float32 || !grad.SameDims(x)) {
			return fmt.Errorf("input %d is %s, but its gradient is %s", i, x, grad)
		}
	}
	return nil
}
