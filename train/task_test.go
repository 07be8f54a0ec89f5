package train

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/internal/programs/weights"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// shopTable has an ID, a number, and two targets that follow from them.
func shopTable(rows int) string {
	table := "shop,x,sales,open\n"
	for i := range rows {
		shop, x := i%5, float64(i*7%23)/10
		table += fmt.Sprintf("s%d,%v,%v,%s\n", shop, x, 100+20*x+10*float64(shop), []string{"no", "yes"}[shop%2])
	}
	return table
}

func shopJob(t testing.TB) string {
	folder := t.TempDir()
	write(t, folder, "rows.csv", shopTable(200))
	write(t, folder, "held.csv", shopTable(45))
	return write(t, folder, "job.toml", `epochs = 3
batch = 40
model.kind = "shop"
optimizer.lr = 0.05
data = {train = "rows.csv", validation = "held.csv", targets = ["sales", "open"], columns = {shop = "id", x = "number"}}`)
}

func squaredTargets(p model.Pass, outputs nn.Value) (nn.Value, float64) {
	return p.Tape.SquaredError(outputs, p.Targets), float64(p.Rows)
}

// shopMetrics has a negative mean, a figure from Sums, one from Values, and one that is never defined.
var shopMetrics = []model.Metric{
	{Name: "minus_one", Measure: func(p model.Pass, _ nn.Value) model.Tally {
		return model.Tally{Sum: -float64(p.Rows), Count: float64(p.Rows)}
	}},
	{
		Name: "open/rows",
		Measure: func(p model.Pass, _ nn.Value) model.Tally {
			counts := make([]float64, 2)
			for pair := range slices.Chunk(p.Targets, 2) {
				counts[int(pair[1])]++
			}
			return model.Tally{Sums: counts}
		},
		Finish: func(total model.Tally) (float64, bool) { return total.Sums[1], true },
	},
	{
		Name:    "median",
		Measure: func(_ model.Pass, outputs nn.Value) model.Tally { return model.Tally{Values: model.Floats(outputs)} },
		Finish: func(total model.Tally) (float64, bool) {
			slices.Sort(total.Values)
			return float64(total.Values[len(total.Values)/2]), true
		},
	},
	{Name: "undefined", Measure: func(model.Pass, nn.Value) model.Tally { return model.Tally{} }},
}

// shopKind adds a vector for the shop to a linear layer. Change may spoil the network.
func shopKind(change func(*model.Network)) Kind {
	return KindOf(model.NewKind("shop", struct{}{}, func(b model.Blueprint, _ struct{}) (model.Network, error) {
		layers := nn.NewBuilder(b.Seed)
		shops, line := layers.Embedding("shops", b.IDCount("shop"), b.Outputs), layers.Linear("line", b.Features, b.Outputs)
		network := model.Network{
			Params: layers.Params(),
			Forward: func(p model.Pass) nn.Value {
				return p.Tape.Add(p.Dropout(shops.Forward(p.Tape, p.IDs["shop"]), 0.01), line.Forward(p.Tape, p.Features))
			},
			Task: model.Task{Loss: squaredTargets, Metrics: shopMetrics, Columns: b.Targets},
		}
		if change != nil {
			change(&network)
		}
		return network, layers.Err()
	}))
}

// trainToFolder returns the result and the folder of a calm run.
func trainToFolder(t *testing.T, kind Kind, path string, sets ...string) (cluster.Result, string) {
	job, _, err := ReadJob(path, sets, kind)
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), "run")
	result, err := cluster.Run(t.Context(), cluster.Config{Job: job, Dir: dir}, Factory(kind))
	require.NoError(t, err)
	return result, dir
}

func TestATaskLearnsAndItsMetricsAreOverAllRows(t *testing.T) {
	kind := shopKind(nil)
	result, dir := trainToFolder(t, kind, shopJob(t), "epochs=30", "optimizer.schedule=cosine")
	assert.Equal(t, -1.0, result.Metrics["validation/minus_one"])
	assert.Equal(t, 18.0, result.Metrics["validation/open/rows"])
	assert.NotContains(t, result.Metrics, "validation/undefined")
	assert.Len(t, result.Scalars("validation/median"), 30)

	trained, err := Load(dir, kind)
	require.NoError(t, err)
	evaluation, err := trained.Evaluate(strings.NewReader(shopTable(45)), "held.csv", nil)
	require.NoError(t, err)
	require.Len(t, evaluation.Metrics, 4)
	for name, figure := range evaluation.Metrics {
		assert.InEpsilon(t, result.Metrics["validation/"+name], figure, 1e-5, name)
	}

	rows := []map[string]string{{"shop": "s3", "x": "1"}, {"shop": "s4", "x": "2"}}
	answers, warnings, err := predictor.Cells[predictor.Answer](trained.predictor, rows)
	require.NoError(t, err)
	assert.Empty(t, warnings)
	assert.InDeltaSlice(t, []float64{150, 1}, answers[0].Values, 0.9)
	assert.InDeltaSlice(t, []float64{180, 0}, answers[1].Values, 0.9)
	assert.Equal(t, []string{"no", "yes"}, trained.predictor.Columns()[1].Classes)
	assert.Nil(t, trained.Classes())

	beyond, err := Load(dir, shopKind(func(n *model.Network) {
		n.Task.Predict = func(p model.Pass, outputs nn.Value) nn.Value {
			return p.Tape.Scale(p.Tape.Subtract(outputs, p.Tape.Constant(0.5)), 100)
		}
	}))
	require.NoError(t, err)
	answers, _, err = predictor.Cells[predictor.Answer](beyond.predictor, rows)
	require.NoError(t, err)
	assert.Equal(t, []float64{1, 0}, []float64{answers[0].Values[1], answers[1].Values[1]}, "a number beyond the classes gives the nearest")
}

