package bits_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/compat"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// A pass is one use of an operation, on inputs of rows by width.
type pass struct {
	*nn.Tape
	rows, width int
	spread      spread
}

// shapes have rows that are shorter and longer than a vector and than a block of a product. The last is divided among threads.
var shapes = [][2]int{{1, 1}, {3, 7}, {5, 16}, {2, 33}, {7, 100}, {3, 1031}, {150, 259}}

func (p pass) param(name string, dims ...int) nn.Value {
	return p.Param(name, random(p.spread, uint64(name[0]), dims...))
}

func (p pass) x() nn.Value    { return p.param("x", p.rows, p.width) }
func (p pass) cube() nn.Value { return p.param("x", p.rows, 2, p.width) }

// heads has an even size for each, and a position for each row.
func (p pass) heads(count int) nn.Value { return p.param("x", p.rows, count*(2+p.width%20*2)) }

func (p pass) positive() nn.Value {
	return p.Param("x", random(func(bits uint64) float32 { x := p.spread(bits); return max(x, -x) }, 1, p.rows, p.width))
}

func (p pass) table(sparse bool) nn.Value {
	return nn.Param{Name: "table", Tensor: random(p.spread, 2, 11, p.width), Sparse: sparse}.On(p.Tape)
}

func (p pass) ids() []int32       { return indices(3, 3*p.rows, 11) }
func (p pass) bags() []int32      { return []int32{0, 0, 1, int32(2 * p.rows), int32(3 * p.rows)} }
func (p pass) labels() []int32    { return indices(4, p.rows, p.width) }
func (p pass) targets() []float32 { return draw(usual, 5, p.rows*p.width) }

func fraction(bits uint64) float32 { return float32(bits%5) / 4 }

// someTargets has NaN for every seventh.
func (p pass) someTargets() []float32 {
	targets := draw(fraction, 10, p.rows*p.width)
	for i := 6; i < len(targets); i += 7 {
		targets[i] = float32(math.NaN())
	}
	return targets
}

// square is an operation as a user writes it.
var square = nn.Op{
	Name: "square",
	Forward: func(_ *tensor.Engine, in []tensor.Tensor) (tensor.Tensor, error) {
		return tensor.Multiply(in[0], in[0])
	},
	Backward: func(_ *tensor.Engine, in []tensor.Tensor, _, grad tensor.Tensor) ([]tensor.Tensor, error) {
		half, err := tensor.Multiply(in[0], grad)
		if err != nil {
			return nil, err
		}
		whole, err := tensor.Add(half, half)
		return []tensor.Tensor{whole}, err
	},
}

