package nn

import (
	"fmt"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/weightless"
	"github.com/lockstep/lockstep/tensor"
)

// A Param is a weight together with its name in a program's state.
type Param struct {
	Name   string
	Tensor tensor.Tensor
	Sparse bool // see [Tape.SparseParam]
}

// On puts the weight on a tape.
func (p Param) On(t *Tape) Value {
	if p.Sparse {
		return t.SparseParam(p.Name, p.Tensor)
	}
	return t.Param(p.Name, p.Tensor)
}

// A Layer is a part of a model that has weights.
type Layer interface {
	Params() []Param
}

// Weights returns the layers' weights by name, shared with them: the model's
// part of a program's state. Two different tensors of one name are an error.
func Weights(layers ...Layer) (map[string]tensor.Tensor, error) {
	weights := map[string]tensor.Tensor{}
	for _, layer := range layers {
		for _, p := range layer.Params() {
			if err := checkWeight(p.Name, p.Tensor); err != nil {
				return nil, fmt.Errorf("nn: Weights: %w", err)
			}
			if w, ok := weights[p.Name]; ok && !sameMemory(w, p.Tensor) {
				return nil, fmt.Errorf("nn: Weights: %q names two different tensors", p.Name)
			}
			weights[p.Name] = p.Tensor
		}
	}
	return weights, nil
}

// Linear is a fully connected layer.
type Linear struct {
	Weight Param // [out, in]
	Bias   Param // [out], or the zero Param for none
}

// NewLinear returns a layer with the weights name+".weight" and name+".bias",
// uniform between ±1/√in as in PyTorch. They depend only on the arguments, so
// one seed serves all the layers of a model, in any order.
func NewLinear(name string, in, out int, seed uint64) (*Linear, error) {
	if in < 1 || out < 1 {
		return nil, fmt.Errorf("nn: layer %q: %d inputs and %d outputs, want at least 1 of each", name, in, out)
	}
	return uniformLayer(name, seed, float64(in), out, in)
}

// uniformLayer draws a weight of [out, …] and a bias of [out], for outputs that each add up so many inputs.
func uniformLayer(name string, seed uint64, inputs float64, dims ...int) (*Linear, error) {
	bound := 1 / math.Sqrt(inputs)
	weight, err := uniformParam(name+".weight", seed, bound, dims...)
	if err != nil {
		return nil, err
	}
	bias, err := uniformParam(name+".bias", seed, bound, dims[0])
	if err != nil {
		return nil, err
	}
	return &Linear{Weight: weight, Bias: bias}, nil
}

func uniformParam(name string, seed uint64, bound float64, dims ...int) (Param, error) {
	w, err := weightless.NewWeight(seed, dims...)
	if err != nil {
		return Param{}, fmt.Errorf("nn: weight %q: %w", name, err)
	}
	if weightless.IsBlank(w) {
		return Param{Name: name, Tensor: w}, nil
	}
	source := detmath.NewSource(weightless.JobSeed(seed), xxhash.Sum64String(name))
	data := floats(w)
	for i := range data {
		data[i] = float32((source.Float64() - 0.5) * (bound + bound))
	}
	return Param{Name: name, Tensor: w}, nil
}

// Params implements [Layer].
func (l *Linear) Params() []Param {
	if !l.Bias.Tensor.Valid() {
		return []Param{l.Weight}
	}
	return []Param{l.Weight, l.Bias}
}

// Forward is [Tape.Linear] with the layer's weights.
func (l *Linear) Forward(t *Tape, x Value) Value {
	weight, bias := l.values(t)
	return t.Linear(x, weight, bias)
}

// ForwardReLU is [Tape.LinearReLU] with the layer's weights.
func (l *Linear) ForwardReLU(t *Tape, x Value) Value {
	weight, bias := l.values(t)
	return t.LinearReLU(x, weight, bias)
}

func (l *Linear) values(t *Tape) (weight, bias Value) {
	weight = l.Weight.On(t)
	if l.Bias.Tensor.Valid() {
		bias = l.Bias.On(t)
	}
	return weight, bias
}
