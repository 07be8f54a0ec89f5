package train

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/summary"
)

const tiedCheckpoint = "../internal/huggingface/testdata/tied"

func story(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "The %s sleeps. ", []string{"fox", "bear", "owl"}[i%3])
	}
	return text.String()
}

// textJob is a tiny transformer on a text of so many lines.
func textJob(t testing.TB, lines int) string {
	folder := t.TempDir()
	write(t, folder, "book.txt", story(lines))
	return write(t, folder, "job.toml", `steps = 12
batch = 5
replicas = 4
[data]
train = "book.txt"
task = "language"
[model]
layers = 1
width = 16
context = 8
[summaries.every]
samples = 6
`)
}

func ownCache(t *testing.T) { t.Setenv("XDG_CACHE_HOME", t.TempDir()) }

func TestATextGivesTheSameBitsOnAnyWorkersAndUnderFaults(t *testing.T) {
	job := prepare(t, textJob(t, 40), "checkpoint_every=1ns", "validate_every=3", "optimizer.clip_norm=1")
	calm, err := cluster.Run(t.Context(), cluster.Config{Job: job}, Factory())
	require.NoError(t, err)
	require.Len(t, calm.Scalars("validation/loss"), 4)
	for name, config := range map[string]cluster.Config{
		"threads": {Threads: 2},
		"remote":  {Workers: 3, FetchInputs: true},
		"faults":  {Workers: 2, Faults: []cluster.Fault{cluster.KillHost(0, 3), cluster.KillHostInApply(0, 6), cluster.RestartCoordinator(9)}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config.Job = job
			got, err := cluster.Run(t.Context(), config, Factory())
			require.NoError(t, err)
			assert.Equal(t, calm.WeightsSHA256, got.WeightsSHA256)
			assert.Equal(t, promisedPoints(calm), promisedPoints(got))
		})
	}
}

func TestATransformerLearnsATextAndWritesSamples(t *testing.T) {
	outcome := simulate(t, textJob(t, 100), "steps=120", "optimizer.lr=0.02", "optimizer.schedule=cosine", "validate_every=30", "summaries.every.samples=60")
	steps, losses := series(outcome, "validation/loss")
	assert.Equal(t, []int64{30, 60, 90, 120}, steps)
	assert.Less(t, losses[3], 0.5)
	var samples []string
	for _, point := range outcome.Points {
		if point.Tag == "sample" {
			samples = append(samples, point.Value.Text())
			assert.True(t, utf8.ValidString(point.Value.Text()))
		}
	}
	require.Len(t, samples, 2)
	assert.Contains(t, samples[1], "sleeps. The ")
}

func TestARunWithoutValidationStillWritesASample(t *testing.T) {
	outcome := simulate(t, textJob(t, 10), "data.validation_fraction=0")
	assert.NotContains(t, outcome.Metrics, "validation/loss")
	assert.True(t, slices.ContainsFunc(outcome.Points, func(p summary.Point) bool { return p.Tag == "sample" }))
}

func TestValidationStaysASmallPartOfARunOnALargeText(t *testing.T) {
	const windows, parameters = 1 << 30, 836_736
	s := settings{Batch: 12, Model: models.Keys{Context: 64}}
	open := planTextValidation(windows, parameters, replica.Spec{Replicas: 4, Steps: 50}, s)
	assert.Equal(t, open, planTextValidation(windows, parameters, replica.Spec{Replicas: 4, Steps: maxSteps}, s), "a run may be made longer")
	assert.Equal(t, 320, open.rows)

	s.Optimizer.Schedule = scheduleCosine
	for _, steps := range []int64{2000, 100_000, maxSteps} {
		plan := planTextValidation(windows, parameters, replica.Spec{Replicas: 4, Steps: steps}, s)
		times := ceilDiv(steps, plan.every)
		assert.GreaterOrEqual(t, times, int64(4))
		assert.LessOrEqual(t, times*int64(plan.rows), steps*12*4/10)
		assert.True(t, plan.due(steps))
	}
	assert.Equal(t, 2217, planTextValidation(2217, parameters, replica.Spec{Replicas: 4, Steps: 2000}, s).rows, "the reference job reads all")
}

func TestATextAloneGetsAJobThatReadsBackTheSame(t *testing.T) {
	ownCache(t)
	for _, c := range []struct {
		lines      int
		sets, want []string
	}{
		{100_000, []string{"data.task=language"}, []string{"steps = 2500", "batch = 8", "replicas = 4", "context = 128", "inner = 352", "heads = 4", "'cosine'"}},
		{2, []string{"model.kind=transformer", "optimizer.warmup=0", "patience=0"}, []string{"steps = 200", "context = 28"}},
		{50, []string{"data.task=language"}, []string{"steps = 200", "patience = 10"}},
		{50, []string{"model.init=" + tiedCheckpoint, "model.lora=2"}, []string{"context = 96", "kv_heads = 2", "lr = 0.0005", "kind = 'transformer'"}},
		{50, []string{"data.tokenizer=" + tiedCheckpoint + "/tokenizer.json", "epochs=3"}, []string{"task = 'language'", "'constant'"}},
	} {
		job := prepare(t, "", append(c.sets, "data.train="+write(t, t.TempDir(), "book.txt", story(c.lines)))...)
		for _, line := range c.want {
			assert.Contains(t, job.Source, line+"\n")
		}
		again, _, err := ParseJob(job.Source, nil)
		require.NoError(t, err)
		assert.Equal(t, job, again)
	}
}

