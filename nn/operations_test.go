package nn_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// An operation is a case of one or two parameters, of the shapes a and b.
type operation struct {
	name string
	a, b []int
	run  func(t *nn.Tape, a, b nn.Value) nn.Value
}

// operations returns every operation, on tensors with an axis of n.
func operations(n int) []operation {
	type (
		tape  = *nn.Tape
		value = nn.Value
	)
	positive := func(t tape, x value) value { return t.Add(t.Multiply(x, x), t.Constant(1)) }
	labels, targets := slices.Repeat([]int32{2, 0}, n)[:n], slices.Repeat([]float32{0, 1, 0.25}, n)
	ids, splits := slices.Repeat([]int32{3, 0, 3}, n), []int32{0, 0, 1, int32(3 * n)}
	mask := must(tensor.FromSlice([]bool{true, false, true, false, false, false}, 2, 3))
	var all []operation
	unary := func(name string, dims []int, f func(tape, value) value) {
		all = append(all, operation{name, dims, nil, func(t tape, a, _ value) value { return f(t, a) }})
	}
	for name, f := range map[string]func(tape, value) value{
		"GELU": (*nn.Tape).GELU, "Tanh": (*nn.Tape).Tanh, "Sigmoid": (*nn.Tape).Sigmoid, "Exp": (*nn.Tape).Exp, "Softmax": (*nn.Tape).Softmax,
		"Log":            func(t tape, x value) value { return t.Log(positive(t, x)) },
		"Sqrt":           func(t tape, x value) value { return t.Sqrt(positive(t, x)) },
		"Scale":          func(t tape, x value) value { return t.Scale(x, -1.5) },
		"MaskedSoftmax":  func(t tape, x value) value { return t.MaskedSoftmax(x, mask) },
		"Dropout":        func(t tape, x value) value { return t.Dropout(x, 0.4, detmath.NewSource(1)) },
		"Reshape":        func(t tape, x value) value { return t.Reshape(x, 3, -1) },
		"Transpose":      func(t tape, x value) value { return t.Transpose(x, 0, -1) },
		"Slice":          func(t tape, x value) value { return t.Slice(x, -1, 1, 3) },
		"Sum":            func(t tape, x value) value { return t.Sum(x, 0, -1) },
		"Mean":           func(t tape, x value) value { return t.Mean(x, 1) },
		"Mean of all":    func(t tape, x value) value { return t.Mean(x) },
		"bare LayerNorm": func(t tape, x value) value { return t.LayerNorm(x, value{}, value{}, 0.1) },
		"residual":       func(t tape, x value) value { h := t.Tanh(x); return t.Add(t.Add(h, t.GELU(h)), t.Add(x, x)) },
	} {
		unary(name, []int{n, 2, 3}, f)
	}
	for name, f := range map[string]func(tape, value) value{
		"WeightedSoftmaxCrossEntropy": func(t tape, x value) value {
			return t.WeightedSoftmaxCrossEntropy(x, labels, []float32{0.5, 1, 2})
		},
		"SquaredError":        func(t tape, x value) value { return t.SquaredError(x, targets) },
		"AbsoluteError":       func(t tape, x value) value { return t.AbsoluteError(x, targets) },
		"SigmoidCrossEntropy": func(t tape, x value) value { return t.SigmoidCrossEntropy(x, targets) },
	} {
		unary(name, []int{n, 3}, f)
	}
	for name, f := range map[string]func(tape, value) value{
		"Embedding":    func(t tape, x value) value { return t.Embedding(x, ids) },
		"EmbeddingBag": func(t tape, x value) value { return t.EmbeddingBag(x, ids, splits) },
		"two lookups": func(t tape, x value) value {
			return t.Concat(0, t.Embedding(x, []int32{1, 3}), t.EmbeddingBag(x, ids, splits))
		},
		"tied table": func(t tape, x value) value { return t.Linear(t.Embedding(x, ids), x, value{}) },
	} {
		unary(name, []int{5, 17}, f)
		unary("sparse "+name, []int{5, 17}, func(t tape, x value) value { return f(t, t.SparseParam("a", x.Tensor())) })
	}
	for _, dims := range [][2][]int{{{n, 3}, {n, 3}}, {{n, 2, 3}, {3}}, {{1, 3}, {n, 1}}, {{}, {n, 3}}, {{n, 1, 3}, {2, 1}}, {{3}, {1, 1, 3}}, {{0, 3}, {3}}} {
		for name, f := range map[string]func(tape, value, value) value{
			"Add": (*nn.Tape).Add, "Subtract": (*nn.Tape).Subtract, "Multiply": (*nn.Tape).Multiply,
			"Divide": func(t tape, a, b value) value { return t.Divide(a, positive(t, b)) },
		} {
			all = append(all, operation{fmt.Sprint(name, dims), dims[0], dims[1], f})
		}
	}
	for _, dims := range [][2][]int{{{n, 3}, {3, 2}}, {{n, 2, 3}, {3, 4}}, {{2, 3}, {n, 3, 4}}, {{n, 1, 2, 3}, {3, 3, 2}}, {{n, 2, 3}, {n, 3, 2}}, {{0, 2, 3}, {1, 3, 2}}} {
		all = append(all, operation{fmt.Sprint("MatMul", dims), dims[0], dims[1], (*nn.Tape).MatMul})
	}
	return append(all,
		operation{"LayerNorm", []int{n, 5}, []int{5}, func(t tape, a, b value) value { return t.LayerNorm(a, b, t.Tanh(b), 1e-5) }},
		operation{"Concat", []int{n, 2}, []int{n, 3}, func(t tape, a, b value) value { return t.Concat(-1, a, b, a) }},
	)
}

