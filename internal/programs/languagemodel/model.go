package languagemodel

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/models/transformer"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// A Model is the built-in transformer, or a user's kind under a language task.
type Model struct {
	Description
	// Network has the weights that a run trains and stores, which under LoRA are the adapters alone.
	Network   *models.Model
	Blueprint model.Blueprint
	// Warnings say where these are not the weights of a finished run.
	Warnings []string

	transformer *transformer.Model // nil for a user's kind
	engines     sync.Pool          // on which the weights are frozen
}

// build leaves the transformer's own weights at zero unless they are to be random, as drawing them takes seconds.
func build(d Description, seed uint64, random bool, kinds models.Kinds) (m *Model, err error) {
	if err := jobkey.Within("model.context", d.Keys.Context, 1, maxContext); err != nil {
		return nil, err
	}
	vocabulary := cmp.Or(d.Keys.Vocabulary, d.Tokenizer.Size())
	if vocabulary < d.Tokenizer.Size() {
		return nil, fmt.Errorf("the tokeniser has %d tokens, but the model only %d", d.Tokenizer.Size(), vocabulary)
	}
	m = &Model{Description: d, Blueprint: model.Blueprint{Vocabulary: vocabulary, Context: d.Keys.Context, Outputs: vocabulary, Seed: seed}}
	if !d.Keys.IsTransformer() {
		m.Network, err = models.Build(d.Keys, models.Problem{Blueprint: m.Blueprint}, kinds)
		return m, err
	}
	create := transformer.Empty
	if random {
		create = transformer.New
	}
	if m.transformer, err = create(ConfigOf(d.Keys.TransformerKeys), seed); err != nil {
		return nil, err
	}
	return m, m.adoptTransformer()
}

// adoptTransformer makes a network of the transformer. Its outputs are the hidden states, so that the loss need not hold all logits.
func (m *Model) adoptTransformer() (err error) {
	t := m.transformer
	network := model.Network{
		Params:  t.Params(),
		Forward: func(p model.Pass) nn.Value { return t.Hidden(p.Tape, p.Tokens, p.Rows) },
		Task: model.Task{Loss: func(p model.Pass, hidden nn.Value) (sum nn.Value, count float64) {
			for _, label := range p.Labels {
				if label != transformer.Ignore {
					count++
				}
			}
			return t.Loss(p.Tape, hidden, p.Labels), count
		}},
	}
	if m.Keys.LoRA > 0 {
		network.Params = t.Adapters()
	}
	m.Network, err = models.New(network, models.Problem{Blueprint: m.Blueprint})
	return err
}

// merge adds LoRA's adapters into the weights.
func (m *Model) merge() error {
	if m.Keys.LoRA == 0 {
		return nil
	}
	engine, err := tensor.NewEngine(runtime.GOMAXPROCS(0))
	if err != nil {
		return err
	}
	defer engine.Close()
	m.Keys.LoRA = 0
	return cmp.Or(m.transformer.Merge(engine), m.adoptTransformer())
}

// baseWeights are the model's weights without any adapters.
func (m *Model) baseWeights() map[string]tensor.Tensor {
	if m.transformer == nil {
		return m.Network.Weights
	}
	weights := map[string]tensor.Tensor{}
	for _, param := range m.transformer.Params() {
		weights[param.Name] = param.Tensor
	}
	return weights
}

// Parameters counts the numbers in the weights, without any adapters.
func (m *Model) Parameters() (count int64) {
	for _, weight := range m.baseWeights() {
		count += int64(weight.Len())
	}
	return count
}

// withEngine lends use an engine with all the cores, for a model whose weights no longer change.
// The engine keeps the weights that it has packed for later calls.
func (m *Model) withEngine(use func(*tensor.Engine) error) (err error) {
	engine, ok := m.engines.Get().(*tensor.Engine)
	if !ok {
		if engine, err = tensor.NewEngine(runtime.GOMAXPROCS(0)); err != nil {
			return err
		}
		for _, param := range m.Network.Params {
			engine.Freeze(param.Tensor)
		}
	}
	defer m.engines.Put(engine)
	return use(engine)
}
