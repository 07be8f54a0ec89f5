package transformer

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
)

// BenchmarkGeneration times greedy generation on two threads, for the reference language job's shape and for SmolLM2-135M's.
func BenchmarkGeneration(b *testing.B) {
	for name, c := range map[string]Config{
		"reference": {Vocabulary: 256, Layers: 4, Width: 128, Heads: 4, KVHeads: 4, HeadSize: 32, Inner: 352, Positions: 64},
		"135M":      {Vocabulary: 49152, Layers: 30, Width: 576, Heads: 9, KVHeads: 3, HeadSize: 64, Inner: 1536, Positions: 8192},
	} {
		b.Run(name, func(b *testing.B) {
			c.RopeTheta, c.NormEps = 1e4, 1e-5
			m, err := New(c, 0)
			require.NoError(b, err)
			engine, err := tensor.NewEngine(2)
			require.NoError(b, err)
			defer engine.Close()
			freeze(engine, m)
			decoder, sampler, last := NewDecoder(m, engine), Sampler{}, []int32{0}
			for b.Loop() {
				logits, err := decoder.Feed(last)
				require.NoError(b, err)
				last[0] = sampler.Pick(logits)
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "tokens/s")
		})
	}
}
