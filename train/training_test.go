package train

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

// noisyJob has 200 rows whose targets partly follow from a and from the note. It reads only a, b and the columns named.
func noisyJob(t testing.TB, target string, columns ...string) string {
	random := rand.New(rand.NewPCG(1, 2))
	table := "a,b,note,y,amount\n"
	for range 200 {
		a, b := random.NormFloat64(), random.NormFloat64()
		y := min(max(int(a+random.NormFloat64()+1), 0), 1)
		note := fmt.Sprintf("it was %s on day w%d of w%d", []string{"bad", "good"}[y], random.IntN(30), random.IntN(30))
		table += fmt.Sprintf("%.3f,%.3f,%s,%s,%.2f\n", a, b, note, []string{"no", "yes"}[y], 1000+100*a+20*random.NormFloat64())
	}
	job := "[data]\ntrain = 'rows.csv'\ntext_buckets = 1024\ntarget = '" + target + "'\n[data.columns]\n"
	for _, name := range []string{"note", "y", "amount"} {
		if slices.Contains(columns, name) {
			job += name + " = 'text'\n"
		} else if name != target {
			job += name + " = 'ignore'\n"
		}
	}
	folder := t.TempDir()
	write(t, folder, "rows.csv", table)
	return write(t, folder, "job.toml", job)
}

type narrowKeys struct {
	Hidden  int `toml:"hidden"`
	Outputs int `toml:"extra_outputs"`
}

type narrow struct{ in, out *nn.Linear }

func (n narrow) Params() []nn.Param { return slices.Concat(n.in.Params(), n.out.Params()) }

func (n narrow) Forward(p Pass) nn.Value {
	return n.out.Forward(p.Tape, p.Dropout(n.in.ForwardReLU(p.Tape, p.Features), 0.2))
}

var narrowKind = NewKind("narrow", narrowKeys{Hidden: 3}, func(b Blueprint, keys narrowKeys) (Network, error) {
	in, inErr := nn.NewLinear("in", b.Features, keys.Hidden, b.Seed)
	out, outErr := nn.NewLinear("out", keys.Hidden, b.Outputs+keys.Outputs, b.Seed)
	return narrow{in, out}, errors.Join(inErr, outErr)
})

func tryPrepare(path, sets string) (store.Job, error) {
	job, _, err := ReadJob(path, strings.Fields(sets), narrowKind)
	return job, err
}

func TestEveryModelKeepsThePromiseUnderFaults(t *testing.T) {
	const common = "batch=50 epochs=60 patience=2 optimizer.lr=0.1 "
	for name, test := range map[string]struct{ path, sets string }{
		"linear":     {noisyJob(t, "y"), "model.kind=linear loss.balance=true"},
		"mlp":        {noisyJob(t, "y"), "model.dropout=0.3 optimizer.clip_norm=0.2 optimizer.warmup=3 optimizer.schedule=cosine"},
		"regression": {noisyJob(t, "amount"), "model.dropout=0.1 model.hidden=[16]"},
		"text":       {noisyJob(t, "amount", "note"), "model.dropout=0.2 model.hidden=[8] optimizer.clip_norm=1"},
		"own":        {noisyJob(t, "y"), "model.kind=narrow model.hidden=5"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			job, err := tryPrepare(test.path, common+test.sets)
			require.NoError(t, err)
			job.Every[gradientsCollection], job.Every[weightsCollection] = 2, 5
			calm, err := cluster.Run(t.Context(), cluster.Config{Job: job}, Factory(narrowKind))
			require.NoError(t, err)
			require.Less(t, len(calm.Scalars("validation/loss")), 60, "it stops early")

			job.CheckpointEvery = time.Nanosecond
			got, err := cluster.Run(t.Context(), cluster.Config{Job: job, Workers: 3, Faults: []cluster.Fault{
				cluster.KillHost(0, 2), cluster.KillHostInApply(0, 4), cluster.AddWorker(5), cluster.RestartCoordinator(7), cluster.KillAllWorkers(10),
			}}, Factory(narrowKind))
			require.NoError(t, err)
			assert.Equal(t, calm.WeightsSHA256, got.WeightsSHA256)
			assert.Equal(t, calm.Metrics, got.Metrics)
			assert.Equal(t, promisedPoints(calm), promisedPoints(got))
		})
	}
}

func TestEarlyStoppingKeepsTheBestEpoch(t *testing.T) {
	path, sets := noisyJob(t, "y"), []string{"batch=16", "optimizer.lr=0.01", "model.hidden=[64, 64]", "model.dropout=0.1"}
	stopped := simulate(t, path, append(sets, "epochs=100", "patience=3")...)
	steps, losses := series(stopped, "validation/loss")
	best := slices.Index(losses, slices.Min(losses))
	require.Len(t, losses, best+1+3)

	plain := simulate(t, path, append(sets, fmt.Sprint("steps=", steps[best]))...)
	// A run that ends within an epoch has no further candidate.
	cut := simulate(t, path, append(sets, fmt.Sprint("steps=", steps[best]+1), "patience=3")...)
	for _, outcome := range []replica.Outcome{stopped, cut} {
		assert.Equal(t, plain.Metrics, outcome.Metrics)
		assert.Equal(t, plain.State["2.weight"], outcome.State["2.weight"])
		assert.NotEqual(t, plain.State["2.weight"], outcome.State["latest/2.weight"])
	}
}

