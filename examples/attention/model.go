package main

import (
	"math/rand/v2"

	"github.com/lockstep/lockstep/nn"
)

const ropeTheta = 10_000

// model is one transformer block, which predicts each token from those before it.
type model struct {
	keys                         keys
	tokens                       *nn.Embedding
	attentionNorm, mlpNorm, norm *nn.RMSNorm
	qkv, mix, gateUp, down       *nn.Linear
	head                         nn.Param
	layers                       *nn.Builder
}

func newModel(vocabulary int, keys keys, seed uint64) (*model, error) {
	b, width := nn.NewBuilder(seed), keys.Width
	m := &model{
		keys: keys, layers: b,
		tokens:        b.Embedding("tokens", vocabulary, width),
		attentionNorm: b.RMSNorm("attention_norm", width),
		qkv:           b.Linear("qkv", width, 3*width),
		mix:           b.Linear("mix", width, width),
		mlpNorm:       b.RMSNorm("mlp_norm", width),
		gateUp:        b.Linear("gate_up", width, 2*3*width),
		down:          b.Linear("down", 3*width, width),
		norm:          b.RMSNorm("norm", width),
		head:          b.Normal("head.weight", 0.02, vocabulary, width),
	}
	return m, b.Err()
}

// loss returns the sum of the losses of windows of tokens, laid end to end, given the token that follows each.
func (m *model) loss(t *nn.Tape, tokens, next []int32, source rand.Source) nn.Value {
	x := t.Reshape(m.tokens.Forward(t, tokens), -1, m.keys.Context, m.keys.Width)
	attended := t.CausalAttention(m.qkv.Forward(t, m.attentionNorm.Forward(t, x)), nn.AttentionConfig{Heads: m.keys.Heads, RopeTheta: ropeTheta})
	x = t.Add(x, t.Dropout(m.mix.Forward(t, attended), m.keys.Dropout, source))
	hidden := t.SwiGLU(m.gateUp.Forward(t, m.mlpNorm.Forward(t, x)))
	x = t.Add(x, t.Dropout(m.down.Forward(t, hidden), m.keys.Dropout, source))
	return t.LinearCrossEntropy(m.norm.Forward(t, x), m.head.On(t), next, -1)
}
