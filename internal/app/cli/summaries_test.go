package cli_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

func TestSummariesPrintsEveryKindAndFiltersByCollection(t *testing.T) {
	t.Parallel()
	f, dir := newFolder(t), filepath.Join(t.TempDir(), "run")
	run, err := store.Open(dir, store.Job{Program: "plain"})
	require.NoError(t, err)
	require.NoError(t, run.Record(1, func(s summary.Scope) {
		s.Histogram("h", tensor.Scalar(2.0))
		s.Text("note", "=1+1\x1b[2J\n", summary.Collections("notes"))
		s.Tensor("t", tensor.Scalar[int32](7))
	}))
	require.NoError(t, run.Close())

	const histogram = `{"count":1,"min":2,"max":2,"sum":2,"sum_squares":4,"nan":0,"pos_inf":0,"neg_inf":0,"buckets":[[2,2,1]]}`
	const small = `{"dtype":"int32","shape":[],"data":[7]}`
	quoted := func(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }
	for format, want := range map[string][]string{
		"table": {"tag       step  value", "h            1  count=1 min=2 mean=2 max=2", `note         1  =1+1\x1b[2J\n`, "t            1  int32 [] [7]"},
		"csv":   {"tag,step,value", "h,1," + quoted(histogram), `note,1,'=1+1\x1b[2J\n`, "t,1," + quoted(small)},
		"json": {
			`{"tag":"h","step":1,"kind":"histogram","value":` + histogram + "}",
			`{"tag":"note","step":1,"kind":"text","value":"=1+1\u001b[2J\n"}`,
			`{"tag":"t","step":1,"kind":"tensor","value":` + small + "}",
		},
	} {
		assert.Equal(t, want, f.run("summaries", dir, "*", "--format", format).Lines)
	}
	listing := f.run("summaries", dir, "--collection", "notes").Lines
	require.Len(t, listing, 2)
	assert.Equal(t, []string{"note", "text", "1", "1", `=1+1\x1b[2J\n`}, strings.Fields(listing[1]))
}

func TestSummariesListsTagsAndPrintsTheSamePointsInEachFormat(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	done := f.run("train", "job.toml", "--run", "run", "--json").Done()

	listing := f.run("summaries", "run").Stdout()
	assert.Regexp(t, `^tag +kind +points +last step +last value\n`, listing)
	assert.Regexp(t, `\ntrain/loss +scalar +20 +20 +\d`, listing)

	csv := f.run("summaries", "run", "--format", "csv").Lines
	require.Equal(t, "tag,step,value", csv[0])
	assert.Contains(t, csv, fmt.Sprint("validation/loss,20,", done.Metrics["validation/loss"]))

	var fromJSON []string
	for _, line := range f.run("summaries", "run", "--format", "json").Lines {
		var point struct {
			Tag   string
			Step  int
			Value float64
		}
		require.NoError(t, json.Unmarshal([]byte(line), &point))
		fromJSON = append(fromJSON, fmt.Sprintf("%s,%d,%v", point.Tag, point.Step, point.Value))
	}
	assert.Equal(t, csv[1:], fromJSON)

	table := f.run("summaries", "run", "train/lo*").Lines
	require.Len(t, table, 21)
	for _, row := range table {
		assert.Contains(t, csv, strings.Join(strings.Fields(row), ","))
	}
}