func TestDropoutActsInTrainingAlone(t *testing.T) {
	path := noisyJob(t, "y")
	plain := simulate(t, path, "steps=1", "optimizer.lr=0").Metrics
	dropped := simulate(t, path, "steps=1", "optimizer.lr=0", "model.dropout=0.5").Metrics
	assert.NotEqual(t, plain["train/loss"], dropped["train/loss"])
	assert.InDelta(t, plain["validation/loss"], dropped["validation/loss"], 0)
}

func TestAUCIsOverAllReplicasRows(t *testing.T) {
	path := noisyJob(t, "y")
	measure := func(replicas string) float64 {
		return simulate(t, path, "steps=1", "optimizer.lr=0", replicas).Metrics["validation/auc"]
	}
	require.Positive(t, measure("replicas=1"))
	assert.InDelta(t, measure("replicas=1"), measure("replicas=64"), 0)
}

func TestWarmUpComesBeforeTheSchedule(t *testing.T) {
	for schedule, want := range map[string][]float64{
		"schedule='constant'":          {0.5, 1, 1, 1, 1, 1},
		"schedule='cosine'":            {0.5, 1, 1, 0.5 + math.Sqrt2/4, 0.5, 0.5 - math.Sqrt2/4},
		"schedule='step', step_size=3": {0.5, 1, 1, 1, 1, 0.1},
	} {
		path, sets := smallJob(t, 30), []string{"steps=6", "optimizer={lr=1, warmup=2, " + schedule + "}"}
		_, got := series(simulate(t, path, sets...), "train/lr")
		require.Len(t, got, len(want))
		assert.InDeltaSlice(t, want, got, 1e-12, schedule)
		assert.Equal(t, strings.Contains(schedule, "cosine"), prepare(t, path, sets...).FixedLength)
	}
}

func TestDefaultsLearnEachKindOfData(t *testing.T) {
	assert.InDelta(t, 20, simulate(t, noisyJob(t, "amount"), "replicas=1").Metrics["validation/rmse"], 8, "the noise, in the target's units")
	assert.Greater(t, simulate(t, noisyJob(t, "y", "note"), "replicas=1").Metrics["validation/accuracy"], 0.95)
}

func TestDefaultsLeaveStatedKeysAloneAndAreStored(t *testing.T) {
	first := prepare(t, noisyJob(t, "y"), "batch=128", "patience=0", "model.dropout=0", "optimizer.lr=1e-3")
	job, err := parseKeys("", first.Source, nil, nil)
	require.NoError(t, err)
	assert.Equal(t, []float64{128, 0, 0, 1e-3}, []float64{float64(job.Batch), float64(job.Patience), job.Model.Dropout, job.Optimizer.LR})
	assert.Equal(t, scheduleCosine, job.Optimizer.Schedule)
	again, _, err := job.prepare(nil, store.Job{})
	require.NoError(t, err)
	assert.Equal(t, first, again)
}

func TestAUsersKeysAreStoredAndPartOfTheIdentity(t *testing.T) {
	path := noisyJob(t, "y")
	first, err := tryPrepare(path, "model={kind='narrow',hidden=7}")
	require.NoError(t, err)
	again, err := tryPrepare(write(t, t.TempDir(), "job.toml", first.Source), "")
	require.NoError(t, err)
	assert.Equal(t, first, again)
	other, err := tryPrepare(path, "model.kind=narrow")
	require.NoError(t, err)
	assert.Equal(t, []string{"model.keys.Hidden: 7, now 3"}, refusals(t, first, other))

	_, err = replica.Simulate(t.Context(), replica.Simulation{Job: first}, Factory())
	require.ErrorContains(t, err, `this program has no model of kind "narrow"`)
	_, err = tryPrepare(path, "model.kind=narrow model.extra_outputs=1 batch=8")
	require.ErrorContains(t, err, "returned shape [1 3], but these rows need [1 2]")
}

func TestKeysThatDoNotFitAreRefused(t *testing.T) {
	classes, amounts, text := noisyJob(t, "y"), noisyJob(t, "amount"), noisyJob(t, "y", "note")
	for _, test := range [][3]string{
		{classes, "model.kind=narow", `model.kind must be "mlp" or "linear" or "text" or "narrow"`},
		{classes, "model.kind=narrow model.extra_output=1", "did you mean model.extra_outputs?"},
		{classes, "model.kind=narrow model.hidden=wide", "model.hidden must be a whole number"},
		{classes, "model.kind=narrow model.hidden=0", `model "narrow": `},
		{classes, "model.kind=narrow model.dropout=0.5", "model.dropout is for"},
		{classes, "model.kind=text", "no column is"},
		{classes, "model.hidden=[]", "must list a layer"},
		{classes, "model.embedding=8", "model.embedding is for"},
		{classes, "model.dropout=1", "below 1"},
		{classes, "patience=2 data.validation_fraction=0", "patience needs rows"},
		{classes, "loss.class_weights.maybe=2", `which begin ["no" "yes"]`},
		{classes, "loss.class_weights.yes=0", "must be from"},
		{classes, "optimizer.schedule=step", "optimizer.step_size must"},
		{amounts, "loss.balance=true", "loss weighs classes"},
		{text, "model.kind=mlp", "cannot read the table's text"},
	} {
		_, err := tryPrepare(test[0], test[1])
		assert.ErrorContains(t, err, test[2], test[1])
	}
}
