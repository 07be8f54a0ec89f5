package nn

import (
	"cmp"
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/attention"
	"github.com/lockstep/lockstep/internal/compute/vector"
)

// AttentionConfig describes the heads of [Tape.CausalAttention].
type AttentionConfig struct {
	// Heads is the number of query heads.
	Heads int
	// KVHeads is the number of key heads, and of value heads. It divides Heads, and 0 means Heads.
	// Each serves Heads/KVHeads neighbouring query heads.
	KVHeads int
	// RopeTheta gives the queries and keys the positions of [Tape.Rotary], unless it is 0.
	RopeTheta float64
}

// CausalAttention returns softmax(Q·Kᵀ/√size)·V for each head, in which no position sees a later one.
//
// A row of qkv has the heads of the queries, then those of the keys, then those of the values, as one [Tape.Linear]
// gives them: its shape is […, length, (Heads + 2·KVHeads)·size]. The result is […, length, Heads·size].
// Memory grows with the length, and not with its square.
func (t *Tape) CausalAttention(qkv Value, config AttentionConfig) Value {
	if !t.begin("CausalAttention", qkv) {
		return Value{}
	}
	op := t.newAttention(qkv, config, 0)
	if t.err != nil {
		return Value{}
	}
	t.save(op.stats)
	return t.record(op.run(t), op)
}

// A causalAttention is a task of the engine's threads, whose items are the query heads of each sequence.
type causalAttention struct {
	heads, kvHeads, sequences int
	rotary                    *attention.Rotary
	cache                     *KVCache // may be nil
	scratch                   []attention.Scratch

	qkv, out array
	stats    array // for each item, two rows with a number for each query

	// Only in the backward pass:
	outGrad, means, qkvGrad array
	kvGrads                 array // what each query head adds to its keys and values, if several share those
}

// newAttention takes the number of positions before those of qkv.
func (t *Tape) newAttention(qkv Value, config AttentionConfig, past int) *causalAttention {
	x, heads, kvHeads := qkv.view(), config.Heads, cmp.Or(config.KVHeads, config.Heads)
	switch {
	case heads < 1 || kvHeads < 1 || heads%kvHeads != 0:
		t.fail(fmt.Errorf("there are %d heads and %d for keys and values, want at least 1, and the second to divide the first", heads, kvHeads))
	case x.Rank() < 2 || heads > x.Dim(-1) || x.Dim(-1)%(heads+2*kvHeads) != 0:
		t.fail(fmt.Errorf("input %s is not […, length, (%d + 2·%d)·size]", x, heads, kvHeads))
	}
	if t.err != nil {
		return nil
	}
	length, size := x.Dim(-2), x.Dim(-1)/(heads+2*kvHeads)
	op := keep(t, causalAttention{heads: heads, kvHeads: kvHeads, sequences: x.height() / max(length, 1), qkv: qkv.dense()})
	if config.RopeTheta != 0 {
		op.rotary = t.rotary(size, config.RopeTheta, past+length)
	}
	dims := x.Dims()
	dims[len(dims)-1] = heads * size
	op.out, op.stats = t.empty(dims...), t.empty(2*op.sequences*heads, length)
	return op
}

// run does every item, and returns the output.
func (op *causalAttention) run(t *Tape) array {
	op.scratch = byThread(t, &t.attention)
	t.runItems(op, op.sequences*op.heads)
	return op.out
}

// parts returns one query head of one sequence, with its keys and its values, from an array that is laid out as qkv.
func (op *causalAttention) parts(a array, sequence, head int) (queries, keys, values attention.Matrix) {
	all, kvHead := op.heads+2*op.kvHeads, op.kvHead(head)
	return a.head(sequence, head, all), a.head(sequence, op.heads+kvHead, all), a.head(sequence, op.heads+op.kvHeads+kvHead, all)
}

func (op *causalAttention) kvHead(head int) int { return head / (op.heads / op.kvHeads) }

// Do implements [pool.Task].
func (op *causalAttention) Do(thread, item int) {
	sequence, head := item/op.heads, item%op.heads
	h := attention.Head{Rotary: op.rotary, Largest: op.stats.rows(2*item, 2*item+1), Shares: op.stats.rows(2*item+1, 2*item+2)}
	h.Queries, h.Keys, h.Values = op.parts(op.qkv, sequence, head)
	if h.Cached = op.cache != nil; h.Cached {
		h.Keys, h.Values = op.cache.head(sequence*op.kvHeads + op.kvHead(head))
	}
	if !op.outGrad.Valid() {
		h.Forward(op.out.head(sequence, head, op.heads), &op.scratch[thread])
		return
	}
	grads := attention.Grads{Out: op.outGrad.head(sequence, head, op.heads), Means: op.means.head(sequence, head, op.heads)}
	if grads.Queries, grads.Keys, grads.Values = op.parts(op.qkvGrad, sequence, head); op.kvGrads.Valid() {
		grads.Keys, grads.Values = op.kvGrads.head(sequence, head, 2*op.heads), op.kvGrads.head(sequence, op.heads+head, 2*op.heads)
	}
	h.Backward(&grads, &op.scratch[thread])
}

func (op *causalAttention) backward(t *Tape, n *node, grad array) {
	length, size := grad.Dim(-2), grad.Dim(-1)/op.heads
	t.release(op.stats)
	op.outGrad, op.means, op.qkvGrad = t.dense(grad), t.empty(op.sequences, length, op.heads), t.emptyLike(op.qkv)
	if op.kvHeads < op.heads {
		op.kvGrads = t.empty(op.sequences, length, 2*op.heads*size)
	}
	inParallel(t, grad.height(), rowGrain(grad.Dim(-1)), *op, func(op *causalAttention, from, to int) {
		vector.RowDots(op.means.rows(from, to), op.outGrad.rows(from, to), op.out.rows(from, to), op.out.Dim(-1)/op.heads)
	})
	if op.run(t); op.kvGrads.Valid() {
		inParallel(t, grad.height(), rowGrain(op.kvGrads.Dim(-1)), *op, (*causalAttention).addUpGroups)
	}
	t.addGrad(n.inputs[0], op.qkvGrad)
}

// addUpGroups gives each key head and each value head the sum of its query heads' terms, from the first to the last.
func (op *causalAttention) addUpGroups(from, to int) {
	size, group := op.out.Dim(-1)/op.heads, op.heads/op.kvHeads
	for row := from; row < to; row++ {
		sums, terms := op.qkvGrad.rows(row, row+1)[op.heads*size:], op.kvGrads.rows(row, row+1)
		for ; len(sums) > 0; sums, terms = sums[size:], terms[group*size:] {
			vector.Add(sums[:size], terms, terms[size:])
			for i := 2; i < group; i++ {
				vector.Add(sums[:size], sums, terms[i*size:])
			}
		}
	}
}