func TestATaskKeepsThePromiseUnderFaults(t *testing.T) {
	kind, path := shopKind(nil), shopJob(t)
	sets := []string{
		"epochs=200", "patience=1", "optimizer.lr=0.3", "optimizer.clip_norm=1", "optimizer.warmup=2", "optimizer.betas=[0.8, 0.9]",
		"model.freeze=['line.bias']", "optimizer.groups=[{params=['shops.*'], lr=0.1}]",
	}
	calm, _ := trainToFolder(t, kind, path, sets...)
	require.True(t, calm.Stopped)
	assert.Equal(t, slices.Min(calm.Scalars("validation/loss")), calm.Metrics["validation/loss"])

	job, _, err := ReadJob(path, sets, kind)
	require.NoError(t, err)
	job.CheckpointEvery = time.Nanosecond
	got, err := cluster.Run(t.Context(), cluster.Config{Job: job, Workers: 3, Threads: 2, Faults: []cluster.Fault{
		cluster.KillHost(0, 2), cluster.KillHostInApply(0, 5), cluster.RestartCoordinator(6), cluster.KillAllWorkers(8),
	}}, Factory(kind))
	require.NoError(t, err)
	assert.Equal(t, calm.WeightsSHA256, got.WeightsSHA256)
	assert.Equal(t, calm.Metrics, got.Metrics)
	assert.Equal(t, promisedPoints(calm), promisedPoints(got))
}

func TestATaskStartsFromItsOwnExport(t *testing.T) {
	kind, path := shopKind(nil), shopJob(t)
	first, dir := trainToFolder(t, kind, path)
	saved, err := weights.Read(dir)
	require.NoError(t, err)
	var file strings.Builder
	require.NoError(t, saved.WriteSafetensors(&file))
	init := write(t, t.TempDir(), "first.safetensors", file.String())

	second, _ := trainToFolder(t, kind, path, "model.init="+init, "optimizer.lr=0", "epochs=1")
	assert.Equal(t, first.WeightsSHA256, second.WeightsSHA256)
}

func TestATaskWithoutColumnsNumbersItsOutputs(t *testing.T) {
	kind := shopKind(func(n *model.Network) { n.Task.Columns = nil })
	_, dir := trainToFolder(t, kind, shopJob(t), "steps=1")
	trained, err := Load(dir, kind)
	require.NoError(t, err)
	assert.Equal(t, []model.Column{{Name: "output_0"}, {Name: "output_1"}}, trained.predictor.Columns())
}

func TestOwnLossOnOneTargetKeepsTheBuiltInPredictions(t *testing.T) {
	kind := shopKind(func(n *model.Network) {
		n.Task = model.Task{Loss: func(p model.Pass, logits nn.Value) (nn.Value, float64) {
			margin := p.Tape.Subtract(p.Tape.Slice(logits, 1, 1, 2), p.Tape.Slice(logits, 1, 0, 1))
			return p.Tape.SigmoidCrossEntropy(margin, p.Targets), float64(p.Rows)
		}}
	})
	result, dir := trainToFolder(t, kind, shopJob(t), "data.targets=[]", "data.target=open", "data.columns.sales=ignore", "epochs=6")
	assert.Equal(t, 1.0, result.Metrics["validation/accuracy"])
	assert.Equal(t, 1.0, result.Metrics["validation/auc"])
	trained, err := Load(dir, kind)
	require.NoError(t, err)
	predictions, _, err := trained.Predict(map[string]string{"shop": "s1", "x": "1"})
	require.NoError(t, err)
	assert.Equal(t, "yes", predictions[0].Label)
	assert.Greater(t, predictions[0].Probabilities[1], float32(0.7))
}

