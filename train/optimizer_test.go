package train

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

func floatsOf(t *testing.T, outcome replica.Outcome, name string) []float32 {
	values, err := tensor.ToSlice[float32](outcome.State[name])
	require.NoError(t, err)
	return values
}

func TestFrozenWeightsCostNoStateAndNoTraffic(t *testing.T) {
	path := smallJob(t, 40)
	job := prepare(t, path, "epochs=3", "patience=5", "optimizer.lr=0.1", "optimizer.weight_decay=0.5", "model.freeze=['0.*']")
	sent := map[string]bool{}
	outcome, err := replica.Simulate(t.Context(), replica.Simulation{Job: job}, func(spec replica.Spec) (replica.Program, error) {
		program, err := Factory()(spec)
		assert.Equal(t, []string{"0.bias", "0.weight", "2.bias", "2.weight"}, program.Weights, "an export has them all")
		apply := program.Apply
		program.Apply = func(c *replica.Context, total replica.Tensors) error {
			for name := range total {
				sent[name] = true
			}
			return apply(c, total)
		}
		return program, err
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"2.bias", "2.weight", sumsName}, slices.Sorted(maps.Keys(sent)))
	ofFirstLayer := slices.DeleteFunc(slices.Sorted(maps.Keys(outcome.State)), func(name string) bool { return !strings.Contains(name, "0.") })
	assert.Equal(t, []string{"0.bias", "0.weight"}, ofFirstLayer, "no moments, and no second copy for early stopping")

	first := simulate(t, path, "steps=1", "optimizer.lr=0")
	assert.Equal(t, floatsOf(t, first, "0.weight"), floatsOf(t, outcome, "0.weight"))
	assert.NotEqual(t, floatsOf(t, first, "2.weight"), floatsOf(t, outcome, "2.weight"))
}

// spied has an operation between its layers that counts its backward passes.
type spied struct {
	narrow
	spy nn.Op
}

func (s spied) Forward(p Pass) nn.Value {
	return s.out.Forward(p.Tape, p.Tape.Apply(s.spy, s.in.Forward(p.Tape, p.Features)))
}

func TestTheBackwardPassStopsAboveFrozenLayers(t *testing.T) {
	backwardPasses := func(sets ...string) (count int) {
		kind := twoLayers(3, func(n narrow) Network {
			return spied{n, nn.Op{
				Name:    "spy",
				Forward: func(_ *tensor.Engine, inputs []tensor.Tensor) (tensor.Tensor, error) { return inputs[0].Clone(), nil },
				Backward: func(_ *tensor.Engine, _ []tensor.Tensor, _, grad tensor.Tensor) ([]tensor.Tensor, error) {
					count++
					return []tensor.Tensor{grad.Clone()}, nil
				},
			}}
		})
		job, _, err := ReadJob(noisyJob(t, "y"), append(sets, "model.kind=two", "steps=2"), kind)
		require.NoError(t, err)
		count = 0
		_, err = replica.Simulate(t.Context(), replica.Simulation{Job: job}, Factory(kind))
		require.NoError(t, err)
		return count
	}
	assert.Equal(t, 2*8, backwardPasses())
	assert.Zero(t, backwardPasses("model.freeze=['first.*']"))
}

func TestAKindsOwnFreezeKeyHidesOurs(t *testing.T) {
	type keys struct {
		Freeze bool `toml:"freeze"`
	}
	var got keys
	kind := NewKind("own", keys{}, func(b Blueprint, k keys) (Network, error) {
		got = k
		layers := nn.NewBuilder(b.Seed)
		return narrow{layers.Linear("in", b.Features, 3), layers.Linear("out", 3, b.Outputs)}, layers.Err()
	})
	job, _, err := ReadJob(noisyJob(t, "y"), []string{"model.kind=own", "model.freeze=true"}, kind)
	require.NoError(t, err)
	assert.True(t, got.Freeze)
	assert.Contains(t, string(job.Settings), `"model":{"kind":"own","keys":{"Freeze":true}}`)
	again, _, err := ParseJob(job.Source, nil, kind)
	require.NoError(t, err)
	assert.Equal(t, job, again)
}

