package nn_test

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func data(x tensor.Tensor) []float32 { return must(tensor.Data[float32](x)) }

func random(seed uint64, dims ...int) tensor.Tensor {
	x, source := must(tensor.Zeros(tensor.Float32, dims...)), detmath.NewSource(seed)
	for i := range data(x) {
		data(x)[i] = float32(source.Normal())
	}
	return x
}

func newEngine(t *testing.T, threads int) *tensor.Engine {
	e := must(tensor.NewEngine(threads))
	t.Cleanup(e.Close)
	return e
}

// model uses its middle layer twice.
type model struct {
	first, shared, last *nn.Linear
	fused               bool
}

func newModel(in, width int) model {
	return model{must(nn.NewLinear("a", in, width, 1)), must(nn.NewLinear("b", width, width, 1)), must(nn.NewLinear("c", width, 3, 1)), true}
}

var someLabels = slices.Repeat([]int32{0, 2, 1, 1}, 100)

func (m model) loss(t *nn.Tape, x tensor.Tensor) nn.Value {
	h := t.Input(x)
	for _, layer := range []*nn.Linear{m.first, m.shared, m.shared} {
		if m.fused {
			h = layer.ForwardReLU(t, h)
		} else {
			h = t.ReLU(layer.Forward(t, h))
		}
	}
	return t.SoftmaxCrossEntropy(m.last.Forward(t, h), someLabels[:x.Len()/x.Dim(-1)])
}

func (m model) gradients(t *testing.T, threads int, batches ...tensor.Tensor) nn.Gradients {
	grads := nn.Gradients{}
	for _, x := range batches {
		tape := nn.NewTape(newEngine(t, threads))
		require.NoError(t, tape.Backward(m.loss(tape, x), grads))
	}
	return grads
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	m := newModel(4, 6)
	for _, x := range []tensor.Tensor{random(1, 3, 4), random(2, 2, 2, 4), random(3, 4), must(random(4, 4, 3).Transpose())} {
		for _, m.fused = range []bool{true, false} {
			assert.NoError(t, nn.CheckGradients(func(t *nn.Tape) nn.Value { return m.loss(t, x) }), "%v", x)
		}
	}
	square := random(5, 3, 3)
	assert.NoError(t, nn.CheckGradients(func(t *nn.Tape) nn.Value {
		w := t.Param("w", square)
		t.ReLU(w) // not on the way to the loss
		return t.ReLU(t.SoftmaxCrossEntropy(t.Linear(w, t.Linear(t.ReLU(w), w, nn.Value{}), nn.Value{}), someLabels[:3]))
	}))
}

func TestCheckGradientsFindsAMissingTerm(t *testing.T) {
	w := random(1, 3, 3)
	before := w.Clone()
	assert.ErrorContains(t, nn.CheckGradients(func(t *nn.Tape) nn.Value {
		return t.SoftmaxCrossEntropy(t.Linear(t.Input(w), t.Param("w", w), nn.Value{}), someLabels[:3])
	}), `of "w" has gradient`)
	assert.Equal(t, before.Bytes(), w.Bytes())
}

func TestAccumulatingGivesTheBitsOfAddingFinishedGradients(t *testing.T) {
	m, a, b := newModel(30, 270), random(1, 300, 30), random(2, 7, 30)
	together, first := m.gradients(t, 3, a, b), m.gradients(t, 1, a)
	m.fused = false
	second := m.gradients(t, 2, b)
	require.Len(t, together, 6)
	for name, sum := range first {
		require.NoError(t, tensor.AddInto(sum, sum, second[name]))
		assert.True(t, slices.Equal(sum.Bytes(), together[name].Bytes()), name)
	}
}

func TestNoRowsGiveZeroGradients(t *testing.T) {
	grads := newModel(4, 6).gradients(t, 1, random(1, 0, 4))
	assert.Equal(t, make([]float32, 24), data(grads["a.weight"]))
}

func TestCrossEntropySurvivesExtremeLogitsAndPassesNaNOn(t *testing.T) {
	tape, grads := nn.NewTape(newEngine(t, 1)), nn.Gradients{}
	logits := must(tensor.FromSlice([]float32{1000, -1000, float32(math.Inf(-1))}))
	loss := tape.SoftmaxCrossEntropy(tape.Param("z", logits), []int32{1})
	require.NoError(t, tape.Backward(loss, grads))
	assert.InDelta(t, 2000, loss.Scalar(), 0)
	assert.Equal(t, []float32{1, -1, 0}, data(grads["z"]))
	data(logits)[2] = float32(math.NaN())
	assert.True(t, math.IsNaN(tape.SoftmaxCrossEntropy(tape.Input(logits), []int32{1}).Scalar()))
	assert.NoError(t, tape.Err())
}

func TestAWarmStepAllocatesNothing(t *testing.T) {
	m, x, e := newModel(30, 200), random(1, 100, 30), newEngine(t, 2)
	optimizer := must(nn.NewAdamW(must(nn.Weights(m.first, m.shared, m.last)), nn.DefaultAdamW()))
	tape, grads := nn.NewTape(e), nn.Gradients{}
	step := func() {
		e.Reset()
		tape.Reset(e)
		must(0, tape.Backward(m.loss(tape, x), grads))
		must(0, optimizer.Step(e, 1, grads, 0.01))
	}
	step()
	assert.Zero(t, testing.AllocsPerRun(10, step))
}

type refusingSink struct{}

func (refusingSink) Concat(string, tensor.Tensor) {}

func (refusingSink) Accumulator(string, tensor.DType, ...int) (tensor.Tensor, bool, error) {
	return tensor.Tensor{}, false, errors.New("refused")
}