// loss weighs each entry of the result differently, so that no mistake cancels.
func (o operation) loss() func(*nn.Tape) nn.Value {
	a, b := random(1, o.a...), random(2, o.b...)
	return func(t *nn.Tape) nn.Value {
		y := o.run(t, t.Param("a", a), t.Param("b", b))
		return t.Scale(t.Sum(t.Multiply(y, t.Input(random(3, y.Tensor().Dims()...)))), 0.25)
	}
}

func TestEveryOperationPassesTheGradientCheck(t *testing.T) {
	for _, o := range operations(2) {
		assert.NoError(t, nn.CheckGradients(o.loss()), o.name)
	}
}

func TestEveryOperationGivesTheRecordedBitsOnAnyThreads(t *testing.T) {
	all := operations(3000) // enough to be split among threads
	slices.SortFunc(all, func(a, b operation) int { return slices.Compare([]byte(a.name), []byte(b.name)) })
	for _, threads := range []int{1, 3} {
		engine, hash := newEngine(t, threads), sha256.New()
		for _, o := range all {
			engine.Reset()
			tape, grads := nn.NewTape(engine), nn.Gradients{}
			loss := o.loss()(tape)
			require.NoError(t, tape.Backward(loss, grads), o.name)
			hash.Write(loss.Tensor().Bytes())
			for _, name := range slices.Sorted(maps.Keys(grads)) {
				hash.Write(grads[name].Bytes())
			}
		}
		assert.Equal(t, "4501f02e823c48edefc431a7f6c9e672", fmt.Sprintf("%x", hash.Sum(nil)[:16]), "%d threads", threads)
	}
}

func TestOperationsGiveKnownValues(t *testing.T) {
	tape := nn.NewTape(newEngine(t, 1))
	row := func(values ...float32) nn.Value { return tape.Input(must(tensor.FromSlice(values))) }
	square := tape.Reshape(row(1, 2, 3, 4), 2, 2)
	nan := float32(math.NaN())
	for i, c := range []struct {
		got  nn.Value
		want []float32
	}{
		{tape.Subtract(square, row(1, 3)), []float32{0, -1, 2, 1}},
		{tape.Divide(square, row(1, 4)), []float32{1, 0.5, 3, 1}},
		{tape.MatMul(square, tape.Transpose(square, 0, 1)), []float32{5, 11, 11, 25}},
		{tape.Concat(1, square, tape.Slice(square, 1, 0, 1)), []float32{1, 2, 1, 3, 4, 3}},
		{tape.Mean(square, 0), []float32{2, 3}},
		{tape.LayerNorm(square, row(2, 2), row(1, 1), 0.75), []float32{0, 2, 0, 2}},
		{tape.EmbeddingBag(square, []int32{1, 0, 1}, []int32{0, 1, 1, 3}), []float32{3, 4, 0, 0, 2, 3}},
		{tape.Softmax(row(1e30, 1e30, -1e30)), []float32{0.5, 0.5, 0}},
		{tape.MaskedSoftmax(tape.Reshape(row(7, nan, 3, 3), 2, 2), must(nn.CausalMask(2))), []float32{1, 0, 0.5, 0.5}},
		{tape.MaskedSoftmax(row(1, 2), tensor.Scalar(false)), []float32{0, 0}},
		{tape.Sigmoid(row(-1e4, 0, 1e4)), []float32{0, 0.5, 1}},
		{tape.Tanh(row(-1e4, 1)), []float32{-1, 0.7615942}},
		{tape.SquaredError(row(1, 2), []float32{3, 1}), []float32{5}},
		{tape.AbsoluteError(row(1, 2), []float32{3, 1}), []float32{3}},
		{tape.SigmoidCrossEntropy(row(1e4, -1e4, 0), []float32{1, 0, 1}), []float32{math.Ln2}},
		{tape.SigmoidCrossEntropy(row(1e4), []float32{0}), []float32{1e4}},
		{tape.WeightedSoftmaxCrossEntropy(row(1, 1), []int32{1}, []float32{5, 3}), []float32{3 * math.Ln2}},
	} {
		require.NoError(t, tape.Err())
		assert.InDeltaSlice(t, c.want, data(c.got.Tensor()), 1e-6, "case %d", i)
	}
	for x := float32(-12); x < 12; x += 1.0 / 64 {
		want := float64(x) * math.Erfc(-float64(x)/math.Sqrt2) / 2
		assert.InDelta(t, want, tape.GELU(row(x)).Scalar(), 2e-7*math.Abs(float64(x)), "GELU(%v)", x)
	}
}

