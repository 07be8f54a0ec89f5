package nn

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/attention"
	"github.com/lockstep/lockstep/internal/compute/kernel"
)

// A KVCache has the keys and values of the positions that one layer has seen, for [Tape.CachedAttention].
// The zero KVCache is empty.
type KVCache struct {
	shape        cacheShape
	length       int
	keys, values [][]float32 // by sequence and head: [length, size]
}

type cacheShape struct {
	sequences, heads, size int
	theta                  float64
}

// Len returns the number of positions.
func (c *KVCache) Len() int { return c.length }

// Reset empties the cache, and keeps its memory.
func (c *KVCache) Reset() { c.length = 0 }

// CachedAttention is [Tape.CausalAttention] for positions that follow those in the cache, and adds them to it.
// The result has the bits that these positions would have in one pass over them all. It is for generation,
// so qkv must need no gradient: see [Tape.NoGrad].
func (t *Tape) CachedAttention(qkv Value, config AttentionConfig, cache *KVCache) Value {
	switch {
	case !t.begin("CachedAttention", qkv):
		return Value{}
	case cache == nil:
		return t.fail(errors.New("the cache is nil"))
	case qkv.needsGrad():
		return t.fail(errors.New("a cache has no gradient; call NoGrad first, or train with CausalAttention"))
	}
	op := t.newAttention(qkv, config, cache.length)
	if t.err != nil || !t.check(cache.add(op, config.RopeTheta)) {
		return Value{}
	}
	op.cache = cache
	return t.record(op.run(t), op)
}

func (c *KVCache) add(op *causalAttention, theta float64) error {
	shape, past := cacheShape{op.sequences, op.kvHeads, op.out.Dim(-1) / op.heads, theta}, c.length
	switch {
	case op.qkv.Dim(-2) == 0:
		return nil
	case past == 0:
		c.shape, c.keys, c.values = shape, resize(c.keys, shape.sequences*shape.heads), resize(c.values, shape.sequences*shape.heads)
	case shape != c.shape:
		return fmt.Errorf("the cache holds keys of %+v, but these have %+v", c.shape, shape)
	}
	c.length += op.qkv.Dim(-2)
	for i := range c.keys {
		_, keys, values := op.parts(op.qkv, i/op.kvHeads, i%op.kvHeads*(op.heads/op.kvHeads))
		c.keys[i], c.values[i] = appendTurned(c.keys[i], past, keys, op.rotary), appendTurned(c.values[i], past, values, nil)
	}
	return nil
}

// appendTurned puts rows after the first past rows of a head.
func appendTurned(head []float32, past int, rows attention.Matrix, rotary *attention.Rotary) []float32 {
	head = append(head[:past*rows.Cols], make([]float32, rows.Rows*rows.Cols)...)
	rotary.Turn(kernel.Strided(head[past*rows.Cols:], rows.Rows, rows.Cols, rows.Cols), rows, past)
	return head
}

func (c *KVCache) head(i int) (keys, values attention.Matrix) {
	size := c.shape.size
	return kernel.Strided(c.keys[i], c.length, size, size), kernel.Strided(c.values[i], c.length, size, size)
}