func TestTheTapeKeepsItsFirstErrorUntilReset(t *testing.T) {
	m, x, e := newModel(4, 6), random(1, 2, 4), newEngine(t, 1)
	tape := nn.NewTape(e)
	stale := tape.Input(x)
	for want, misuse := range map[string]func(){
		"float32[2 5] and weight float32[6 4]": func() { m.loss(tape, random(1, 2, 5)) },
		"bias float32[2 4]":                    func() { tape.Linear(tape.Input(x), tape.Input(x), tape.Input(x)) },
		"row 1 has label 4":                    func() { tape.SoftmaxCrossEntropy(tape.Input(x), []int32{0, 4}) },
		"each of 1 labels":                     func() { tape.SoftmaxCrossEntropy(tape.Input(x), []int32{0}) },
		"want a float32 tensor, got none":      func() { tape.Input(tensor.Tensor{}) },
		"two different tensors":                func() { tape.Param("w", x); tape.Param("w", x.Clone()) },
		"before Reset":                         func() { tape.ReLU(stale) },
		"the zero Value":                       func() { tape.ReLU(nn.Value{}) },
		"want one element":                     func() { _ = tape.Backward(tape.Param("w", x), nn.Gradients{}) },
		"refused":                              func() { _ = tape.Backward(m.loss(tape, x), refusingSink{}) },
		"already called":                       func() { _ = tape.Backward(m.loss(tape, x), nn.Gradients{}) },
	} {
		tape.Reset(e)
		misuse()
		assert.ErrorContains(t, tape.Backward(m.loss(tape, x), nn.Gradients{}), want)
	}
	var unready nn.Tape
	assert.ErrorContains(t, unready.Backward(m.loss(&unready, x), nil), "no engine")
}

func TestLinearStartsUniformAndKeyedBySeedAndName(t *testing.T) {
	weight := func(name string, seed uint64) []float32 {
		return data(must(nn.NewLinear(name, 100, 50, seed)).Weight.Tensor)
	}
	w := weight("0", 1)
	assert.Equal(t, w, weight("0", 1))
	assert.NotEqual(t, w, weight("2", 1))
	assert.NotEqual(t, w, weight("0", 2))
	slices.Sort(w)
	for i, quartile := range []float64{-0.1, -0.05, 0, 0.05, 0.1} {
		assert.InDelta(t, quartile, w[i*(len(w)-1)/4], 0.004)
	}
}

// Each step runs on a new optimiser, restored from the last one's state.
func TestTrainingFollowsPyTorch(t *testing.T) {
	var runs map[string]struct {
		X             []float32
		Labels        []int32
		Losses        []float64
		Before, After map[string][]float32
	}
	require.NoError(t, json.Unmarshal(must(os.ReadFile("testdata/pytorch.json")), &runs))
	require.Len(t, runs, 3)
	adamW := nn.DefaultAdamW()
	adamW.LR = 0.05
	for kind, run := range runs {
		e, state := newEngine(t, 1), run.Before
		for i, want := range run.Losses {
			first, last := must(nn.NewLinear("0", 3, 4, 0)), must(nn.NewLinear("2", 4, 3, 0))
			weights := must(nn.Weights(first, last))
			optimizer := map[string]*nn.Optimizer{
				"sgd":      must(nn.NewSGD(weights, nn.SGDConfig{LR: 0.1})),
				"momentum": must(nn.NewSGD(weights, nn.SGDConfig{LR: 0.1, Momentum: 0.9, WeightDecay: 0.05})),
				"adamw":    must(nn.NewAdamW(weights, adamW)),
			}[kind]
			for name, x := range optimizer.State() {
				copy(data(x), state[name])
				state[name] = data(x)
			}
			tape, grads := nn.NewTape(e), nn.Gradients{}
			hidden := first.ForwardReLU(tape, tape.Input(must(tensor.FromSlice(run.X, 6, 3))))
			loss := tape.SoftmaxCrossEntropy(last.Forward(tape, hidden), run.Labels)
			require.NoError(t, tape.Backward(loss, grads))
			require.NoError(t, optimizer.Step(e, int64(i+1), grads, 1./6))
			assert.InDelta(t, want, loss.Scalar()/6, 1e-6, kind)
		}
		for name, want := range run.After {
			assert.InDeltaSlice(t, want, state[name], 1e-6, "%s %s", kind, name)
		}
	}
}

func TestOptimizersRefuseBadInputAndChangeNothing(t *testing.T) {
	e, weights := newEngine(t, 1), map[string]tensor.Tensor{"a": random(1, 2), "b": random(2, 2)}
	optimizer := must(nn.NewAdamW(weights, nn.DefaultAdamW()))
	for want, err := range map[string]error{
		"LR is NaN":                  errorOf(nn.NewSGD(weights, nn.SGDConfig{LR: math.NaN()})),
		"Momentum is 1":              errorOf(nn.NewSGD(weights, nn.SGDConfig{Momentum: 1})),
		"Eps is 0":                   errorOf(nn.NewAdamW(weights, nn.AdamWConfig{LR: 1})),
		"count from 1":               optimizer.Step(e, 0, weights, 1),
		"scale is +Inf":              optimizer.Step(e, 1, weights, math.Inf(1)),
		"its gradient is float32[3]": optimizer.Step(e, 1, nn.Gradients{"a": random(3, 2), "b": random(3, 3)}, 1),
	} {
		assert.ErrorContains(t, err, want)
	}
	require.NoError(t, optimizer.Step(e, 1, nn.Gradients{"b": random(3, 2), "loss": random(4)}, 1))
	assert.Equal(t, data(random(1, 2)), data(weights["a"]))
	assert.NotEqual(t, data(random(2, 2)), data(weights["b"]))
}
