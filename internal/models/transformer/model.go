package transformer

import (
	"cmp"
	"math"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// initStd is the standard deviation of a new matrix, as in GPT-2 and Llama.
const initStd = 0.02

// A Model is a transformer's weights. Passes only read it, so they may run side by side.
type Model struct {
	config                  Config
	embedding, norm, output nn.Param
	blocks                  []block
	base, adapters          *nn.Builder
}

type block struct {
	attentionNorm, mlpNorm nn.Param
	qkv, mix, gateUp, down projection
}

// A projection is a linear layer without a bias. Under LoRA its matrix is weight + b·a.
type projection struct{ weight, a, b nn.Param }

// New returns a model with random weights.
func New(c Config, seed uint64) (*Model, error) { return build(c, seed, initStd) }

// Empty returns a model for a checkpoint to be copied into. Only its adapters are random.
func Empty(c Config, seed uint64) (*Model, error) { return build(c, seed, 0) }

func build(c Config, seed uint64, std float64) (*Model, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	m := &Model{config: c, base: nn.NewBuilder(seed), adapters: nn.NewBuilder(seed)}
	matrix := func(name string, out, in int) nn.Param { return m.base.Normal(name+weightSuffix, std, out, in) }
	norm := func(name string) nn.Param { return m.base.Constant(name+weightSuffix, 1, c.Width) }
	project := func(name string, out, in int) projection {
		p := projection{weight: matrix(name, out, in)}
		if c.LoRA > 0 { // With b at 0, training starts from the model as it is.
			p.a = m.adapters.Normal(name+".lora_A"+weightSuffix, 1/math.Sqrt(float64(in)), c.LoRA, in)
			p.b = m.adapters.Constant(name+".lora_B"+weightSuffix, 0, out, c.LoRA)
		}
		return p
	}
	m.embedding = matrix(embeddingName, c.Vocabulary, c.Width)
	for layer := range c.Layers {
		name := blockPrefix(layer)
		m.blocks = append(m.blocks, block{
			attentionNorm: norm(name + attentionNormName),
			qkv:           project(name+qkvName, (c.Heads+2*c.KVHeads)*c.HeadSize, c.Width),
			mix:           project(name+mixName, c.Width, c.Heads*c.HeadSize),
			mlpNorm:       norm(name + mlpNormName),
			gateUp:        project(name+gateUpName, 2*c.Inner, c.Width),
			down:          project(name+downName, c.Width, c.Inner),
		})
	}
	if m.norm, m.output = norm(normName), m.embedding; c.Untied {
		m.output = matrix(outputName, c.Vocabulary, c.Width)
	}
	if err := cmp.Or(m.base.Err(), m.adapters.Err()); err != nil {
		return nil, err
	}
	return m, nil
}

// Config returns the model's shape.
func (m *Model) Config() Config { return m.config }

// Params returns the weights, without the adapters.
func (m *Model) Params() []nn.Param { return m.base.Params() }

// Adapters returns LoRA's weights. If there are any, only they get a gradient.
func (m *Model) Adapters() []nn.Param { return m.adapters.Params() }

// Merge adds the adapters into the weights, and leaves a model without LoRA. No engine may have the weights frozen.
func (m *Model) Merge(engine *tensor.Engine) error {
	if m.config.LoRA == 0 {
		return nil
	}
	for i := range m.blocks {
		b := &m.blocks[i]
		for _, p := range []*projection{&b.qkv, &b.mix, &b.gateUp, &b.down} {
			if err := engine.MatMulInto(p.weight.Tensor, p.b.Tensor, p.a.Tensor, tensor.Accumulate); err != nil {
				return err
			}
			*p = projection{weight: p.weight}
		}
	}
	m.config.LoRA, m.adapters = 0, nn.NewBuilder(0)
	return nil
}
