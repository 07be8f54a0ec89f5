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
	name := cmp.Or(op.Name, "Apply")
	if op.Forward == nil || op.Backward == nil {
		t.fail(name, errors.New("an Op needs both Forward and Backward"))
	}
	if !t.ready(name, inputs...) {
		return Value{}
	}
	tensors := make([]tensor.Tensor, len(inputs))
	for i, v := range inputs {
		tensors[i] = v.Tensor()
	}
	y, err := op.Forward(t.engine, tensors)
	if !t.check(name, err) {
		return Value{}
	}
	if y.DType() != tensor.Float32 {
		return t.fail(name, fmt.Errorf("the output is %s, want float32", y))
	}
	return t.record(node{value: t.dense(name, y), inputs: t.keep(inputs...), backward: func(t *Tape, n *node) {
		grads, err := op.Backward(t.engine, tensors, n.value, n.grad)
		if t.check(name, err) && t.check(name, checkInputGrads(n.inputs, grads)) {
			for i, v := range n.inputs {
				if v.needsGrad() && grads[i].Valid() {
					t.addGrad(v, t.dense(name, grads[i]))
				}
			}
		}
	}})
}

func checkInputGrads(inputs []Value, grads []tensor.Tensor) error {
	if len(grads) != len(inputs) {
		return fmt.Errorf("the backward pass gave %d gradients for %d inputs", len(grads), len(inputs))
	}
	for i, grad := range grads {
		if x := inputs[i].Tensor(); grad.Valid() && (grad.DType() != tensor.Float32 || !grad.SameDims(x)) {
			return fmt.Errorf("input %d is %s, but its gradient is %s", i, x, grad)
		}
	}
	return nil
}