func TestUnderLoRATheStateHoldsOnlyAdapters(t *testing.T) {
	ownCache(t)
	sets := []string{"data.train=" + write(t, t.TempDir(), "book.txt", story(50)), "model.init=" + tiedCheckpoint, "steps=20", "batch=2", "optimizer.lr=0.02"}
	outcome := simulate(t, "", append(sets, "model.lora=2")...)
	for name := range outcome.State {
		assert.Regexp(t, `lora_[AB]|^latest/metrics$|step`, name)
	}
	_, losses := series(outcome, "train/loss")
	_, full := series(simulate(t, "", sets...), "train/loss")
	assert.InDelta(t, full[0], losses[0], 1e-5, "both start from the checkpoint")
	assert.Less(t, losses[19], losses[0]-1)
}

func TestFrozenWeightsOfATransformerStay(t *testing.T) {
	path := textJob(t, 20)
	before, after := simulate(t, path, "optimizer.lr=0"), simulate(t, path, `model.freeze=["model.embed_tokens.*"]`)
	assert.Equal(t, floatsOf(t, before, "model.embed_tokens.weight"), floatsOf(t, after, "model.embed_tokens.weight"))
	assert.NotEqual(t, floatsOf(t, before, "model.norm.weight"), floatsOf(t, after, "model.norm.weight"))
}

func TestKeysThatDoNotSuitATextAreRefused(t *testing.T) {
	ownCache(t)
	path := textJob(t, 20)
	checkpoint, err := filepath.Abs(tiedCheckpoint)
	require.NoError(t, err)
	for sets, want := range map[string]string{
		"data.target=y":                         "data.target is for tables",
		"loss.balance=true":                     "loss.balance is for tables",
		"model.hidden=[4]":                      `model.hidden is for model.kind = "mlp"`,
		"model.kind=mlp":                        `data.task is "language", which this kind of model cannot learn`,
		"model.layers=0":                        "model.layers must be above 0",
		"model.context=-1":                      "model.context must be from 1",
		"model.context=500":                     "model.context is 500, but the text has only 294 tokens to train on",
		"model.heads=3":                         "model.heads must divide the width of 16",
		"model.heads=4 model.kv_heads=3":        "model.kv_heads must divide",
		"model.heads=16":                        "into heads of an even size, and 16 does not",
		"model.head_size=3":                     "model.head_size is 3",
		"model.width=-8":                        "model.width must be from 1",
		"model.lora=17":                         "model.lora must be from 0 to 16",
		"model.rope_theta=nan":                  "model.rope_theta must be at least 1",
		"batch=1000000000":                      "batch gives a replica",
		"data.tokenizer=" + path:                "job.toml",
		"data.tokenizer=" + checkpoint:          "data.tokenizer is a folder",
		"data.train=" + digitsPath:              "which needs a text",
		"data.validation=absent.txt":            "absent.txt",
		"model.init=" + checkpoint:              "model.layers is 1, but the model of model.init has 2",
		"model.init=" + filepath.Dir(path):      "config.json is missing",
		"data.validation_fraction=0 patience=1": "patience needs rows",
		"model.init=" + checkpoint + " model.layers=2 model.context=97":                         "was made for at most 96 tokens",
		"model.init=" + checkpoint + " model.layers=2 model.tie_embeddings=false":               "model.tie_embeddings is false",
		"model.init=" + checkpoint + " data.tokenizer=" + checkpoint + "/../old/tokenizer.json": "data.tokenizer is not the tokeniser",
	} {
		_, _, err := ReadJob(path, strings.Fields(sets))
		assert.ErrorContains(t, err, want, sets)
	}
	for set, want := range map[string]string{
		"model.context=8":        `model.context is for data.task = "language"`,
		"model.layers=2":         `model.layers is for model.kind = "transformer"`,
		"model.kind=transformer": `it needs data.task = "language"`,
	} {
		_, _, err := ReadJob(smallJob(t, 10), []string{set})
		assert.ErrorContains(t, err, want, set)
	}
	_, _, err = ReadJob("", []string{"data.train=" + path, "model.init=mistyped"})
	assert.ErrorContains(t, err, "model.init cannot be read")
}

type widthKeys struct {
	Width int `toml:"width"`
}

func TestAUsersTransformerHidesTheBuiltInOne(t *testing.T) {
	kind := KindOf(model.NewKind("transformer", widthKeys{Width: 4}, func(b model.Blueprint, k widthKeys) (model.Network, error) {
		layers := nn.NewBuilder(b.Seed)
		in, out := layers.Linear("in", b.Features, k.Width), layers.Linear("out", k.Width, b.Outputs)
		forward := func(p model.Pass) nn.Value { return out.Forward(p.Tape, in.Forward(p.Tape, p.Features)) }
		return model.Network{Params: layers.Params(), Forward: forward}, layers.Err()
	}))
	result, dir := trainToFolder(t, kind, smallJob(t, 20), "model.kind=transformer", "model.width=3", "steps=2")
	assert.Equal(t, []int{3, 2}, result.State["in.weight"].Dims())
	_, err := Load(dir, kind)
	require.NoError(t, err)
	_, err = Load(dir)
	assert.ErrorContains(t, err, `this program has no model of kind "transformer"`)

	_, _, err = ReadJob(smallJob(t, 20), []string{"model.kind=transformer", "model.heads=2"}, kind)
	assert.ErrorContains(t, err, "which this program's own hides")
	_, _, err = ReadJob(textJob(t, 20), nil, kind)
	assert.ErrorContains(t, err, "hides the default")
}
