package nn_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

type attentionCase struct {
	sequences, length, size int
	nn.AttentionConfig
}

// The lengths lie on both sides of the blocks of queries and of keys, and of a product's chain.
var attentionCases = []attentionCase{
	{1, 1, 2, nn.AttentionConfig{Heads: 1, KVHeads: 1, RopeTheta: 1e4}},
	{3, 5, 3, nn.AttentionConfig{Heads: 2, KVHeads: 2}},
	{2, 33, 16, nn.AttentionConfig{Heads: 6, KVHeads: 2, RopeTheta: 1e4}},
	{3, 64, 32, nn.AttentionConfig{Heads: 4, KVHeads: 4, RopeTheta: 1e4}},
	{1, 150, 10, nn.AttentionConfig{Heads: 2, KVHeads: 1, RopeTheta: 50}},
	{1, 291, 72, nn.AttentionConfig{Heads: 2, KVHeads: 2, RopeTheta: 5e5}},
}

func (c attentionCase) input() tensor.Tensor {
	return random(uint64(c.length), c.sequences, c.length, (c.Heads+2*c.KVHeads)*c.size)
}

func (c attentionCase) fused(t *nn.Tape, qkv nn.Value) nn.Value {
	return t.CausalAttention(qkv, c.AttentionConfig)
}

// composed is the same attention from the general operations.
func (c attentionCase) composed(t *nn.Tape, qkv nn.Value) nn.Value {
	part := func(first, heads int, turned bool) nn.Value { // [sequences, KVHeads, heads/KVHeads, length, size]
		x := t.Slice(qkv, 2, first*c.size, (first+heads)*c.size)
		if turned && c.RopeTheta != 0 {
			x = t.Rotary(x, heads, c.RopeTheta)
		}
		return t.Reshape(t.Transpose(t.Reshape(x, c.sequences, c.length, heads, c.size), 1, 2), c.sequences, c.KVHeads, -1, c.length, c.size)
	}
	q, k, v := part(0, c.Heads, true), part(c.Heads, c.KVHeads, true), part(c.Heads+c.KVHeads, c.KVHeads, false)
	scores := t.Scale(t.MatMul(q, t.Transpose(k, -2, -1)), 1/math.Sqrt(float64(c.size)))
	heads := t.Reshape(t.MatMul(t.MaskedSoftmax(scores, must(nn.CausalMask(c.length))), v), c.sequences, c.Heads, c.length, c.size)
	return t.Reshape(t.Transpose(heads, 1, 2), c.sequences, c.length, -1)
}

func resultsOf(t *testing.T, threads int, x tensor.Tensor, operation func(*nn.Tape, nn.Value) nn.Value) nn.Gradients {
	tape := nn.NewTape(newEngine(t, threads))
	return valueAndGradients(t, tape, operation(tape, tape.Param("x", x)), data(random(99, max(x.Len(), 1))))
}

func requireClose(t *testing.T, want, got nn.Gradients, tolerance float64) {
	t.Helper()
	require.Len(t, got, len(want))
	for name := range want {
		require.Equal(t, want[name].Dims(), got[name].Dims(), name)
		values := data(got[name])
		for i, v := range data(want[name]) {
			if !(math.Abs(float64(v-values[i])) <= tolerance*max(1, math.Abs(float64(v)))) {
				require.Failf(t, "not close", "entry %d of %s is %v, want %v", i, name, values[i], v)
			}
		}
	}
}

func requireSameResults(t *testing.T, want, got nn.Gradients) {
	t.Helper()
	require.Len(t, got, len(want))
	for name := range want {
		require.True(t, slices.Equal(want[name].Bytes(), got[name].Bytes()), name)
	}
}

func TestCausalAttentionMatchesItsCompositionOnAnyThreads(t *testing.T) {
	for _, c := range attentionCases {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			got := resultsOf(t, 1, c.input(), c.fused)
			requireClose(t, resultsOf(t, 1, c.input(), c.composed), got, 1e-5)
			requireSameResults(t, got, resultsOf(t, 3, c.input(), c.fused))
		})
	}
}

func TestACacheGivesTheBitsOfOnePass(t *testing.T) {
	tape, cache := nn.NewTape(newEngine(t, 2)), new(nn.KVCache)
	for _, c := range attentionCases {
		qkv := tape.Input(c.input())
		var parts []nn.Value
		for cache.Reset(); cache.Len() < c.length; {
			count := min([]int{1, 1, 40, 0, 7}[len(parts)%5], c.length-cache.Len())
			parts = append(parts, tape.CachedAttention(tape.Slice(qkv, 1, cache.Len(), cache.Len()+count), c.AttentionConfig, cache))
			require.NoError(t, tape.Err())
		}
		requireSameResults(t, nn.Gradients{"y": c.fused(tape, qkv).Tensor()}, nn.Gradients{"y": tape.Concat(1, parts...).Tensor()})
	}
}

