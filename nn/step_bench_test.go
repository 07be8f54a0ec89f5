package nn_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

const (
	referenceRows = 64
	// Two for each weight going forward, two for its gradient, and two for the input's after the first layer.
	referenceRowFlops = 4*784*512 + 6*512*512 + 6*512*10
)

// A partial is a Sink that keeps its memory, and is overwritten unless add is set.
type partial struct {
	nn.Gradients
	add bool
}

func (p *partial) Accumulator(name string, dtype tensor.DType, dims ...int) (tensor.Tensor, bool, error) {
	acc, _, err := p.Gradients.Accumulator(name, dtype, dims...)
	return acc, p.add, err
}

// A referenceWorker computes its replicas of the reference job as a worker does.
type referenceWorker struct {
	b        *testing.B
	engine   *tensor.Engine
	tape     nn.Tape
	layers   [3]*nn.Linear
	partials [3]partial // one for each level of the tree that is open at once
	rng      *rand.Rand
	batches  []tensor.Tensor
	labels   [referenceRows]int32
}

func (w *referenceWorker) subtree(replicas, level int) {
	into := &w.partials[level]
	if replicas == 2 {
		w.replica(into, false)
		w.replica(into, true)
		return
	}
	w.subtree(replicas/2, level)
	w.subtree(replicas/2, level+1)
	for name, sum := range into.Gradients {
		require.NoError(w.b, tensor.AddInto(sum, sum, w.partials[level+1].Gradients[name]))
	}
}

func (w *referenceWorker) replica(into *partial, add bool) {
	t := &w.tape
	w.engine.Reset()
	t.Reset(w.engine)
	batch := w.rng.IntN(len(w.batches))
	for row := range w.labels {
		w.labels[row] = int32((batch + row) % 10)
	}
	x := t.Input(w.batches[batch])
	logits := w.layers[2].Forward(t, w.layers[1].ForwardReLU(t, w.layers[0].ForwardReLU(t, x)))
	into.add = add
	require.NoError(w.b, t.Backward(t.SoftmaxCrossEntropy(logits, w.labels[:]), into))
}

func newReferenceWorker(b *testing.B, threads int) *referenceWorker {
	engine, err := tensor.NewEngine(threads)
	require.NoError(b, err)
	b.Cleanup(engine.Close)
	w := &referenceWorker{b: b, engine: engine, rng: rand.New(rand.NewPCG(1, 1))}
	widths := []int{784, 512, 512, 10}
	for i := range w.layers {
		w.layers[i], err = nn.NewLinear(fmt.Sprint(2*i), widths[i], widths[i+1], 0)
		require.NoError(b, err)
		w.partials[i].Gradients = nn.Gradients{}
	}
	for range 8 {
		pixels := make([]float32, referenceRows*widths[0])
		for i := range pixels {
			pixels[i] = max(0, 2*w.rng.Float32()-1) // half are blank
		}
		batch, err := tensor.FromSlice(pixels, referenceRows, widths[0])
		require.NoError(b, err)
		w.batches = append(w.batches, batch)
	}
	return w
}

// BenchmarkReferenceStep times one worker's share of a step of the reference job, without the exchange.
func BenchmarkReferenceStep(b *testing.B) {
	for _, c := range []struct{ replicas, threads int }{{4, 1}, {8, 1}, {4, 2}, {8, 2}} {
		b.Run(fmt.Sprintf("replicas=%d/threads=%d", c.replicas, c.threads), func(b *testing.B) {
			w := newReferenceWorker(b, c.threads)
			weights, err := nn.Weights(w.layers[0], w.layers[1], w.layers[2])
			require.NoError(b, err)
			config := nn.DefaultAdamW()
			config.LR = 1e-6 // so that the share of active units stays as it starts
			optimizer, err := nn.NewAdamW(weights, config)
			require.NoError(b, err)
			state := slices.Collect(maps.Values(optimizer.State()))
			for step := int64(1); b.Loop(); step++ {
				w.engine.Freeze(state...)
				w.subtree(c.replicas, 0)
				for _, sum := range w.partials[0].Gradients {
					require.True(b, tensor.AllFinite(sum))
				}
				w.engine.Thaw()
				require.NoError(b, optimizer.Step(w.engine, step, w.partials[0].Gradients, 1/float64(c.replicas*referenceRows)))
			}
			b.ReportMetric(float64(b.N*c.replicas*referenceRows*referenceRowFlops)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
		})
	}
}
