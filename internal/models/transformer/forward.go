package transformer

import "github.com/lockstep/lockstep/nn"

// Ignore is the label of a position that has no loss.
const Ignore = -1

// Hidden returns what the output layer reads, [rows, length, Width], for rows of one length that are laid end to end.
func (m *Model) Hidden(t *nn.Tape, tokens []int32, rows int) nn.Value {
	return m.hidden(t, tokens, rows, nil)
}

// Loss returns the sum of the positions' losses, in nats. A label is the token that follows its position, or [Ignore].
func (m *Model) Loss(t *nn.Tape, hidden nn.Value, labels []int32) nn.Value {
	return t.LinearCrossEntropy(hidden, m.on(t, m.output), labels, Ignore)
}

// Logits returns a number for each token of the vocabulary, for each position of hidden.
func (m *Model) Logits(t *nn.Tape, hidden nn.Value) nn.Value {
	return t.Linear(hidden, m.on(t, m.output), nn.Value{})
}

// hidden takes a cache for each block, or none.
func (m *Model) hidden(t *nn.Tape, tokens []int32, rows int, caches []nn.KVCache) nn.Value {
	t.ReuseMemory()
	c, none := &m.config, nn.Value{}
	heads := nn.AttentionConfig{Heads: c.Heads, KVHeads: c.KVHeads, RopeTheta: c.RopeTheta}
	x := t.Reshape(t.Embedding(m.on(t, m.embedding), tokens), rows, -1, c.Width)
	for i := range m.blocks {
		b := &m.blocks[i]
		y := m.project(t, &b.qkv, t.RMSNorm(x, m.on(t, b.attentionNorm), c.NormEps), none)
		if caches == nil {
			y = t.CausalAttention(y, heads)
		} else {
			y = t.CachedAttention(y, heads, &caches[i])
		}
		x = m.project(t, &b.mix, y, x)
		y = m.project(t, &b.gateUp, t.RMSNorm(x, m.on(t, b.mlpNorm), c.NormEps), none)
		x = m.project(t, &b.down, t.SwiGLU(y), x)
	}
	return t.RMSNorm(x, m.on(t, m.norm), c.NormEps)
}

// project adds a projection of x to the residual, which may be none.
func (m *Model) project(t *nn.Tape, p *projection, x, residual nn.Value) nn.Value {
	if m.config.LoRA > 0 {
		residual = t.LinearAdd(t.Linear(x, p.a.On(t), nn.Value{}), p.b.On(t), residual)
	}
	return t.LinearAdd(x, m.on(t, p.weight), residual)
}

// on puts a weight that is no adapter on the tape.
func (m *Model) on(t *nn.Tape, weight nn.Param) nn.Value {
	if m.config.LoRA > 0 {
		return t.Input(weight.Tensor)
	}
	return weight.On(t)
}
