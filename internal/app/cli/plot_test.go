package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

func TestPlotAndTensorBoardTakeRunsWithDifferentTags(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	f.run("train", "job.toml", "--run", "trained")
	writer, err := store.Open(filepath.Join(f.Path, "own"), store.Job{Program: "own"})
	require.NoError(t, err)
	require.NoError(t, writer.Record(1, func(s summary.Scope) {
		s.Scalar("inertia", 2)
		s.Text("note", "hello")
	}))
	require.NoError(t, writer.Close())

	assert.Regexp(t, `(?s)^train/loss\n.*\nvalidation/accuracy\n.*\nvalidation/loss\n`, f.run("plot", "trained").Stdout())
	assert.Regexp(t, `^inertia\n`, f.run("plot", "own").Stdout())
	assert.Equal(t, "both.SVG: 3 charts", f.run("plot", "trained", "own", "--tag", "*/loss", "--tag", "inertia", "--log", "-o", "both.SVG").Stdout())
	svg, err := os.ReadFile(filepath.Join(f.Path, "both.SVG"))
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(svg), ">own<"))
	assert.Equal(t, 2, strings.Count(string(svg), ">trained<"))

	points := len(f.run("summaries", "trained", "--format", "json").Lines)
	for range 2 {
		assert.Contains(t, f.run("export", "trained", "--format", "tensorboard", "-o", "logs/a").Stdout(), fmt.Sprintf(": %d points", points))
	}
	files, err := filepath.Glob(filepath.Join(f.Path, "logs", "a", "*"))
	require.NoError(t, err)
	assert.Len(t, files, 1)

	for args, names := range map[string]string{
		"plot traind":                                     "trained",
		"plot trained --tag train/los":                    "train/loss",
		"plot own --tag note":                             "only scalars",
		"plot own -o a.jpg":                               ".svg or .png",
		"plot own -o absent/a.svg":                        "absent/a.svg",
		"export own --format tensorboard -o job.toml":     "job.toml",
		"export absent --format tensorboard -o logs/none": "absent",
	} {
		assert.Contains(t, f.refusal(2, strings.Fields(args)...), names, args)
	}
}
