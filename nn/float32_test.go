package nn_test

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// float32Operations returns the operations that compute in float32, on an x of [len(labels), len(weight)].
func float32Operations(weight, targets []float32, labels []int32) map[string]func(*nn.Tape, nn.Value) nn.Value {
	norm := must(nn.NewRMSNorm("norm", len(weight)))
	copy(data(norm.Weight.Tensor), weight)
	return map[string]func(*nn.Tape, nn.Value) nn.Value{
		"SiLU": (*nn.Tape).SiLU, "GELUTanh": (*nn.Tape).GELUTanh, "Softplus": (*nn.Tape).Softplus,
		"LogSigmoid": (*nn.Tape).LogSigmoid, "LogSoftmax": (*nn.Tape).LogSoftmax, "RMSNorm": norm.Forward,
		"RMSNorm bare":            func(t *nn.Tape, x nn.Value) nn.Value { return t.RMSNorm(x, nn.Value{}, 0.1) },
		"SoftmaxCrossEntropyEach": func(t *nn.Tape, x nn.Value) nn.Value { return t.SoftmaxCrossEntropyEach(x, labels, -1) },
		"SigmoidCrossEntropyEach": func(t *nn.Tape, x nn.Value) nn.Value { return t.SigmoidCrossEntropyEach(x, targets) },
		"SquaredErrorEach":        func(t *nn.Tape, x nn.Value) nn.Value { return t.SquaredErrorEach(x, targets) },
		"AbsoluteErrorEach":       func(t *nn.Tape, x nn.Value) nn.Value { return t.AbsoluteErrorEach(x, targets) },
	}
}

// valueAndGradients returns y, and the gradients that follow from grad being that by y.
func valueAndGradients(t *testing.T, tape *nn.Tape, y nn.Value, grad []float32) nn.Gradients {
	require.NoError(t, tape.Err())
	results := nn.Gradients{"y": y.Tensor()}
	seed := tape.Reshape(tape.Input(must(tensor.FromSlice(grad[:y.Tensor().Len()]))), y.Dims()...)
	require.NoError(t, tape.Backward(tape.Sum(tape.Multiply(y, seed)), results))
	return results
}

func TestFloat32OperationsMatchPyTorch(t *testing.T) {
	var recorded struct {
		X, Weight, Targets, Grad []float32
		Labels                   []int32
		Ignored                  []bool
		Results                  map[string]map[string][]float32
	}
	require.NoError(t, json.Unmarshal(must(os.ReadFile("testdata/operations.json")), &recorded))
	for i, ignored := range recorded.Ignored {
		if ignored {
			recorded.Targets[i] = float32(math.NaN())
		}
	}
	x := must(tensor.FromSlice(recorded.X, len(recorded.Labels), len(recorded.Weight)))
	for name, operation := range float32Operations(recorded.Weight, recorded.Targets, recorded.Labels) {
		tape := nn.NewTape(newEngine(t, 1))
		got := valueAndGradients(t, tape, operation(tape, tape.Param("x", x)), recorded.Grad)
		require.ElementsMatch(t, slices.Collect(maps.Keys(recorded.Results[name])), slices.Collect(maps.Keys(got)), name)
		for part, want := range recorded.Results[name] {
			require.Len(t, data(got[part]), len(want))
			for i, v := range data(got[part]) {
				require.InDelta(t, want[i], v, 2e-6*max(1, math.Abs(float64(want[i]))), "%s, entry %d of %s", name, i, part)
			}
		}
	}
}

func TestARowsResultDoesNotDependOnItsBatch(t *testing.T) {
	const rows, width, row = 900, 45, 613
	x, grad, weight := random(1, rows, width), data(random(2, rows, width)), data(random(3, width))
	targets, labels := slices.Repeat([]float32{0, 1, 0.5}, rows*width/3), slices.Repeat([]int32{44, 7, -1}, rows/3)
	alone := float32Operations(weight, targets[row*width:][:width], labels[row:][:1])
	for name, operation := range float32Operations(weight, targets, labels) {
		tape := nn.NewTape(newEngine(t, 3))
		batch := valueAndGradients(t, tape, operation(tape, tape.Param("x", x)), grad)
		tape = nn.NewTape(newEngine(t, 1))
		own := valueAndGradients(t, tape, alone[name](tape, tape.Param("x", must(x.Slice(0, row, row+1)))), grad[row*batch["y"].Len()/rows:])
		for _, part := range []string{"y", "x"} {
			assert.Equal(t, own[part].Bytes(), must(batch[part].Slice(0, row, row+1)).Bytes(), "%s of %s", part, name)
		}
	}
}

func TestFloat32OperationsTakeNoRows(t *testing.T) {
	for name, operation := range float32Operations([]float32{1, 2}, nil, nil) {
		tape := nn.NewTape(newEngine(t, 2))
		got := valueAndGradients(t, tape, operation(tape, tape.Param("x", random(1, 0, 2))), nil)
		assert.Equal(t, []int{0, 2}, got["x"].Dims(), name)
	}
}

func TestWhatIsIgnoredHasNoEffectWhateverItHolds(t *testing.T) {
	nan, infinity := float32(math.NaN()), float32(math.Inf(1))
	x := must(tensor.FromSlice([]float32{nan, infinity, -infinity, 3}, 2, 2))
	for name, operation := range float32Operations([]float32{1, 1}, []float32{nan, nan, nan, nan}, []int32{-1, -1}) {
		if tape := nn.NewTape(newEngine(t, 1)); name[len(name)-4:] == "Each" {
			got := valueAndGradients(t, tape, operation(tape, tape.Param("x", x)), []float32{1, 1, 1, 1})
			assert.Equal(t, make([]float32, got["y"].Len()), data(got["y"]), name)
			assert.Equal(t, make([]float32, 4), data(got["x"]), name)
		}
	}

	tape := nn.NewTape(newEngine(t, 1))
	losses := tape.SoftmaxCrossEntropyEach(tape.Input(must(tensor.FromSlice([]float32{5, 5, 1, -infinity, 0, 0}, 1, 3, 2))), []int32{1, 0, 0}, 1)
	assert.Equal(t, []int{1, 3}, losses.Dims())
	assert.Equal(t, []float32{0, 0, math.Ln2}, data(losses.Tensor()), "a class can be the one that is ignored")
}

func TestFloat32OperationsNameWhatIsWrong(t *testing.T) {
	tape := nn.NewTape(newEngine(t, 1))
	x := func(dims ...int) nn.Value { return tape.Input(random(1, dims...)) }
	for want, run := range map[string]func(){
		`LogSoftmax: .* no entries`:            func() { tape.LogSoftmax(x()) },
		`RMSNorm: .*a weight of \[3\], not`:    func() { tape.RMSNorm(x(2, 3), x(2), 1e-5) },
		`RMSNorm: eps is 0`:                    func() { tape.RMSNorm(x(2, 3), x(3), 1e-60) },
		`row 1 has label -2, .* are 0 to 2`:    func() { tape.SoftmaxCrossEntropyEach(x(2, 3), []int32{-1, -2}, -1) },
		`\[2 3\] are not .* each of 1 labels`:  func() { tape.SoftmaxCrossEntropyEach(x(2, 3), []int32{0}, -1) },
		`target 1 is 2, want 0 to 1`:           func() { tape.SigmoidCrossEntropyEach(x(2), []float32{float32(math.NaN()), 2}) },
		`SquaredErrorEach: .*each of 0 target`: func() { tape.SquaredErrorEach(x(2), nil) },
	} {
		tape.Reset(newEngine(t, 1))
		run()
		assert.Regexp(t, want, tape.Err())
	}
}
