package main

import (
	"fmt"
	"log"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// operands are what any operation may need besides x.
type operands struct {
	other, weight, bias nn.Param
	targets             []float32
	labels              []int32
	causal              tensor.Tensor
}

type operation func(t *nn.Tape, x nn.Value) nn.Value

func (o *operands) operations() map[string]operation {
	withTargets := func(loss func(*nn.Tape, nn.Value, []float32) nn.Value) operation {
		return func(t *nn.Tape, x nn.Value) nn.Value { return loss(t, x, o.targets) }
	}
	return map[string]operation{
		"GELU": (*nn.Tape).GELU, "Sigmoid": (*nn.Tape).Sigmoid, "Tanh": (*nn.Tape).Tanh, "Softmax": (*nn.Tape).Softmax,
		"Exp": (*nn.Tape).Exp, "Log": (*nn.Tape).Log, "Sqrt": (*nn.Tape).Sqrt,
		"SiLU": (*nn.Tape).SiLU, "GELUTanh": (*nn.Tape).GELUTanh, "Softplus": (*nn.Tape).Softplus,
		"LogSigmoid": (*nn.Tape).LogSigmoid, "LogSoftmax": (*nn.Tape).LogSoftmax, "SwiGLU": (*nn.Tape).SwiGLU,

		"Multiply":  func(t *nn.Tape, x nn.Value) nn.Value { return t.Multiply(x, o.other.On(t)) },
		"Mean":      func(t *nn.Tape, x nn.Value) nn.Value { return t.Mean(x, -1) },
		"Dropout":   func(t *nn.Tape, x nn.Value) nn.Value { return t.Dropout(x, 0.1, rng) },
		"LayerNorm": func(t *nn.Tape, x nn.Value) nn.Value { return t.LayerNorm(x, o.weight.On(t), o.bias.On(t), 1e-5) },
		"RMSNorm":   func(t *nn.Tape, x nn.Value) nn.Value { return t.RMSNorm(x, o.weight.On(t), 1e-5) },
		"MaskedSoftmax": func(t *nn.Tape, x nn.Value) nn.Value {
			return t.MaskedSoftmax(t.Reshape(x, -1, o.causal.Dim(0), o.causal.Dim(0)), o.causal)
		},
		"CausalAttention": func(t *nn.Tape, x nn.Value) nn.Value {
			const length, heads = 256, 4
			return t.CausalAttention(t.Reshape(x, -1, length, o.causal.Dim(0)), nn.AttentionConfig{Heads: heads})
		},

		"SoftmaxCrossEntropy":     func(t *nn.Tape, x nn.Value) nn.Value { return t.SoftmaxCrossEntropy(x, o.labels) },
		"SoftmaxCrossEntropyEach": func(t *nn.Tape, x nn.Value) nn.Value { return t.SoftmaxCrossEntropyEach(x, o.labels, 0) },
		"SigmoidCrossEntropy":     withTargets((*nn.Tape).SigmoidCrossEntropy),
		"SigmoidCrossEntropyEach": withTargets((*nn.Tape).SigmoidCrossEntropyEach),
		"SquaredError":            withTargets((*nn.Tape).SquaredError),
		"SquaredErrorEach":        withTargets((*nn.Tape).SquaredErrorEach),
		"AbsoluteErrorEach":       withTargets((*nn.Tape).AbsoluteErrorEach),
	}
}

func prepareOperation(_ *tensor.Engine, name string) func(*nn.Tape) error {
	var op, shape, direction string
	must(fmt.Sscan(strings.ReplaceAll(name, "/", " "), &op, &shape, &direction))
	var dims []int
	for dim := range strings.SplitSeq(shape, "x") {
		dims = append(dims, must(strconv.Atoi(dim)))
	}
	build := onMatrix
	if len(dims) == 4 {
		build = onImages
	}
	run, mostResults := build(op, dims)
	if run == nil {
		log.Fatalf("ops: there is no operation %q", op)
	}
	if direction == "forward" {
		return func(t *nn.Tape) error {
			run(t)
			return t.Err()
		}
	}
	seed, sink := seedWith(draw(mostResults, rng.Float32)), freshSink{nn.Gradients{}}
	return func(t *nn.Tape) error { return t.Backward(t.Apply(seed, run(t)), sink) }
}

// onMatrix returns an operation with its input, or nil, and a bound on the entries of its result.
func onMatrix(op string, dims []int) (run func(*nn.Tape) nn.Value, mostResults int) {
	b, rows, width := nn.NewBuilder(0), dims[0], dims[len(dims)-1]
	x := b.Normal("x", 1, rows, width)
	if op == "Log" || op == "Sqrt" {
		x.Tensor = must(tensor.Abs(x.Tensor))
	}
	o := operands{b.Normal("other", 1, rows, width), b.Normal("weight", 1, width), b.Normal("bias", 1, width),
		draw(rows*width, rng.Float32), indices(rows, width), must(nn.CausalMask(width))}
	apply := o.operations()[op]
	if apply == nil {
		return nil, 0
	}
	return func(t *nn.Tape) nn.Value { return apply(t, x.On(t)) }, rows * width
}

// seedWith returns a stand-in for the rest of a model: it computes nothing, and hands back a gradient.
func seedWith(grad []float32) nn.Op {
	loss := tensor.Scalar[float32](0)
	return nn.Op{
		Forward: func(*tensor.Engine, []tensor.Tensor) (tensor.Tensor, error) { return loss, nil },
		Backward: func(_ *tensor.Engine, in []tensor.Tensor, _, _ tensor.Tensor) ([]tensor.Tensor, error) {
			shaped, err := must(tensor.FromSlice(grad[:in[0].Len()])).Reshape(in[0].Dims()...)
			return []tensor.Tensor{shaped}, err
		},
	}
}
