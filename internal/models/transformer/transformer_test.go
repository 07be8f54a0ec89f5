package transformer

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensor/portable"
)

var small = Config{Vocabulary: 19, Layers: 2, Width: 12, Heads: 4, KVHeads: 2, HeadSize: 4, Inner: 10, Positions: 120, RopeTheta: 100, NormEps: 1e-5}

func newEngine(t *testing.T) *tensor.Engine {
	engine, err := tensor.NewEngine(2)
	require.NoError(t, err)
	t.Cleanup(engine.Close)
	return engine
}

// newModel draws every weight wide, so that each has an effect.
func newModel(t *testing.T, c Config) *Model {
	m, err := Empty(c, 0)
	require.NoError(t, err)
	for _, p := range slices.Concat(m.Params(), m.Adapters()) {
		require.NoError(t, p.InitNormal(0.4, 1))
	}
	return m
}

func freeze(engine *tensor.Engine, m *Model) {
	for _, p := range m.Params() {
		engine.Freeze(p.Tensor)
	}
}

func text(length int) (tokens []int32) {
	for i := range length {
		tokens = append(tokens, int32((i*i+i/3)%small.Vocabulary))
	}
	return tokens
}

func lastLogits(t *testing.T, m *Model, tokens []int32) []float32 {
	tape := nn.NewTape(newEngine(t))
	logits := model.Floats(m.Logits(tape, m.Hidden(tape, tokens, 1)))
	require.NoError(t, tape.Err())
	return logits[len(logits)-small.Vocabulary:]
}

func TestTheGradientsMatchFiniteDifferences(t *testing.T) {
	untied, adapted := small, small
	untied.Untied, untied.Layers, adapted.LoRA, adapted.Layers = true, 1, 2, 1
	for _, c := range []Config{small, untied, adapted} {
		m, tokens := newModel(t, c), text(7)
		assert.NoError(t, nn.CheckGradients(func(tape *nn.Tape) nn.Value {
			return tape.Scale(m.Loss(tape, m.Hidden(tape, tokens[:6], 2), tokens[1:]), 0.1)
		}))
	}
}

func TestLlamasWeightsCoverOursExactlyOnce(t *testing.T) {
	for _, untied := range []bool{false, true} {
		c := small
		c.Untied = untied
		m, shapes := newModel(t, c), map[string][]int{}
		var theirs, ours int64
		for name, w := range m.LlamaWeights() {
			shapes[name], theirs = w.Dims(), theirs+int64(w.Len())
			clear(w.Bytes())
		}
		for _, p := range m.Params() {
			ours += int64(p.Tensor.Len())
			assert.Equal(t, make([]byte, 4*p.Tensor.Len()), p.Tensor.Bytes(), p.Name)
		}
		assert.Equal(t, c.LlamaShapes(), shapes)
		assert.Equal(t, []int64{ours, ours}, []int64{theirs, c.Parameters()})
	}
}

func TestLoRATrainsOnlyAdaptersAndMergesThem(t *testing.T) {
	c, tokens := small, text(9)
	c.LoRA = 3
	plain, err := New(small, 5)
	require.NoError(t, err)
	fresh, err := New(c, 5)
	require.NoError(t, err)
	assert.Equal(t, lastLogits(t, plain, tokens), lastLogits(t, fresh, tokens), "new adapters change nothing")

	m, tape, grads := newModel(t, c), nn.NewTape(newEngine(t)), nn.Gradients{}
	require.NoError(t, tape.Backward(m.Loss(tape, m.Hidden(tape, tokens, 1), tokens), grads))
	var names []string
	for _, p := range m.Adapters() {
		names = append(names, p.Name)
	}
	assert.ElementsMatch(t, names, slices.Collect(maps.Keys(grads)))

	before := lastLogits(t, m, tokens)
	require.NoError(t, m.Merge(newEngine(t)))
	assert.Empty(t, m.Adapters())
	assert.InDeltaSlice(t, before, lastLogits(t, m, tokens), 1e-4)
}

func TestTheDecoderGivesTheBitsOfAWholePass(t *testing.T) {
	m, tokens, engine := newModel(t, small), text(500), newEngine(t)
	freeze(engine, m)
	decoder, read := NewDecoder(m, engine), 0
	for _, step := range []struct{ count, seen int }{
		{promptChunk + 3, promptChunk + 3}, {1, 100}, {19, 119}, {1, 120},
		{1, 60}, {1, 61}, {70, 70}, {200, 120}, // The text outgrows the 120 positions.
	} {
		logits, err := decoder.Feed(tokens[read : read+step.count])
		require.NoError(t, err)
		read += step.count
		require.Equal(t, lastLogits(t, m, tokens[read-step.seen:read]), logits, "after %d tokens", read)
	}
	_, err := decoder.Feed(nil)
	require.ErrorContains(t, err, "no token")
	_, err = decoder.Feed([]int32{19})
	require.ErrorContains(t, err, "is 19")
}

func TestTheSamplerDrawsByTheChances(t *testing.T) {
	const draws = 20_000
	weights := []float64{1, 4, 0, 2, 2, 1, 8, 2}
	var logits []float32
	for _, weight := range weights {
		logits = append(logits, float32(math.Log(weight)))
	}
	for _, c := range []struct {
		sampler Sampler
		want    []float64
	}{
		{Sampler{}, []float64{0, 0, 0, 0, 0, 0, 1, 0}},
		{Sampler{Temperature: 1e-300}, []float64{0, 0, 0, 0, 0, 0, 1, 0}},
		{Sampler{Temperature: 1}, weights},
		{Sampler{Temperature: 1, TopK: math.MaxInt}, weights},
		{Sampler{Temperature: 1, TopK: 3}, []float64{0, 4, 0, 2, 0, 0, 8, 0}},
		{Sampler{Temperature: 0.5, TopK: 2}, []float64{0, 16, 0, 0, 0, 0, 64, 0}},
	} {
		c.sampler.Source = portable.NewSource(1)
		got, total := make([]float64, len(logits)), 0.0
		for range draws {
			got[c.sampler.Pick(logits)]++
		}
		for _, weight := range c.want {
			total += weight
		}
		for token, weight := range c.want {
			assert.InDelta(t, weight/total, got[token]/draws, min(weight, 0.01), "token %d of %+v", token, c.want)
		}
	}
}

func TestAConfigNamesItsFault(t *testing.T) {
	for want, change := range map[string]func(*Config){
		"model.layers must be from 1":       func(c *Config) { c.Layers = 0 },
		"must divide the 4 heads":           func(c *Config) { c.KVHeads = 3 },
		"model.head_size is 5, but":         func(c *Config) { c.HeadSize = 5 },
		"model.rope_theta":                  func(c *Config) { c.RopeTheta = math.NaN() },
		"model.norm_eps":                    func(c *Config) { c.NormEps = 1e-60 },
		"model.lora must be from 0 to 12":   func(c *Config) { c.LoRA = 13 },
		"weights, and the limit is 8589934": func(c *Config) { c.Layers, c.Width, c.Inner = maxLayers, maxWidth, maxInner },
		"limit of 262144 entries":           func(c *Config) { c.Heads, c.HeadSize = maxWidth, maxWidth },
	} {
		c := small
		change(&c)
		_, err := New(c, 0)
		assert.ErrorContains(t, err, want)
	}
}