func TestAttentionSurvivesHugeScoresAndPassesOnNaN(t *testing.T) {
	attend := func(qkv ...float32) nn.Gradients {
		return resultsOf(t, 1, must(tensor.FromSlice(qkv, 2, 3)), attentionCase{AttentionConfig: nn.AttentionConfig{Heads: 1}}.fused)
	}
	got := attend(1e15, -1e15, 3, 1e15, 1e15, 5)
	assert.Equal(t, []float32{3, 5}, data(got["y"]), "the first position has only itself, however low its score")
	assert.True(t, tensor.AllFinite(got["x"]))

	y := data(attend(1, 1, 3, 1, float32(math.NaN()), 5)["y"])
	assert.Equal(t, []bool{false, true}, []bool{math.IsNaN(float64(y[0])), math.IsNaN(float64(y[1]))})
}

func TestAttentionHoldsNoSquareOfItsLength(t *testing.T) {
	const length = 2048
	qkv := random(1, length, 3*4)
	allocated := allocatedBy(t, func(tape *nn.Tape) {
		require.NoError(t, tape.Backward(tape.Sum(tape.CausalAttention(tape.Param("x", qkv), nn.AttentionConfig{Heads: 1})), nn.Gradients{}))
	})
	assert.Less(t, allocated, length*length*4/8)
}

func TestAttentionTakesNoSequencesAndNoPositions(t *testing.T) {
	c := attentionCase{AttentionConfig: nn.AttentionConfig{Heads: 2, KVHeads: 1, RopeTheta: 100}}
	for _, dims := range [][]int{{0, 5, 8}, {3, 0, 8}} {
		assert.Equal(t, dims, resultsOf(t, 2, random(1, dims...), c.fused)["x"].Dims())
		assert.Equal(t, dims, resultsOf(t, 2, random(1, dims...), func(t *nn.Tape, x nn.Value) nn.Value { return t.Rotary(x, 2, 100) })["x"].Dims())
	}
}

func TestTheTransformersPartsNameWhatIsWrong(t *testing.T) {
	tape := nn.NewTape(newEngine(t, 1))
	x := func(dims ...int) nn.Value { return tape.Input(random(1, dims...)) }
	one, cache := nn.AttentionConfig{Heads: 1}, new(nn.KVCache)
	for want, run := range map[string]func(){
		`there are 0 heads`:                    func() { tape.CausalAttention(x(2, 6), nn.AttentionConfig{}) },
		`3 heads and 2 for keys`:               func() { tape.CausalAttention(x(2, 7), nn.AttentionConfig{Heads: 3, KVHeads: 2}) },
		`\[2 7\] is not .*\(1 \+ 2·1\)·size`:   func() { tape.CausalAttention(x(2, 7), one) },
		`\[2 0\] is not`:                       func() { tape.CausalAttention(x(2, 0), one) },
		`\[6\] is not`:                         func() { tape.CausalAttention(x(6), one) },
		`a head has 3 entries`:                 func() { tape.CausalAttention(x(2, 9), nn.AttentionConfig{Heads: 1, RopeTheta: 9}) },
		`Rotary: the rotary theta is NaN`:      func() { tape.Rotary(x(2, 4), 1, math.NaN()) },
		`\[2 4\] is not .* for 3 heads`:        func() { tape.Rotary(x(2, 4), 3, 9) },
		`the cache is nil`:                     func() { tape.CachedAttention(x(2, 6), one, nil) },
		`a cache has no gradient`:              func() { tape.CachedAttention(tape.Param("x", random(1, 2, 6)), one, cache) },
		`holds keys of .*size:2.* have.*ize:1`: func() { tape.CachedAttention(x(2, 6), one, cache); tape.CachedAttention(x(2, 3), one, cache) },
		`SwiGLU: .*\[2 3\] is not`:             func() { tape.SwiGLU(x(2, 3)) },
		`residual is .*\[4\], .* is .*\[2 4\]`: func() { tape.LinearAdd(x(2, 3), x(4, 3), x(4)) },
		`LinearAdd: .*\[2 3\] and .*\[4 2\]`:   func() { tape.LinearAdd(x(2, 3), x(4, 2), x(2, 4)) },
		`\[2 3\] and .*\[4 3\] .* 1 labels`:    func() { tape.LinearCrossEntropy(x(2, 3), x(4, 3), []int32{0}, -1) },
		`row 1 has label 4, .* are 0 to 3`:     func() { tape.LinearCrossEntropy(x(2, 3), x(4, 3), []int32{0, 4}, -1) },
	} {
		tape.Reset(newEngine(t, 1))
		run()
		assert.Regexp(t, want, tape.Err())
	}
}
