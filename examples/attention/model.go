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
	layers                   []nn.Layer
}

func newModel(vocabulary int, keys keys, seed uint64) (*model, error) {
	m, width := &model{keys: keys}, keys.Width
	var errs [10]error
	m.mask, errs[0] = nn.CausalMask(keys.Context)
	m.tokens, errs[1] = nn.NewEmbedding("tokens", vocabulary, width, seed)
	m.places, errs[2] = nn.NewEmbedding("places", keys.Context, width, seed)
	m.attentionNorm, errs[3] = nn.NewLayerNorm("attention_norm", width)
	m.qkv, errs[4] = nn.NewLinear("qkv", width, 3*width, seed)
	m.mix, errs[5] = nn.NewLinear("mix", width, width, seed)
	m.mlpNorm, errs[6] = nn.NewLayerNorm("mlp_norm", width)
	m.up, errs[7] = nn.NewLinear("up", width, 4*width, seed)
	m.down, errs[8] = nn.NewLinear("down", 4*width, width, seed)
	m.head, errs[9] = nn.NewLinear("head", width, vocabulary, seed)
	m.layers = []nn.Layer{m.tokens, m.places, m.attentionNorm, m.qkv, m.mix, m.mlpNorm, m.up, m.down, m.head}
	return m, errors.Join(errs[:]...)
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
