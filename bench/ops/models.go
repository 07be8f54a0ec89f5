package main

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// models build their layers, and return their loss on one fixed batch.
var models = map[string]func(b *nn.Builder) func(*nn.Tape) nn.Value{"autoencoder": autoencoder, "gpt": gpt}

// prepareStep returns a whole step of training with AdamW.
func prepareStep(engine *tensor.Engine, name string) func(*nn.Tape) error {
	b := nn.NewBuilder(0)
	loss := models[name](b)
	weights, sink := must(nn.Weights(b)), freshSink{nn.Gradients{}}
	optimizer, frozen := must(nn.NewAdamW(weights, nn.DefaultAdamW())), slices.Collect(maps.Values(weights))
	var step int64
	return func(t *nn.Tape) error {
		engine.Freeze(frozen...)
		err := t.Backward(loss(t), sink)
		engine.Thaw()
		if step++; err != nil {
			return err
		}
		return optimizer.Step(engine, step, sink.gradients, 1)
	}
}

func autoencoder(b *nn.Builder) func(*nn.Tape) nn.Value {
	const rows, pixels, code = 256, 784, 128
	encoder, decoder := b.Linear("encoder", pixels, code), b.Linear("decoder", code, pixels)
	images := draw(rows*pixels, rng.Float32)
	x := must(tensor.FromSlice(images, rows, pixels))
	return func(t *nn.Tape) nn.Value {
		return t.SquaredError(t.Sigmoid(decoder.Forward(t, t.Sigmoid(encoder.Forward(t, t.Input(x))))), images)
	}
}

const gptWindows, gptContext, gptWidth, gptHeads = 12, 64, 128, 4

func gpt(b *nn.Builder) func(*nn.Tape) nn.Value {
	const layers, vocabulary = 4, 256
	tokens, positions := b.Normal("tokens", 1, vocabulary, gptWidth), b.Normal("positions", 1, gptContext, gptWidth)
	var blocks []func(*nn.Tape, nn.Value) nn.Value
	for i := range layers {
		blocks = append(blocks, gptBlock(b, fmt.Sprint(i, ".")))
	}
	norm, head := b.LayerNorm("norm", gptWidth), b.Linear("head", gptWidth, vocabulary)
	ids, labels := indices(gptWindows*gptContext, vocabulary), indices(gptWindows*gptContext, vocabulary)
	return func(t *nn.Tape) nn.Value {
		x := t.Add(t.Reshape(t.Embedding(tokens.On(t), ids), gptWindows, gptContext, gptWidth), positions.On(t))
		for _, block := range blocks {
			x = block(t, x)
		}
		return t.SoftmaxCrossEntropy(head.Forward(t, norm.Forward(t, x)), labels)
	}
}

func gptBlock(b *nn.Builder, name string) func(*nn.Tape, nn.Value) nn.Value {
	norm1, qkv, out := b.LayerNorm(name+"norm1", gptWidth), b.Linear(name+"qkv", gptWidth, 3*gptWidth), b.Linear(name+"out", gptWidth, gptWidth)
	norm2, up, down := b.LayerNorm(name+"norm2", gptWidth), b.Linear(name+"up", gptWidth, 4*gptWidth), b.Linear(name+"down", 4*gptWidth, gptWidth)
	causal := must(nn.CausalMask(gptContext))
	return func(t *nn.Tape, x nn.Value) nn.Value {
		packed := t.Reshape(qkv.Forward(t, norm1.Forward(t, x)), gptWindows, gptContext, 3*gptHeads, -1)
		heads := func(i int) nn.Value { return t.Transpose(t.Slice(packed, 2, i*gptHeads, (i+1)*gptHeads), 1, 2) }
		scores := t.Scale(t.MatMul(heads(0), t.Transpose(heads(1), 2, 3)), 1/math.Sqrt(gptWidth/gptHeads))
		mixed := t.Transpose(t.MatMul(t.MaskedSoftmax(scores, causal), heads(2)), 1, 2)
		x = t.Add(x, out.Forward(t, t.Reshape(mixed, gptWindows, gptContext, gptWidth)))
		return t.Add(x, down.Forward(t, t.GELU(up.Forward(t, norm2.Forward(t, x)))))
	}
}