// operations are named after a method of Tape, and then after what is special to the case.
var operations = withArithmetic(map[string]func(p pass) nn.Value{
	"Input":       func(p pass) nn.Value { return p.Multiply(p.x(), p.Input(random(p.spread, 6, p.width))) },
	"Constant":    func(p pass) nn.Value { return p.Multiply(p.x(), p.Constant(0.1)) },
	"Param":       func(p pass) nn.Value { x := p.x(); return p.Add(p.Add(p.Tanh(x), x), p.Multiply(x, x)) },
	"SparseParam": func(p pass) nn.Value { t := p.table(true); return p.Linear(p.Embedding(t, p.ids()), t, nn.Value{}) },
	"Apply":       func(p pass) nn.Value { return p.Apply(square, p.x()) },

	"Linear":              func(p pass) nn.Value { return p.Linear(p.x(), p.param("w", 19, p.width), p.param("b", 19)) },
	"Linear without bias": func(p pass) nn.Value { return p.Linear(p.cube(), p.param("w", 1, p.width), nn.Value{}) },
	"LinearReLU":          func(p pass) nn.Value { return p.LinearReLU(p.x(), p.param("w", 19, p.width), p.param("b", 19)) },
	"MatMul":              func(p pass) nn.Value { return p.MatMul(p.x(), p.param("y", p.width, 5)) },
	"MatMul batched":      func(p pass) nn.Value { return p.MatMul(p.cube(), p.param("y", p.rows, p.width, 3)) },
	"MatMul broadcast":    func(p pass) nn.Value { return p.MatMul(p.cube(), p.param("y", 2, 1, p.width, 3)) },
	"MatMul transposed":   func(p pass) nn.Value { x := p.cube(); return p.MatMul(x, p.Transpose(x, 1, 2)) },

	"Scale":           func(p pass) nn.Value { return p.Scale(p.x(), -1.0/3) },
	"Exp":             func(p pass) nn.Value { return p.Exp(p.x()) },
	"Log":             func(p pass) nn.Value { return p.Log(p.positive()) },
	"Sqrt":            func(p pass) nn.Value { return p.Sqrt(p.positive()) },
	"Sum":             func(p pass) nn.Value { return p.Sum(p.x()) },
	"Sum of rows":     func(p pass) nn.Value { return p.Sum(p.x(), -1) },
	"Sum of columns":  func(p pass) nn.Value { return p.Sum(p.x(), 0) },
	"Sum of two axes": func(p pass) nn.Value { return p.Sum(p.cube(), 0, 2) },
	"Sum transposed":  func(p pass) nn.Value { return p.Sum(p.Transpose(p.x(), 0, 1)) },
	"Mean":            func(p pass) nn.Value { return p.Mean(p.x()) },
	"Mean of rows":    func(p pass) nn.Value { return p.Mean(p.x(), 1) },
	"Mean of columns": func(p pass) nn.Value { return p.Mean(p.cube(), 0) },

	"ReLU":    func(p pass) nn.Value { return p.ReLU(p.x()) },
	"GELU":    func(p pass) nn.Value { return p.GELU(p.x()) },
	"Tanh":    func(p pass) nn.Value { return p.Tanh(p.x()) },
	"Sigmoid": func(p pass) nn.Value { return p.Sigmoid(p.x()) },
	"Softmax": func(p pass) nn.Value { return p.Softmax(p.x()) },
	"MaskedSoftmax": func(p pass) nn.Value {
		return p.MaskedSoftmax(p.cube(), must(tensor.Cast(must(tensor.FromSlice(indices(7, 2*p.width, 3), 2, p.width)), tensor.Bool)))
	},
	"MaskedSoftmax causal": func(p pass) nn.Value {
		return p.MaskedSoftmax(p.param("x", 2, p.rows, p.rows), must(nn.CausalMask(p.rows)))
	},
	"LayerNorm":      func(p pass) nn.Value { return p.LayerNorm(p.x(), p.param("w", p.width), p.param("b", p.width), 1e-5) },
	"LayerNorm bare": func(p pass) nn.Value { return p.LayerNorm(p.cube(), nn.Value{}, nn.Value{}, 0.1) },
	"Dropout":        func(p pass) nn.Value { return p.Dropout(p.x(), 0.3, rand.NewPCG(8, 0)) },

	"Reshape":   func(p pass) nn.Value { return p.Reshape(p.cube(), p.width, -1) },
	"Transpose": func(p pass) nn.Value { return p.Transpose(p.cube(), 0, -1) },
	"Slice":     func(p pass) nn.Value { return p.Slice(p.x(), 1, p.width/3, p.width) },
	"Slice overlapping": func(p pass) nn.Value {
		x := p.cube()
		return p.Multiply(p.Slice(x, 1, 1, 2), p.Add(p.Slice(x, 1, 0, 2), p.Slice(x, 1, 1, 2)))
	},
	"Concat": func(p pass) nn.Value { x := p.x(); return p.Concat(-1, x, p.param("y", p.rows, 3), x) },

	"Embedding":           func(p pass) nn.Value { return p.Embedding(p.table(false), p.ids()) },
	"Embedding sparse":    func(p pass) nn.Value { return p.Embedding(p.table(true), p.ids()) },
	"EmbeddingBag":        func(p pass) nn.Value { return p.EmbeddingBag(p.table(false), p.ids(), p.bags()) },
	"EmbeddingBag sparse": func(p pass) nn.Value { return p.EmbeddingBag(p.table(true), p.ids(), p.bags()) },

	"SoftmaxCrossEntropy": func(p pass) nn.Value { return p.SoftmaxCrossEntropy(p.x(), p.labels()) },
	"WeightedSoftmaxCrossEntropy": func(p pass) nn.Value {
		return p.WeightedSoftmaxCrossEntropy(p.x(), p.labels(), draw(func(bits uint64) float32 { return float32(1+bits%7) / 3 }, 9, p.width))
	},
	"SigmoidCrossEntropy": func(p pass) nn.Value { return p.SigmoidCrossEntropy(p.x(), draw(fraction, 10, p.rows*p.width)) },
	"SquaredError":        func(p pass) nn.Value { return p.SquaredError(p.x(), p.targets()) },
	"AbsoluteError":       func(p pass) nn.Value { return p.AbsoluteError(p.x(), p.targets()) },

	"SiLU":         func(p pass) nn.Value { return p.SiLU(p.x()) },
	"GELUTanh":     func(p pass) nn.Value { return p.GELUTanh(p.x()) },
	"Softplus":     func(p pass) nn.Value { return p.Softplus(p.x()) },
	"LogSigmoid":   func(p pass) nn.Value { return p.LogSigmoid(p.x()) },
	"LogSoftmax":   func(p pass) nn.Value { return p.LogSoftmax(p.x()) },
	"RMSNorm":      func(p pass) nn.Value { return p.RMSNorm(p.x(), p.param("w", p.width), 1e-5) },
	"RMSNorm bare": func(p pass) nn.Value { return p.RMSNorm(p.cube(), nn.Value{}, 0.1) },

	"SoftmaxCrossEntropyEach": func(p pass) nn.Value { return p.SoftmaxCrossEntropyEach(p.x(), p.labels(), 2) },
	"SigmoidCrossEntropyEach": func(p pass) nn.Value { return p.SigmoidCrossEntropyEach(p.x(), p.someTargets()) },
	"SquaredErrorEach":        func(p pass) nn.Value { return p.SquaredErrorEach(p.x(), p.someTargets()) },
	"AbsoluteErrorEach":       func(p pass) nn.Value { return p.AbsoluteErrorEach(p.x(), p.someTargets()) },

	"SwiGLU":    func(p pass) nn.Value { return p.SwiGLU(p.param("x", p.rows, 2*p.width)) },
	"Rotary":    func(p pass) nn.Value { return p.Rotary(p.param("x", p.rows, 4*p.width), 2, 1e4) },
	"LinearAdd": func(p pass) nn.Value { return p.LinearAdd(p.x(), p.param("w", 9, p.width), p.param("r", p.rows, 9)) },
	"LinearCrossEntropy": func(p pass) nn.Value {
		return p.LinearCrossEntropy(p.param("x", p.rows, 5), p.param("w", p.width, 5), p.labels(), 2)
	},
	"CausalAttention": func(p pass) nn.Value { return p.CausalAttention(p.heads(3), nn.AttentionConfig{Heads: 1}) },
	"CausalAttention grouped": func(p pass) nn.Value {
		return p.CausalAttention(p.heads(5), nn.AttentionConfig{Heads: 3, KVHeads: 1, RopeTheta: 1e4})
	},
	"CachedAttention": func(p pass) nn.Value {
		qkv, config, cache := p.Input(p.heads(3).Tensor()), nn.AttentionConfig{Heads: 1, RopeTheta: 1e4}, new(nn.KVCache)
		p.CachedAttention(qkv, config, cache)
		return p.Add(p.CachedAttention(qkv, config, cache), p.param("b"))
	},

	"Conv2D":             func(p pass) nn.Value { return p.convolve(p.images(2), 5, nn.Square(3, 1, 1)) },
	"Conv2D by Winograd": func(p pass) nn.Value { return p.convolve(p.images(8), 9, nn.Square(3, 1, 1)) },
	"Conv2D strided":     func(p pass) nn.Value { return p.convolve(p.images(9), 3, nn.Square(4, 2, 2)) },
	"Conv2D pooled":      pass.pooledConvolution,
	"MaxPool2D":          func(p pass) nn.Value { return p.MaxPool2D(p.images(9), nn.Square(3, 2, 1)) },
	"AvgPool2D":          func(p pass) nn.Value { return p.AvgPool2D(p.images(9), nn.Square(3, 2, 1)) },
	"GlobalAvgPool2D":    func(p pass) nn.Value { return p.GlobalAvgPool2D(p.images(9)) },

	"BatchNorm":           func(p pass) nn.Value { return p.batchNorm().Forward(p.Tape, p.cube(), true) },
	"BatchNorm evaluated": func(p pass) nn.Value { return p.batchNorm().Forward(p.Tape, p.x(), false) },
	"BatchNorm with a residual": func(p pass) nn.Value {
		return p.batchNorm().ForwardReLU(p.Tape, p.x(), p.param("r", p.rows, p.width), true)
	},
})

