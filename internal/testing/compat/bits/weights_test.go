package bits_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/compat"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// A stack has every kind of layer.
type stack struct {
	words, bags    *nn.Embedding
	norm           *nn.LayerNorm
	hidden, output *nn.Linear
}

func newStack() stack {
	s := stack{
		words: must(nn.NewEmbedding("words", 50, 37, 1)), bags: must(nn.NewEmbedding("bags", 9, 37, 1)),
		norm:   must(nn.NewLayerNorm("norm", 37)),
		hidden: must(nn.NewLinear("hidden", 37, 1100, 1)), output: must(nn.NewLinear("output", 1100, 3, 2)),
	}
	s.bags.Weight.Sparse = false
	return s
}

func (s stack) weights() map[string]tensor.Tensor {
	return must(nn.Weights(s.words, s.bags, s.norm, s.hidden, s.output))
}

func (s stack) loss(t *nn.Tape, seed uint64) nn.Value {
	x := t.Add(s.words.Forward(t, indices(seed, 4, 50)), s.bags.Bag(t, indices(seed, 7, 9), []int32{0, 2, 2, 3, 7}))
	return t.SoftmaxCrossEntropy(s.output.Forward(t, s.hidden.ForwardReLU(t, s.norm.Forward(t, x))), indices(seed, 4, 3))
}

var optimizers = map[string]func(map[string]tensor.Tensor) (*nn.Optimizer, error){
	"AdamW": func(w map[string]tensor.Tensor) (*nn.Optimizer, error) { return nn.NewAdamW(w, nn.DefaultAdamW()) },
	"AdamW without decay": func(w map[string]tensor.Tensor) (*nn.Optimizer, error) {
		return nn.NewAdamW(w, nn.AdamWConfig{LR: 0.01, Beta1: 0.5, Beta2: 0.95, Eps: 1e-6})
	},
	"SGD": func(w map[string]tensor.Tensor) (*nn.Optimizer, error) { return nn.NewSGD(w, nn.SGDConfig{LR: 0.1}) },
	"SGD with momentum": func(w map[string]tensor.Tensor) (*nn.Optimizer, error) {
		return nn.NewSGD(w, nn.SGDConfig{LR: 0.1, Momentum: 0.9, WeightDecay: 0.01})
	},
}

func TestLayersAndOptimizersKeepTheirBits(t *testing.T) {
	onAnyThreads(t, func(t *testing.T, engine *tensor.Engine) {
		var lines []string
		for name, weight := range newStack().weights() {
			lines = append(lines, fmt.Sprintf("new %s: %s", name, checksum(map[string]tensor.Tensor{name: weight})))
		}
		for name, newOptimizer := range optimizers {
			model := newStack()
			optimizer := must(newOptimizer(model.weights()))
			for step := int64(1); step <= 3; step++ {
				engine.Reset()
				tape, gradients := nn.NewTape(engine), nn.Gradients{}
				require.NoError(t, tape.Backward(model.loss(tape, uint64(step)), gradients))
				if step == 3 {
					optimizer.SetLR(0.003)
				}
				norm := must(optimizer.GradientNorm(engine, gradients, 1.0/3))
				require.NoError(t, optimizer.Step(engine, step, gradients, 1.0/3))
				lines = append(lines, fmt.Sprintf("%s, step %d: norm %v state %s", name, step, norm, checksum(optimizer.State())))
			}
		}
		compat.Pin(t, "bits-weights.txt", lines)
	})
}
