package main

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// model is one transformer block, which predicts each token from those before it.
type model struct {
	keys                     keys
	mask                     tensor.Tensor
	tokens, places           *nn.Embedding
	attentionNorm, mlpNorm   *nn.LayerNorm
	qkv, mix, up, down, head *nn.Linear
	layers                   *nn.Builder
}

func newModel(vocabulary int, keys keys, seed uint64) (*model, error) {
	mask, err := nn.CausalMask(keys.Context)
	b, width := nn.NewBuilder(seed), keys.Width
	m := &model{
		keys: keys, mask: mask, layers: b,
		tokens:        b.Embedding("tokens", vocabulary, width),
		places:        b.Embedding("places", keys.Context, width),
		attentionNorm: b.LayerNorm("attention_norm", width),
		qkv:           b.Linear("qkv", width, 3*width),
		mix:           b.Linear("mix", width, width),
		mlpNorm:       b.LayerNorm("mlp_norm", width),
		up:            b.Linear("up", width, 4*width),
		down:          b.Linear("down", 4*width, width),
		head:          b.Linear("head", width, vocabulary),
	}
	return m, errors.Join(err, b.Err())
}

// forward returns the logits [windows, context, vocabulary] of windows of tokens, laid end to end.
func (m *model) forward(t *nn.Tape, tokens []int32, source rand.Source) nn.Value {
	x := t.Reshape(m.tokens.Forward(t, tokens), -1, m.keys.Context, m.keys.Width)
	x = t.Add(x, m.places.Weight.On(t))
	x = t.Add(x, t.Dropout(m.attend(t, m.attentionNorm.Forward(t, x)), m.keys.Dropout, source))
	hidden := t.GELU(m.up.Forward(t, m.mlpNorm.Forward(t, x)))
	x = t.Add(x, t.Dropout(m.down.Forward(t, hidden), m.keys.Dropout, source))
	return m.head.Forward(t, x)
}

func (m *model) attend(t *nn.Tape, x nn.Value) nn.Value {
	context, width, heads := m.keys.Context, m.keys.Width, m.keys.Heads
	qkv := t.Transpose(t.Reshape(m.qkv.Forward(t, x), -1, context, 3*heads, width/heads), 1, 2)
	part := func(i int) nn.Value { return t.Slice(qkv, 1, i*heads, (i+1)*heads) } // [windows, heads, context, width/heads]
	query, key, value := part(0), part(1), part(2)
	scores := t.Scale(t.MatMul(query, t.Transpose(key, -2, -1)), 1/math.Sqrt(float64(width/heads)))
	attended := t.MatMul(t.MaskedSoftmax(scores, m.mask), value)
	return m.mix.Forward(t, t.Reshape(t.Transpose(attended, 1, 2), -1, context, width))
}
