package train

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/jobfile"
	"github.com/lockstep/lockstep/internal/testing/compat"
	"github.com/lockstep/lockstep/store"
)

const dataTable = "[data]\ntrain = 'rows.csv'\ntarget = 'y'\n"

func write(t testing.TB, folder, name, content string) string {
	path := filepath.Join(folder, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestEveryKeyButTheDataHasADefault(t *testing.T) {
	folder := t.TempDir()
	job, err := readKeys(write(t, folder, "job.toml", "\ufeff"+strings.ReplaceAll(dataTable, "\n", "\r\n")), nil, nil)
	require.NoError(t, err)
	assert.Equal(t, jobKeys{
		Replicas: 8, Batch: 128, Audit: true,
		Data:      dataKeys{Train: jobkey.Paths{filepath.Join(folder, "rows.csv")}, Options: data.Options{Target: "y"}, ValidationFraction: 0.2},
		Model:     models.Keys{},
		Optimizer: optimizerKeys{Kind: "adamw", LR: 0.001, Schedule: "constant"},
	}, job)
}

func TestSetsOverrideTheFile(t *testing.T) {
	path := write(t, t.TempDir(), "job.toml", "epochs = 5\nmodel.hidden = [3]\noptimizer = {kind = 'sgd', momentum = 0.9}\n"+dataTable)
	job, err := readKeys(path, []string{
		"steps=7", "optimizer.lr = 1", "optimizer.kind=adamw", `model.kind="linear"`,
		"data.target=2024", "data.train=a=b.csv", "audit=false", "checkpoint_every=90s",
	}, nil)
	require.NoError(t, err)
	here, err := filepath.Abs("a=b.csv")
	require.NoError(t, err)
	assert.Equal(t, jobKeys{
		Replicas: 8, Batch: 128, Steps: 7, CheckpointEvery: 90 * time.Second,
		Data:      dataKeys{Train: jobkey.Paths{here}, Options: data.Options{Target: "2024"}, ValidationFraction: 0.2},
		Model:     models.Keys{Kind: "linear"},
		Optimizer: optimizerKeys{Kind: "adamw", LR: 1, Schedule: "constant"},
		stated:    []string{"model.hidden", "optimizer.lr"},
	}, job)

	source, err := job.source()
	require.NoError(t, err)
	again, err := parseKeys("", source, []string{"epochs=2"}, nil)
	require.NoError(t, err)
	job.Steps, job.Epochs, job.stated = 0, 2, again.stated
	assert.Equal(t, job, again)
}

func TestOwnDataWithoutAFileTakesNothingFromTheDigits(t *testing.T) {
	sets := []string{"data.train=rows.csv", "data.target=y"}
	job, err := readKeys("", sets, nil)
	require.NoError(t, err)
	want, err := parseKeys("", "", sets, nil)
	require.NoError(t, err)
	assert.Equal(t, want, job)
}

func TestBadJobFilesNameTheLineAndKey(t *testing.T) {
	for source, want := range map[string]string{
		"\nbach = 3":                              `job:2: unknown key "bach"; did you mean batch?`,
		"[model]\n\nhiden = [1]":                  `job:3: unknown key "model.hiden"; did you mean model.hidden?`,
		"[optimiser]\nlr = 1":                     `job:2: unknown key "optimiser.lr"; did you mean optimizer.lr?`,
		"[mudel]":                                 `job:1: unknown key "mudel"; did you mean model.kind?`,
		"[model]\nepochs = 1":                     `did you mean epochs?`,
		"\noptimizer = {learning_rate = 1}":       `job:2: unknown key "optimizer.learning_rate"; did you mean optimizer.lr?`,
		"model = 'mlp'":                           `job:1: model is a table of keys, not "mlp"; did you mean model.kind?`,
		"model.iint = 'a'":                        `did you mean model.init?`,
		"augmentation = 1":                        `job:1: unknown key "augmentation"`,
		"\nbatch = = 3":                           "job:2: toml: ",
		"\nbatch =\u00a03":                        "job:2: unexpected U+00A0 in column 8",
		"model.kind = “mlp”":                      "job:1: unexpected U+201C '“' in column 14",
		"batch = 0":                               "job:1: batch must be from 1 to 1073741824, not 0",
		"batch = '3'":                             `job:1: batch must be a whole number, not "3"`,
		"batch = 3.0":                             "job:1: batch must be a whole number, not 3.0",
		"seed = -1":                               "job:1: seed must be a whole number, at least 0, not -1",
		"replicas = 1_000_000":                    "job:1: replicas must be from 1 to 4096",
		"epochs = 0":                              "job:1: epochs must be a whole number above 0, not 0",
		"epochs = 9_000_000_000_000_000_000":      "job:1: epochs must be from 1 to",
		"epochs = 1\nsteps = 2":                   "job:2: steps and epochs are both set",
		"gradient_dtype = 'float16'":              `job:1: gradient_dtype must be "float32" or "bfloat16", not "float16"`,
		"gradient_dtype = ''":                     `job:1: gradient_dtype must be "float32" or "bfloat16", not ""`,
		"audit = 'no'":                            "job:1: audit must be true or false",
		"checkpoint_every = 30":                   "job:1: checkpoint_every must be a duration",
		"optimizer.lr = nan":                      "job:1: optimizer.lr must be at least 0 and finite as a float32, not NaN",
		"optimizer.weight_decay = -1":             "job:1: optimizer.weight_decay must be at least 0",
		"optimizer.kind = 'adam'":                 `job:1: optimizer.kind must be "adamw" or "sgd", not "adam"`,
		"optimizer.momentum = 0.9":                `job:1: optimizer.momentum is for optimizer.kind = "sgd"`,
		"model.hidden = [4, 0]":                   "job:1: model.hidden must be from 1 to",
		"model.hidden = [4, 'x']":                 `job:1: model.hidden must be a list of whole numbers, such as [512, 512], not [4, "x"]`,
		"model.kind = 'linear'\nmodel.hidden=[1]": "job:2: model.hidden is for",
	} {
		_, err := parseKeys("", source+"\n"+dataTable, nil, nil)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "\n")
	}
	_, err := parseKeys("", "", nil, nil)
	require.ErrorContains(t, err, "job: data.train is missing")
}

func TestBadSetsNameThemselves(t *testing.T) {
	for set, want := range map[string]string{
		"batch":                      "--set batch: expected KEY=VALUE",
		"batch=0":                    "--set batch=0: batch must be from 1",
		"batch=1\nseed=2":            `--set "batch=1\nseed=2": batch must be a whole number`,
		"lr=1":                       `--set lr=1: unknown key "lr"; did you mean optimizer.lr?`,
		"data.validation_fraction=1": "data.validation_fraction must be at least 0 and below 1",
		"data.train_labels=x":        "data.train_labels is for arrays",
		"data.split=0.2":             `unknown key "data.split"; did you mean data.split_by or data.split_after?`,
		"data.sheet=1":               `unknown key "data.sheet"; [data] has train, train_labels, `,
		"data.train=['a', 3]":        "data.train must be a string, or a list of them",
		"data.century_start=30":      "data.century_start must be from 1000",
		"data.not_missing=['x']":     `data.not_missing lists "x"`,
		"data.weight=Y":              `data.weight is "Y", which is the target`,
		"data.target=":               "data.target is missing",
	} {
		_, err := parseKeys("", dataTable, []string{set}, nil)
		require.ErrorContains(t, err, want)
	}
}

func TestAJobSaysHowOftenEachCollectionIsWritten(t *testing.T) {
	job, err := parseKeys("", digitsJob+"\n[summaries.every]\ndefault = 5\nvalidation = 3\n", []string{"summaries.every.validation=0"}, nil)
	require.NoError(t, err)
	prepared, _, err := job.prepare(nil, store.Job{})
	require.NoError(t, err)
	assert.Equal(t, map[string]int64{"default": 5, "validation": 0, "gradients": 20, "weights": 500}, prepared.Every)
	again, err := parseKeys("", prepared.Source, nil, nil)
	require.NoError(t, err)
	assert.Equal(t, job.Summaries, again.Summaries)

	for source, want := range map[string]string{
		"summaries.every = 10":                 "job:1: summaries.every must give a number for each name, such as {default = 10}, not 10",
		"[summaries]\nevery = {defaults = 10}": `job:2: summaries.every.defaults is not a collection: name "default" or "validation"`,
		"summaries.every.default = -1":         "job:1: summaries.every.default must be from 0 to",
		"summaries.every.default = 0.5":        "job:1: summaries.every.default must be a whole number, not 0.5",
		`summaries.every."a\nb" = 1`:           `"summaries.every.a\nb" is not a collection`,
	} {
		_, err := parseKeys("", source+"\n"+dataTable, nil, nil)
		require.ErrorContains(t, err, want)
	}
}

func TestTheManualHasEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../docs/job-file.md")
	require.NoError(t, err)
	for _, key := range jobfile.Keys(new(jobKeys)) {
		assert.Contains(t, string(manual), "| `"+key+"` |")
	}
}

func TestTheReferenceJobReads(t *testing.T) {
	job, err := readKeys("../examples/fashion-mnist.toml", nil, nil)
	require.NoError(t, err)
	assert.Equal(t, []int{512, 512}, job.Model.Hidden)
}

func FuzzJobFile(f *testing.F) {
	f.Add(digitsJob, "steps=3")
	f.Add("model = {hidden = [1]}\n'a.b' = 1\n[[x]]\n"+dataTable, "model={kind='linear'}")
	f.Fuzz(func(t *testing.T, source, set string) {
		if _, err := parseKeys("", source, []string{set}, nil); err != nil {
			require.NotContains(t, err.Error(), "\n")
		}
	})
}

func TestJobFilesKeepTheirKeys(t *testing.T) {
	compat.Pin(t, "job-keys-train.txt", compat.JobKeys(jobfile.Places(new(defaultJob()))))
}