func TestAGroupMovesAsAJobWithItsSettingsWould(t *testing.T) {
	path := smallJob(t, 40)
	step := func(sets ...string) replica.Outcome {
		return simulate(t, path, append([]string{"steps=1", "optimizer={lr=0.1, weight_decay=0.3, warmup=4}"}, sets...)...)
	}
	grouped := step("optimizer.groups=[{params=['*.bias'], weight_decay=0}, {params=['2.*'], lr=0.5}]")
	for name, want := range map[string]replica.Outcome{
		"0.weight": step(), "0.bias": step("optimizer.weight_decay=0"), "2.bias": step("optimizer.weight_decay=0"), "2.weight": step("optimizer.lr=0.5"),
	} {
		assert.Equal(t, floatsOf(t, want, name), floatsOf(t, grouped, name), name)
	}
	assert.NotEqual(t, floatsOf(t, step(), "0.bias"), floatsOf(t, grouped, "0.bias"))
}

func TestBetasSetTheMoments(t *testing.T) {
	path := smallJob(t, 40)
	usual, other := simulate(t, path, "steps=1"), simulate(t, path, "steps=1", "optimizer.betas=[0.5, 0.9]")
	for moment, ratio := range map[string]float64{"exp_avg": 0.5 / 0.1, "exp_avg_sq": 0.1 / 0.001} {
		name := "optimizer/2.bias/" + moment
		assert.InEpsilon(t, ratio, floatsOf(t, other, name)[0]/floatsOf(t, usual, name)[0], 1e-4, moment)
	}
	assert.Equal(t, usual.State, simulate(t, path, "steps=1", "optimizer.betas=[0.9, 0.999]").State)
}

func TestGroupsBetasAndFreezeAreStoredOnlyWhenSet(t *testing.T) {
	path := smallJob(t, 40)
	plain := prepare(t, path, "steps=1")
	assert.NotRegexp(t, `freeze|betas|groups`, string(plain.Settings)+plain.Metadata["model"])
	assert.NotRegexp(t, `(?m)^(freeze|betas|groups)`, plain.Source)

	job := prepare(t, path, "steps=1", "model.freeze=['0.bias']", "optimizer.betas=[0, 0.5]", "optimizer.groups=[{params=['2.*'], lr=0}, {params=['*']}]")
	again, _, err := ParseJob(job.Source, nil)
	require.NoError(t, err)
	assert.Equal(t, job, again)
	assert.Contains(t, string(job.Settings), `"groups":[{"params":["2.*"],"lr":0},{"params":["*"]}]`)
	assert.Equal(t, plain.Metadata, job.Metadata)
	assert.Regexp(t, `model\.freeze.*optimizer\.betas.*optimizer\.groups`, strings.Join(refusals(t, plain, job), " "))
}

func TestBadGroupsBetasAndPatternsAreNamed(t *testing.T) {
	path := smallJob(t, 40)
	for set, want := range map[string]string{
		"model.freeze=['0']":                                 `model.freeze has the pattern "0", which matches no weight; the weights are 0.bias, 0.weight, 2.bias, 2.weight`,
		"model.freeze=['(']":                                 "matches no weight",
		"model.freeze=['?.*']":                               "leaves nothing to train",
		"model.freeze=0.weight":                              "model.freeze must be a list",
		"optimizer.betas=[0.9]":                              "must list two numbers",
		"optimizer.betas=[0.9, 1]":                           "below 1",
		"optimizer={kind='sgd', betas=[0.9, 0.9]}":           `optimizer.betas is for optimizer.kind = "adamw"`,
		"optimizer.groups=[{lr=1}]":                          "has no params in group 1",
		"optimizer.groups=[{params=['x']}]":                  "matches no weight",
		"optimizer.groups=[{params=['*'], lr=-1}]":           "group 1: lr must be at least 0",
		"optimizer.groups=[{params=['*'], lr='a'}]":          "a table whose lr is a number",
		"optimizer.groups=[{params=['*'], rate=1}]":          "no keys but params, lr, weight_decay",
		"optimizer.groups=[{params=['*']}, {params=['2*']}]": "leaves no weight for group 2",
		"optimizer.groups={params=['*']}":                    "optimizer.groups must be a list",
	} {
		_, _, err := ReadJob(path, []string{set})
		assert.ErrorContains(t, err, want, set)
	}
}