func TestATaskLearnsAnArrayWithoutLabels(t *testing.T) {
	kind := KindOf(model.NewKind("copy", struct{}{}, func(b model.Blueprint, _ struct{}) (model.Network, error) {
		layers := nn.NewBuilder(b.Seed)
		line := layers.Linear("line", b.Features, b.Features)
		return model.Network{
			Params:  layers.Params(),
			Forward: func(p model.Pass) nn.Value { return line.Forward(p.Tape, p.Features) },
			Task: model.Task{Columns: b.FeatureColumns, Loss: func(p model.Pass, outputs nn.Value) (nn.Value, float64) {
				return p.Tape.SquaredError(outputs, model.Floats(p.Features)), float64(p.Rows)
			}},
		}, layers.Err()
	}))
	pixels := make([]uint8, 200)
	for i := range pixels {
		pixels[i] = uint8(i * i * 37)
	}
	array, err := tensor.FromSlice(pixels, 100, 2)
	require.NoError(t, err)
	var file strings.Builder
	require.NoError(t, tensorio.WriteNPY(&file, array))
	path := write(t, t.TempDir(), "pixels.npy", file.String())
	_, dir := trainToFolder(t, kind, "", "data.train="+path, "model.kind=copy", "steps=200", "optimizer.lr=0.05", "replicas=2")

	trained, err := Load(dir, kind)
	require.NoError(t, err)
	evaluation, err := trained.Evaluate(strings.NewReader(file.String()), "pixels.npy", nil)
	require.NoError(t, err)
	assert.Equal(t, 100, evaluation.Rows)
	assert.Less(t, evaluation.Metrics["loss"], 1e-5)
	answers, err := predictor.Floats[predictor.Answer](trained.predictor, [][]float32{{148, 77}})
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{148, 77}, answers[0].Values, 1, "in the bytes' units")
}

func TestABatchWithNothingToLearnChangesNoWeight(t *testing.T) {
	kind := shopKind(func(n *model.Network) {
		n.Task.Loss = func(p model.Pass, _ nn.Value) (nn.Value, float64) { return p.Tape.Constant(0), 0 }
	})
	one, _ := trainToFolder(t, kind, shopJob(t), "steps=1", "optimizer.weight_decay=0.5")
	five, _ := trainToFolder(t, kind, shopJob(t), "steps=5", "optimizer.weight_decay=0.5")
	assert.Equal(t, one.WeightsSHA256, five.WeightsSHA256)
	assert.Empty(t, five.Scalars("train/loss"))
}

func TestAMetricThatIsNotFiniteEndsTheRunWithItsName(t *testing.T) {
	kind := shopKind(func(n *model.Network) {
		n.Task.Metrics = []model.Metric{{Name: "ratio", Measure: shopMetrics[0].Measure, Finish: func(model.Tally) (float64, bool) { return math.NaN(), true }}}
	})
	job, _, err := ReadJob(shopJob(t), nil, kind)
	require.NoError(t, err)
	_, err = replica.Simulate(t.Context(), replica.Simulation{Job: job}, Factory(kind))
	require.ErrorContains(t, err, `metric "ratio" is NaN`)
}

func TestEveryModelGetsLanesAndTheSameBits(t *testing.T) {
	plain := noisyJob(t, "y")
	for name, test := range map[string]struct{ path, sets string }{
		"built in":           {plain, "model.dropout=0.2"},
		"from train.NewKind": {plain, "model.kind=narrow"},
		"with a task":        {shopJob(t), ""},
	} {
		t.Run(name, func(t *testing.T) {
			kinds := []Kind{narrowKind, shopKind(nil)}
			job, _, err := ReadJob(test.path, strings.Fields(test.sets+" epochs=3"), kinds...)
			require.NoError(t, err)
			run := func(threads int) (outcome replica.Outcome, lanes int) {
				outcome, err := replica.Simulate(t.Context(), replica.Simulation{Job: job, Threads: threads}, func(spec replica.Spec) (replica.Program, error) {
					program, err := Factory(kinds...)(spec)
					fork := program.Fork
					program.Fork = func() func(*replica.Context) error {
						lanes++
						return fork()
					}
					return program, err
				})
				require.NoError(t, err)
				return outcome, lanes
			}
			alone, _ := run(1)
			sideBySide, lanes := run(4)
			assert.Equal(t, 4, lanes)
			assert.Equal(t, alone, sideBySide)
		})
	}
}

func TestDataForATaskIsRefusedToOtherModels(t *testing.T) {
	path := shopJob(t)
	for sets, want := range map[string]string{
		"model.kind=mlp":                                                     "data.targets is for a model with its own task",
		"model.kind=narrow":                                                  "the data has 2 targets, but this kind of model predicts one",
		"model.kind=narrow data.targets=[]":                                  "data.target is missing",
		"model.kind=narrow data.targets=[] data.target=open":                 `data.columns.shop is a column of IDs, which this kind of model cannot read`,
		"model.kind=narrow data.targets=['open'] data.columns.shop=category": "for a list of targets, give the network's Task a Loss",
		"loss.balance=true":                                                  "weighs the classes of data.target",
		"loss.balance=true data.targets=[] data.target=open":                 "the task has its own Loss",
		"data.target=open":                                                   "keep one",
		"data.train_labels=x.npy":                                            "is for arrays",
	} {
		_, _, err := ReadJob(path, strings.Fields(sets), narrowKind, shopKind(nil))
		assert.ErrorContains(t, err, want, sets)
	}
}