// withArithmetic adds each way to broadcast, as each sums its gradient in another order.
func withArithmetic(all map[string]func(pass) nn.Value) map[string]func(pass) nn.Value {
	for name, op := range map[string]func(*nn.Tape, nn.Value, nn.Value) nn.Value{
		"Add": (*nn.Tape).Add, "Subtract": (*nn.Tape).Subtract, "Multiply": (*nn.Tape).Multiply, "Divide": (*nn.Tape).Divide,
	} {
		all[name] = func(p pass) nn.Value { return op(p.Tape, p.x(), p.param("y", p.rows, p.width)) }
		all[name+" a row"] = func(p pass) nn.Value { return op(p.Tape, p.x(), p.param("y", p.width)) }
		all[name+" a number"] = func(p pass) nn.Value { return op(p.Tape, p.param("y"), p.x()) }
		all[name+" a column and a row"] = func(p pass) nn.Value { return op(p.Tape, p.param("x", p.rows, 1), p.param("y", p.width)) }
	}
	return all
}

// record returns the checksums of an operation's results and gradients, over all the shapes.
func record(t *testing.T, engine *tensor.Engine, operation func(pass) nn.Value, s spread) string {
	t.Helper()
	results, gradients := map[string]tensor.Tensor{}, map[string]tensor.Tensor{}
	for _, shape := range shapes {
		engine.Reset()
		tape, sink := nn.NewTape(engine), nn.Gradients{}
		y := operation(pass{tape, shape[0], shape[1], s})
		require.NoError(t, tape.Err())
		results[fmt.Sprint(shape)] = y.Tensor().Clone()
		// Each entry has a weight of its own, so that no change cancels.
		require.NoError(t, tape.Backward(tape.Sum(tape.Multiply(y, tape.Input(random(usual, 11, y.Tensor().Dims()...)))), sink))
		require.NotEmpty(t, sink)
		for name, gradient := range sink {
			gradients[fmt.Sprint(shape, name)] = gradient.Clone()
		}
	}
	return fmt.Sprintf("forward %s backward %s", checksum(results), checksum(gradients))
}

