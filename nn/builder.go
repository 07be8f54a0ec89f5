package nn

import (
	"cmp"
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/weightless"
	"github.com/lockstep/lockstep/tensor"
)

// A Builder makes the layers of a model from one seed, and keeps the first
// error, so that only [Builder.Err] needs a check. A layer that could not be
// made has no tensors, and fails the tape that it is used on.
//
// A Builder is a [Layer], so a model that embeds one lists all its weights.
type Builder struct {
	seed   uint64
	layers []Layer // and not their weights, as the user may still change a layer's fields
	err    error
}

// NewBuilder returns a Builder whose weights depend only on the seed and their own names.
func NewBuilder(seed uint64) *Builder { return &Builder{seed: seed} }

// Linear adds a fully connected layer, as made by [NewLinear].
func (b *Builder) Linear(name string, in, out int) *Linear {
	layer, err := NewLinear(name, in, out, b.seed)
	if err != nil {
		layer = &Linear{Weight: Param{Name: name + ".weight"}}
	}
	b.add(layer, err)
	return layer
}

// Embedding adds an embedding table, as made by [NewEmbedding].
func (b *Builder) Embedding(name string, rows, width int) *Embedding {
	layer, err := NewEmbedding(name, rows, width, b.seed)
	if err != nil {
		layer = &Embedding{Weight: Param{Name: name + ".weight"}}
	}
	b.add(layer, err)
	return layer
}

// LayerNorm adds a layer normalisation, as made by [NewLayerNorm].
func (b *Builder) LayerNorm(name string, width int) *LayerNorm {
	layer, err := NewLayerNorm(name, width)
	if err != nil {
		layer = &LayerNorm{Weight: Param{Name: name + ".weight"}}
	}
	b.add(layer, err)
	return layer
}

// RMSNorm adds an RMS normalisation, as made by [NewRMSNorm].
func (b *Builder) RMSNorm(name string, width int) *RMSNorm {
	layer, err := NewRMSNorm(name, width)
	if err != nil {
		layer = &RMSNorm{Weight: Param{Name: name + ".weight"}}
	}
	b.add(layer, err)
	return layer
}

// Conv2D adds a convolutional layer, as made by [NewConv2D].
func (b *Builder) Conv2D(name string, in, out int, window Window) *Conv2D {
	layer, err := NewConv2D(name, in, out, window, b.seed)
	if err != nil {
		layer = &Conv2D{Weight: Param{Name: name + ".weight"}}
	}
	b.add(layer, err)
	return layer
}

// BatchNorm adds a batch normalisation layer, as made by [NewBatchNorm].
func (b *Builder) BatchNorm(name string, channels int) *BatchNorm {
	layer, err := NewBatchNorm(name, channels)
	if err != nil {
		layer = &BatchNorm{Weight: Param{Name: name + ".weight"}}
	}
	b.add(layer, err)
	return layer
}

// Normal returns a weight outside any layer, drawn by [Param.InitNormal].
func (b *Builder) Normal(name string, std float64, dims ...int) Param {
	p := b.Constant(name, 0, dims...)
	b.InitNormal(std, p)
	return p
}

// Constant returns a weight outside any layer, with value in every element.
func (b *Builder) Constant(name string, value float64, dims ...int) Param {
	p, err := constantParam(name, value, b.seed, dims)
	b.add(loneWeight(p), err)
	return p
}

// InitNormal redraws weights by [Param.InitNormal], with the Builder's seed.
func (b *Builder) InitNormal(std float64, weights ...Param) {
	for _, p := range weights {
		b.fail(p.InitNormal(std, b.seed))
	}
}

// Params returns the weights that the layers have now, in the order in which
// they were made. A weight that two layers share is listed once.
func (b *Builder) Params() []Param {
	var params []Param
	listed := map[string]tensor.Tensor{}
	for _, layer := range b.layers {
		for _, p := range layer.Params() {
			removed := p.Name == "" && !p.Tensor.Valid()
			if first := listed[p.Name]; removed || first.Valid() && p.Tensor.Valid() && sameMemory(first, p.Tensor) {
				continue
			}
			params, listed[p.Name] = append(params, p), p.Tensor
		}
	}
	return params
}

// Buffers returns the layers' running statistics, in the order in which they were made.
func (b *Builder) Buffers() (buffers []Buffer) {
	for _, layer := range b.layers {
		if norm, ok := layer.(*BatchNorm); ok {
			buffers = append(buffers, norm.Buffers()...)
		}
	}
	return buffers
}

// Err returns the first error. Two different weights of one name are an error.
func (b *Builder) Err() error {
	if b.err != nil {
		return b.err
	}
	named := map[string]bool{}
	for _, p := range b.Params() {
		if named[p.Name] {
			return fmt.Errorf("nn: two weights are called %q; give each layer its own name", p.Name)
		}
		if err := checkWeight(p.Name, p.Tensor); err != nil {
			return fmt.Errorf("nn: %w", err)
		}
		named[p.Name] = true
	}
	return nil
}

func (b *Builder) add(layer Layer, err error) {
	b.fail(err)
	b.layers = append(b.layers, layer)
}

func (b *Builder) fail(err error) {
	if err != nil {
		b.err = cmp.Or(b.Err(), err)
	}
}

type loneWeight Param

func (w loneWeight) Params() []Param { return []Param{Param(w)} }

// constantParam takes a seed only to tell whether the weight may be blank.
func constantParam(name string, value float64, seed uint64, dims []int) (Param, error) {
	if !(math.Abs(value) <= math.MaxFloat32) {
		return Param{Name: name}, fmt.Errorf("nn: weight %q: the value is %v, want a finite float32", name, value)
	}
	w, err := weightless.NewWeight(seed, dims...)
	if err != nil {
		return Param{Name: name}, fmt.Errorf("nn: weight %q: %w", name, err)
	}
	if data := floats(w); !weightless.IsBlank(w) {
		for i := range data {
			data[i] = float32(value)
		}
	}
	return Param{Name: name, Tensor: w}, nil
}
