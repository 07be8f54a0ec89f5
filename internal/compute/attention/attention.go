// Package attention computes one head of causal attention, and its gradient, on one thread.
//
// It takes the queries a block at a time, each block against the keys up to its last query. The scores
// have a row for each key, so that vectors run across the queries and every sum goes from the first key to the last.
// A query's output therefore has the same bits in any block, and whether or not the keys come from a cache.
package attention

import (
	"math"

	"github.com/lockstep/lockstep/internal/compute/vector"
)

// The backward pass rounds its sums after each block of queries and each block of keys, so these decide its bits.
const blockQueries, blockKeys = 32, 128

// scoreLanes pads the rows of scores, as loops are slow on part of a vector.
const scoreLanes = 16

// A Head is one head of one sequence. Each matrix has a row for each position.
type Head struct {
	// The queries are those of the keys' last positions.
	Queries, Keys, Values Matrix
	Rotary                *Rotary
	// Cached keys and values are dense, and the keys are turned already.
	Cached bool
	// Forward keeps each query's largest score and the inverse of its sum of powers, for Backward.
	Largest, Shares []float32
}

func (h *Head) scale() float32 { return float32(1 / math.Sqrt(float64(h.Queries.Cols))) }

// keysAndValues returns them close together, where they stay in the cache for all the queries.
func (h *Head) keysAndValues(s *Scratch) (keys, values Matrix) {
	if h.Cached {
		return h.Keys, h.Values
	}
	return s.keys.turned(h.Keys, h.Rotary, 0), s.values.copyOf(h.Values)
}

// Forward sets out to softmax(Q·Kᵀ/√size)·V, in which no query sees a later key.
func (h *Head) Forward(out Matrix, s *Scratch) {
	keys, values := h.keysAndValues(s)
	past := keys.Rows - h.Queries.Rows
	for from := 0; from < h.Queries.Rows; from += blockQueries {
		to := min(from+blockQueries, h.Queries.Rows)
		queries := s.queries.turned(rowsOf(h.Queries, from, to), h.Rotary, past+from)
		scores := s.score(rowsOf(keys, 0, past+to), s.packedQueries.transpose(queries), past+from)
		for i := range s.largest {
			s.largest[i], s.sums[i] = float32(math.Inf(-1)), 0
		}
		vector.ColumnMaxima(s.largest[:], scores.Data, scores.RowStride)
		vector.ScorePowers(scores.Data, s.sums[:], s.largest[:], h.scale(), scores.RowStride)
		outs := s.outs.like(queries)
		s.multiply(outs, scores.Transposed(), rowsOf(values, 0, past+to), false)
		for i := from; i < to; i++ {
			h.Largest[i], h.Shares[i] = s.largest[i-from], 1/s.sums[i-from]
		}
		vector.ScaleRows(out.Data[from*out.RowStride:], outs.Data, h.Shares[from:], outs.Rows, outs.Cols, out.RowStride, outs.RowStride)
	}
}

// counting is the positions within a block of queries.
var counting = func() (positions [blockQueries]float32) {
	for i := range positions {
		positions[i] = float32(i)
	}
	return positions
}()

// score returns K·Qᵀ, masked. The first query has the position of key number own, which may be beyond these keys.
func (s *Scratch) score(keys Matrix, queries transposed, own int) Matrix {
	width := (queries.Cols + scoreLanes - 1) / scoreLanes * scoreLanes
	scores := s.scores.matrix(keys.Rows, queries.Cols, width)
	s.multiplyPacked(scores, keys, queries, false)
	if own < keys.Rows {
		vector.MaskScores(scores.Data[own*width:], counting[:], counting[:], width)
	}
	return scores
}

// Grads are the gradients by a head's matrices.
type Grads struct {
	Out Matrix
	// Means is one column: each row of Out, dotted with that of the output.
	Means Matrix

	Queries, Keys, Values Matrix
}

// Backward sets the gradients by the queries, keys and values of a head that is not cached. It works the scores out again.
func (h *Head) Backward(g *Grads, s *Scratch) {
	keys, values := h.keysAndValues(s)
	keyGrads, valueGrads := s.keyGrads.like(keys), s.valueGrads.like(values)
	clear(keyGrads.Data)
	clear(valueGrads.Data)
	for from := 0; from < keys.Rows; from += blockQueries {
		to := min(from+blockQueries, keys.Rows)
		queries, outGrads := s.queries.turned(rowsOf(h.Queries, from, to), h.Rotary, from), s.outGrads.copyOf(rowsOf(g.Out, from, to))
		packedQueries, packedOutGrads := s.packedQueries.transpose(queries), s.packedOutGrads.transpose(outGrads)
		queryGrads := s.queryGrads.like(queries)
		copy(s.largest[:], h.Largest[from:to])
		copy(s.sums[:], h.Shares[from:to])
		for i := range to - from {
			s.means[i] = g.Means.Data[(from+i)*g.Means.RowStride]
		}
		for first := 0; first < to; first += blockKeys {
			end := min(first+blockKeys, to)
			scores := s.score(rowsOf(keys, first, end), packedQueries, from-first)
			scoreGrads := s.scoreGrads.matrix(scores.Rows, scores.Cols, scores.RowStride)
			s.multiplyPacked(scoreGrads, rowsOf(values, first, end), packedOutGrads, false)
			vector.ScoreGrads(scores.Data, scoreGrads.Data, s.sums[:], s.means[:], s.largest[:], h.scale(), scores.RowStride)
			s.multiply(rowsOf(valueGrads, first, end), scores, outGrads, true)
			s.multiply(rowsOf(keyGrads, first, end), scoreGrads, queries, true)
			s.multiply(queryGrads, scoreGrads.Transposed(), rowsOf(keys, first, end), first > 0)
		}
		h.Rotary.TurnBack(rowsOf(g.Queries, from, to), queryGrads, from)
	}
	h.Rotary.TurnBack(g.Keys, keyGrads, 0)
	copyRows(g.Values, valueGrads)
}
