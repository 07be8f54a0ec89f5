package nn

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/tensor"
)

// Softmax turns each row of x, along the last axis, into probabilities.
func (t *Tape) Softmax(x Value) Value { return t.softmax("Softmax", x, tensor.Tensor{}) }

// MaskedSoftmax is [Tape.Softmax] over the entries where mask, a bool tensor
// that broadcasts to x, is true. The others get 0 whatever they hold, so a row
// with none left, such as that of padding, is all zeros.
func (t *Tape) MaskedSoftmax(x Value, mask tensor.Tensor) Value {
	const op = "MaskedSoftmax"
	if !t.ready(op, x) {
		return Value{}
	}
	stretched, err := mask.BroadcastTo(x.Tensor().Dims()...)
	if err != nil || mask.DType() != tensor.Bool {
		return t.fail(op, fmt.Errorf("the mask is %s, want bool that broadcasts to %s", mask, x.Tensor()))
	}
	dense, err := t.engine.Empty(tensor.Bool, x.Tensor().Dims()...)
	if !t.check(op, err) || !t.check(op, tensor.Copy(dense, stretched)) {
		return Value{}
	}
	return t.softmax(op, x, dense)
}

// CausalMask returns the [n, n] mask that lets each position attend to itself
// and to those before it.
func CausalMask(n int) (tensor.Tensor, error) {
	mask, err := tensor.Zeros(tensor.Bool, n, n)
	if err != nil {
		return tensor.Tensor{}, fmt.Errorf("nn: CausalMask: %w", err)
	}
	allowed, _ := tensor.Data[bool](mask)
	for i := range allowed {
		allowed[i] = i%n <= i/n
	}
	return mask, nil
}

func (t *Tape) softmax(op string, x Value, mask tensor.Tensor) Value {
	if !t.ready(op, x) {
		return Value{}
	}
	width := x.Tensor().Dim(-1)
	if width == 0 {
		return t.fail(op, fmt.Errorf("%s has no entries along a last axis", x.Tensor()))
	}
	n := node{value: t.emptyLike(op, x.Tensor()), inputs: t.keep(x), backward: softmaxBackward}
	n.saved[0] = mask
	y := t.record(n)
	if t.err == nil {
		t.threads.run(t.engine, n.value.Len()/width, max(expGrain/width, 1), y.node(), softmaxRows)
	}
	return y
}

func softmaxRows(n *node, from, to int) {
	inputs, outputs, width := floats(n.inputs[0].Tensor()), floats(n.value), n.value.Dim(-1)
	var mask []bool
	if n.saved[0].Valid() {
		mask, _ = tensor.Data[bool](n.saved[0])
	}
	for start := from * width; start < to*width; start += width {
		x, y := inputs[start:][:width], outputs[start:][:width]
		largest, sum := float32(math.Inf(-1)), 0.0
		for i, v := range x {
			if mask == nil || mask[start+i] {
				largest = max(largest, v)
			}
		}
		for i, v := range x {
			if y[i] = 0; mask == nil || mask[start+i] {
				y[i] = detmath.Exp32(v - largest)
				sum += float64(y[i])
			}
		}
		for i, power := range y {
			if power != 0 {
				y[i] = float32(dropNegligible(float64(power) / sum))
			}
		}
	}
}

func softmaxBackward(t *Tape, n *node) {
	width := n.value.Dim(-1)
	t.threads.run(t.engine, n.value.Len()/width, rowGrain(width), n, softmaxGradRows)
	t.addGrad(n.inputs[0], n.grad)
}

func softmaxGradRows(n *node, from, to int) {
	outputs, grads, width := floats(n.value), floats(n.grad), n.value.Dim(-1)
	for start := from * width; start < to*width; start += width {
		y, grad := outputs[start:][:width], grads[start:][:width]
		mean := dot(y, grad)
		for i, p := range y {
			grad[i] = float32(float64(p) * (float64(grad[i]) - mean))
		}
	}
}
