package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (f folder) snapshot() map[string]string {
	f.T.Helper()
	contents := map[string]string{}
	for _, name := range f.files() {
		data, _ := os.ReadFile(filepath.Join(f.Path, name)) // A folder has none.
		contents[name] = string(data)
	}
	return contents
}

func TestNoOutputReplacesDataAJobOrAPartOfARun(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	f.Write("held-out", smallTable+"1,1,1\n")
	f.Write("other.TSV", "x\n1\n")
	f.run("train", "job.toml", "--run", "first")
	f.run("export", "first", "-o", "start.safetensors")
	f.run("train", "job.toml", "--run", "run", "--set", "model.init=start.safetensors", "--set", "data.validation=held-out")
	require.NoError(t, os.Rename(filepath.Join(f.Path, "held-out"), filepath.Join(f.Path, "moved.svg")))
	require.NoError(t, os.Link(filepath.Join(f.Path, "rows.csv"), filepath.Join(f.Path, "linked.npz")))
	before := f.snapshot()

	for command, cause := range map[string]string{
		"export run --format npz -o rows.csv":               "the run's data.train",
		"export run --format npz -o run/../rows.csv":        "the run's data.train",
		"export run -o linked.npz":                          "the run's data.train",
		"export run -o start.safetensors":                   "the run's model.init",
		"export run --format npz -o moved.svg":              "the run's data.validation",
		"plot run -o moved.svg":                             "the run's data.validation",
		"export start.safetensors --format npz -o rows.csv": "holds data or a job",
		"export run --format npz -o other.TSV":              "holds data or a job",
		"export run --format npz -o job.toml":               "holds data or a job",
		"export run --format npz -o run/run.lock":           "the run's own",
		"export run --format npz -o run/live.json":          "the run's own",
		"export run --format npz -o first/run.db":           "the run's own",
		"export run -o first/checkpoints/a.safetensors":     "the run's own",
	} {
		assert.Contains(t, f.refusal(2, strings.Fields(command)...), cause, command)
		require.Equal(t, before, f.snapshot(), command)
	}

	f.Write("empty.gz", "")
	f.Write("old.npz", "anything")
	for _, output := range []string{"empty.gz", "old.npz", "old.npz", "new.csv", "run/model.npz", "run.db"} {
		f.run("export", "run", "--format", "npz", "-o", output)
	}
}
