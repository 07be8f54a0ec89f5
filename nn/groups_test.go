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

func namedVectors(values map[string][]float32) map[string]tensor.Tensor {
	tensors := map[string]tensor.Tensor{}
	for name, v := range values {
		tensors[name] = must(tensor.Zeros(tensor.Float32, len(v)))
		copy(data(tensors[name]), v)
	}
	return tensors
}

func TestGroupsAndSchedulesMatchPyTorch(t *testing.T) {
	var recorded struct {
		Start     map[string][]float32
		Gradients []map[string][]float32
		After     map[string]map[string][]float32
	}
	require.NoError(t, json.Unmarshal(must(os.ReadFile("testdata/groups.json")), &recorded))
	engine := newEngine(t, 1)
	for name, schedule := range map[string]nn.Schedule{
		"adamw": {Kind: nn.CosineSchedule, Steps: 6},
		"sgd":   {Kind: nn.StepSchedule, StepSize: 2, Gamma: 0.5},
	} {
		for _, bySetLR := range []bool{false, true} {
			weights := namedVectors(recorded.Start)
			o := must(nn.NewSGD(weights, nn.SGDConfig{LR: 0.1, Momentum: 0.9, WeightDecay: 0.05}))
			if name == "adamw" {
				o = must(nn.NewAdamW(weights, nn.AdamWConfig{LR: 0.1, Beta1: 0.9, Beta2: 0.999, Eps: 1e-8, WeightDecay: 0.05}))
			}
			names, norm := slices.Sorted(maps.Keys(o.State())), must(o.GradientNorm(engine, weights, 1))
			require.NoError(t, o.SetGroups(nn.ParamGroup{Names: []string{"c", "a"}, LR: 0.02}, nn.ParamGroup{Names: []string{"d"}, LR: 0.3, WeightDecay: 0.2}))
			assert.Equal(t, names, slices.Sorted(maps.Keys(o.State())))
			assert.Equal(t, norm, must(o.GradientNorm(engine, weights, 1)))
			for i, grads := range recorded.Gradients {
				if bySetLR {
					o.SetLR(schedule.Rate(0.1, int64(i+1)))
				} else {
					require.NoError(t, o.SetSchedule(schedule))
				}
				require.NoError(t, o.Step(engine, int64(i+1), namedVectors(grads), 1))
			}
			for weight, w := range weights {
				assert.InDeltaSlice(t, recorded.After[name][weight], data(w), 1e-6, "%s, %s", name, weight)
			}
		}
	}
}

func TestRatesOfZeroLeaveTheOtherGroupsTheirRates(t *testing.T) {
	engine, ones := newEngine(t, 1), namedVectors(map[string][]float32{"own": {-1}, "fast": {-1}, "still": {-1}})
	grouped := func(lr float64) *nn.Optimizer {
		o := must(nn.NewSGD(namedVectors(map[string][]float32{"own": {0}, "fast": {0}, "still": {0}}), nn.SGDConfig{LR: lr}))
		require.NoError(t, o.SetGroups(nn.ParamGroup{Names: []string{"fast"}, LR: 8}, nn.ParamGroup{Names: []string{"still"}}))
		return o
	}
	rates := func(o *nn.Optimizer) (moved []float32) {
		require.NoError(t, o.Step(engine, 1, ones, 1))
		for _, name := range []string{"own", "fast", "still"} {
			w := data(o.State()[name])
			moved, w[0] = append(moved, w[0]), 0
		}
		return moved
	}
	o := grouped(2)
	o.SetLR(0)
	assert.Equal(t, []float32{0, 0, 0}, rates(o))
	o.SetLR(1)
	assert.Equal(t, []float32{1, 4, 0}, rates(o))

	assert.ErrorContains(t, o.SetGroups(nn.ParamGroup{Names: []string{"own", "slow"}}), `group 1 names "slow"`)
	assert.ErrorContains(t, o.SetGroups(nn.ParamGroup{Names: []string{"own"}}, nn.ParamGroup{Names: []string{"own"}}), `"own" is in groups 1 and 2`)
	assert.ErrorContains(t, o.SetGroups(nn.ParamGroup{LR: math.NaN()}), "LR of group 1 is NaN")
	assert.ErrorContains(t, o.SetGroups(nn.ParamGroup{WeightDecay: -1}), "WeightDecay of group 1 is -1")
	assert.ErrorContains(t, new(nn.Optimizer).SetGroups(), "make the Optimizer with")
	assert.Equal(t, []float32{1, 4, 0}, rates(o), "an error changes nothing")
	require.NoError(t, o.SetGroups())
	assert.Equal(t, []float32{1, 1, 1}, rates(o))

	o = grouped(0)
	assert.Equal(t, []float32{0, 8, 0}, rates(o))
	require.NoError(t, o.SetSchedule(nn.Schedule{Warmup: 4}))
	assert.Equal(t, []float32{0, 2, 0}, rates(o))
}
