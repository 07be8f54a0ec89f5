package train

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

func stripesJob(t *testing.T) string {
	f := testbed.NewFolder(t)
	f.WriteStripes(60, 9, 8, 1)
	return write(t, f.Path, "job.toml", "batch = 15\nreplicas = 8\noptimizer.lr = 0.02\n[data]\ntrain = 'images.npy'\ntrain_labels = 'classes.npy'")
}

func TestImageModelsLearnClassesAndNumbers(t *testing.T) {
	path := stripesJob(t)
	for _, kind := range []string{"model.kind=cnn", "model.kind=resnet"} {
		sets := []string{kind, "model.channels=[8,8]", "epochs=25", "replicas=1", "batch=16", "optimizer.schedule=cosine"}
		assert.InDelta(t, 1, simulate(t, path, sets...).Metrics["validation/accuracy"], 0, kind)
		shades := "data.train_labels=" + strings.Replace(path, "job.toml", "shades.npy", 1)
		assert.Less(t, simulate(t, path, append(sets, shades)...).Metrics["validation/rmse"], 9.0, "%s; the mean alone gives 18", kind)
	}
}

func TestImageModelsKeepThePromiseUnderFaults(t *testing.T) {
	path := stripesJob(t)
	for _, sets := range []string{"model.kind=cnn model.dropout=0.2", "model.kind=resnet"} {
		t.Run(sets, func(t *testing.T) {
			t.Parallel()
			job := prepare(t, path, strings.Fields(sets+" model.channels=[8,9] epochs=4 patience=3 data.shift=1")...)
			calm, err := cluster.Run(t.Context(), cluster.Config{Job: job}, Factory())
			require.NoError(t, err)
			job.CheckpointEvery = time.Nanosecond
			got, err := cluster.Run(t.Context(), cluster.Config{Job: job, Workers: 3, Threads: 2, Faults: []cluster.Fault{
				cluster.KillHostInApply(0, 3), cluster.KillHost(1, 4), cluster.AddWorker(6), cluster.KillAllWorkers(9), cluster.RestartCoordinator(11),
			}}, Factory())
			require.NoError(t, err)
			assert.Equal(t, calm.WeightsSHA256, got.WeightsSHA256)
			assert.Equal(t, promisedPoints(calm), promisedPoints(got))
		})
	}
}

func TestAResNetStartsFromTheStatisticsOfItsInit(t *testing.T) {
	path, sets := stripesJob(t), []string{"model.kind=resnet", "model.channels=[4]", "steps=3"}
	first := simulate(t, path, sets...)
	maps.DeleteFunc(first.State, func(name string, _ tensor.Tensor) bool { return strings.Contains(name, "/") })
	var file strings.Builder
	require.NoError(t, tensorio.WriteSafetensors(&file, tensorio.Safetensors{Tensors: first.State}))
	tuned := simulate(t, path, append(sets, "model.init="+write(t, t.TempDir(), "init", file.String()), "model.freeze=['conv1.*','bn1.*']")...)
	assert.Equal(t, entriesOf(t, first.State["bn1.running_var"]), entriesOf(t, tuned.State["bn1.running_var"]))
	assert.NotEqual(t, entriesOf(t, first.State["layer1.0.bn1.running_var"]), entriesOf(t, tuned.State["layer1.0.bn1.running_var"]))
}

func TestAnImageJobsSourceReadsBackTheSame(t *testing.T) {
	path := stripesJob(t)
	for sets, want := range map[string]string{
		"model.kind=cnn":                   `"hidden":[128],"channels":[32]`,
		"model.kind=cnn model.hidden=[]":   `"kind":"cnn","channels":[32]`,
		"model.kind=resnet model.blocks=2": `"channels":[16,32,64],"blocks":[2,2,2],"stem":"3x3"`,
	} {
		job := prepare(t, path, strings.Fields(sets+" steps=1")...)
		assert.Contains(t, string(job.Settings), want)
		again, _, err := ParseJob(job.Source, nil)
		require.NoError(t, err)
		assert.JSONEq(t, string(job.Settings), string(again.Settings))
	}
}

func TestAUsersKindHidesTheImageModelsAndTheirKeys(t *testing.T) {
	type keys struct {
		Channels int     `toml:"channels"`
		Blocks   string  `toml:"blocks"`
		Stem     float64 `toml:"stem"`
	}
	for _, name := range []string{"cnn", "resnet", "other"} {
		kind := NewKind(name, keys{}, func(b Blueprint, k keys) (Network, error) {
			assert.Equal(t, keys{3, "many", 0.5}, k)
			layers := nn.NewBuilder(b.Seed)
			return narrow{layers.Linear("in", b.Features, k.Channels), layers.Linear("out", k.Channels, b.Outputs)}, layers.Err()
		})
		job, _, err := ReadJob(noisyJob(t, "y"), []string{"model.kind=" + name, "model={channels=3,blocks='many',stem=0.5}", "steps=1"}, kind)
		require.NoError(t, err)
		outcome, err := replica.Simulate(t.Context(), replica.Simulation{Job: job}, Factory(kind))
		require.NoError(t, err)
		assert.Contains(t, slices.Collect(maps.Keys(outcome.State)), "in.weight")
	}
}