func onAnyThreads(t *testing.T, test func(*testing.T, *tensor.Engine)) {
	t.Parallel()
	for _, threads := range []int{1, 3} {
		t.Run(fmt.Sprint(threads, " threads"), func(t *testing.T) {
			engine := must(tensor.NewEngine(threads))
			defer engine.Close()
			test(t, engine)
		})
	}
}

func TestOperationsKeepTheirBits(t *testing.T) {
	onAnyThreads(t, func(t *testing.T, engine *tensor.Engine) {
		var lines []string
		for name, operation := range operations {
			for label, s := range map[string]spread{"usual": usual, "wide": wide, "extreme": extreme} {
				lines = append(lines, fmt.Sprintf("%s, %s inputs: %s", name, label, record(t, engine, operation, s)))
			}
		}
		compat.Pin(t, "bits-operations.txt", lines)
	})
}

// Only so many logits are taken in chunks, after each of which the weight's gradient is rounded.
func TestALossInChunksKeepsItsBits(t *testing.T) {
	t.Parallel()
	const rows, classes = 9, 1 << 20
	engine, results := must(tensor.NewEngine(2)), nn.Gradients{}
	defer engine.Close()
	p := pass{nn.NewTape(engine), rows, classes, usual}
	loss := p.LinearCrossEntropy(p.Input(random(usual, 1, rows, 1)), p.param("w", classes, 1), p.labels(), -1)
	require.NoError(t, p.Backward(loss, results))
	compat.Pin(t, "bits-chunks.txt", []string{fmt.Sprint("loss ", loss.Scalar(), " backward ", checksum(results))})
}

func TestEveryOperationHasACase(t *testing.T) {
	var covered []string
	for name := range operations {
		covered = append(covered, strings.Fields(name)[0])
	}
	for method := range reflect.TypeFor[*nn.Tape]().Methods() {
		if slices.Contains(slices.Collect(method.Type.Outs()), reflect.TypeFor[nn.Value]()) {
			assert.Truef(t, slices.Contains(covered, method.Name), "add a case for Tape.%s to operations", method.Name)
		}
	}
}