func TestDropoutDropsItsRateAndKeepsTheMean(t *testing.T) {
	tape := nn.NewTape(newEngine(t, 1))
	x := tape.Input(must(tensor.FromSlice(slices.Repeat([]float32{3}, 20001))))
	counts := map[float32]int{}
	for _, v := range data(tape.Dropout(x, 0.25, detmath.NewSource(1)).Tensor()) {
		counts[v]++
	}
	assert.InDelta(t, 5000, counts[0], 200)
	assert.Equal(t, 20001, counts[0]+counts[4])
	assert.Equal(t, x, tape.Dropout(x, 0, nil))
}

func TestOperationsNameWhatIsWrong(t *testing.T) {
	tape := nn.NewTape(newEngine(t, 1))
	x := func(dims ...int) nn.Value { return tape.Param(fmt.Sprint(dims), random(1, dims...)) }
	giving := func(grads ...tensor.Tensor) nn.Op {
		return nn.Op{
			Name:    "Mine",
			Forward: func(_ *tensor.Engine, in []tensor.Tensor) (tensor.Tensor, error) { return in[0], nil },
			Backward: func(*tensor.Engine, []tensor.Tensor, tensor.Tensor, tensor.Tensor) ([]tensor.Tensor, error) {
				return grads, nil
			},
		}
	}
	for want, run := range map[string]func() nn.Value{
		`Add: .*\[2 3\].*\[2\]`:        func() nn.Value { return tape.Add(x(2, 3), x(2)) },
		`MatMul: .*\[2 3\].*\[2 4\]`:   func() nn.Value { return tape.MatMul(x(2, 3), x(2, 4)) },
		`Reshape: .*\[2 3\]`:           func() nn.Value { return tape.Reshape(x(2, 3), 4) },
		`Transpose: .* no axis 2`:      func() nn.Value { return tape.Transpose(x(2, 3), 0, 2) },
		`Slice: `:                      func() nn.Value { return tape.Slice(x(2), 0, 1, 3) },
		`Sum: `:                        func() nn.Value { return tape.Sum(x(), 0) },
		`nothing to join`:              func() nn.Value { return tape.Concat(0) },
		`differ in more than axis 0`:   func() nn.Value { return tape.Concat(0, x(2, 3), x(2, 4)) },
		`the mask is float32`:          func() nn.Value { return tape.MaskedSoftmax(x(2), random(1, 2)) },
		`Softmax: .* no entries`:       func() nn.Value { return tape.Softmax(x(2, 0)) },
		`a bias of \[3\], not`:         func() nn.Value { return tape.LayerNorm(x(2, 3), x(2), x(3), 1e-5) },
		`the rate is 1`:                func() nn.Value { return tape.Dropout(x(2), 1, nil) },
		`ID 1 is 2, .* rows 0 to 1`:    func() nn.Value { return tape.Embedding(x(2, 3), []int32{0, 2}) },
		`splits do not rise`:           func() nn.Value { return tape.EmbeddingBag(x(2, 3), []int32{0}, []int32{0, 2, 1}) },
		`each of 1 targets`:            func() nn.Value { return tape.SquaredError(x(2), []float32{1}) },
		`target 0 is -1`:               func() nn.Value { return tape.SigmoidCrossEntropy(x(1), []float32{-1}) },
		`1 class weights`:              func() nn.Value { return tape.WeightedSoftmaxCrossEntropy(x(2), []int32{1}, []float32{1}) },
		`both Forward and Backward`:    func() nn.Value { return tape.Apply(nn.Op{}, x(1)) },
		`Mine: .* 0 gradients for 1`:   func() nn.Value { return tape.Apply(giving(), x(1)) },
		`its gradient is float32\[2\]`: func() nn.Value { return tape.Apply(giving(random(1, 2)), x(1)) },
	} {
		tape.Reset(newEngine(t, 1))
		assert.Regexp(t, want, tape.Backward(run(), nn.Gradients{}))
	}
}
