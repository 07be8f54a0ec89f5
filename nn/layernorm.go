package nn

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/tensor"
)

// LayerNorm is a layer that standardises each row, then scales and shifts it.
type LayerNorm struct {
	Weight, Bias Param // [width]
	Eps          float64
}

// NewLayerNorm returns a layer with the weights name+".weight", all 1, and
// name+".bias", all 0, and PyTorch's Eps of 1e-5.
func NewLayerNorm(name string, width int) (*LayerNorm, error) {
	if width < 1 {
		return nil, fmt.Errorf("nn: layer %q: the width is %d, want at least 1", name, width)
	}
	bias, err := tensor.Zeros(tensor.Float32, width)
	if err != nil {
		return nil, fmt.Errorf("nn: layer %q: %w", name, err)
	}
	weight := bias.Clone()
	ones := floats(weight)
	for i := range ones {
		ones[i] = 1
	}
	return &LayerNorm{Param{Name: name + ".weight", Tensor: weight}, Param{Name: name + ".bias", Tensor: bias}, 1e-5}, nil
}

// Params implements [Layer].
func (l *LayerNorm) Params() []Param { return []Param{l.Weight, l.Bias} }

// Forward is [Tape.LayerNorm] with the layer's weights.
func (l *LayerNorm) Forward(t *Tape, x Value) Value {
	return t.LayerNorm(x, l.Weight.On(t), l.Bias.On(t), l.Eps)
}

// LayerNorm returns (x - mean) / √(variance + eps) · weight + bias, with the
// mean and variance of each row of x […, width]. The weight and the bias are
// [width], and either may be the zero Value.
func (t *Tape) LayerNorm(x, weight, bias Value, eps float64) Value {
	const op = "LayerNorm"
	if !t.ready(op, x) {
		return Value{}
	}
	width := x.Tensor().Dim(-1)
	if width == 0 {
		return t.fail(op, fmt.Errorf("%s has no entries along a last axis", x.Tensor()))
	}
	if !(0 < eps && eps < unlimited) {
		return t.fail(op, fmt.Errorf("eps is %v, want a finite number above 0", eps))
	}
	for _, v := range [...]Value{weight, bias} {
		if w := v.Tensor(); v != (Value{}) && t.ready(op, v) && (w.Rank() != 1 || w.Dim(0) != width) {
			return t.fail(op, fmt.Errorf("input %s needs a weight and a bias of [%d], not %s", x.Tensor(), width, w))
		}
	}
	rows := x.Tensor().Len() / width
	n := node{value: t.emptyLike(op, x.Tensor()), inputs: t.keep(x), factor: eps, backward: standardiseBackward}
	n.saved[0] = t.empty(op, rows)
	y := t.record(n)
	if t.err != nil {
		return Value{}
	}
	t.threads.run(t.engine, rows, rowGrain(width), y.node(), standardiseRows)
	if weight != (Value{}) {
		y = t.Multiply(y, weight)
	}
	if bias != (Value{}) {
		y = t.Add(y, bias)
	}
	return y
}

// standardiseRows saves the factor by which it has scaled each row.
func standardiseRows(n *node, from, to int) {
	inputs, outputs, factors, width := floats(n.inputs[0].Tensor()), floats(n.value), floats(n.saved[0]), n.value.Dim(-1)
	for row := from; row < to; row++ {
		x, y := inputs[row*width:][:width], outputs[row*width:][:width]
		mean, squares := average(x), 0.0
		for _, v := range x {
			deviation := float64(v) - mean
			squares += float64(deviation * deviation)
		}
		factor := 1 / math.Sqrt(squares/float64(width)+n.factor)
		for i, v := range x {
			y[i] = float32((float64(v) - mean) * factor)
		}
		factors[row] = float32(factor)
	}
}

func standardiseBackward(t *Tape, n *node) {
	t.threads.run(t.engine, n.saved[0].Len(), rowGrain(n.value.Dim(-1)), n, standardiseGradRows)
	t.addGrad(n.inputs[0], n.grad)
}

func standardiseGradRows(n *node, from, to int) {
	outputs, grads, factors, width := floats(n.value), floats(n.grad), floats(n.saved[0]), n.value.Dim(-1)
	for row := from; row < to; row++ {
		y, grad := outputs[row*width:][:width], grads[row*width:][:width]
		mean, alongY := average(grad), dot(grad, y)/float64(width)
		for i, v := range y {
			grad[i] = float32((float64(grad[i]) - mean - float64(float64(v)*alongY)) * float64(factors[row]))
		}
	}
}
