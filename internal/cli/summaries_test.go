package cli_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSummariesListsTagsAndPrintsTheSamePointsInEachFormat(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	done := f.run("train", "job.toml", "--run", "run", "--json").done()

	listing := f.run("summaries", "run").stdout()
	assert.Regexp(t, `^tag +kind +points +last step +last value\n`, listing)
	assert.Regexp(t, `\ntrain/loss +scalar +20 +20 +\d`, listing)

	csv := f.run("summaries", "run", "--format", "csv").lines
	require.Equal(t, "tag,step,value", csv[0])
	assert.Contains(t, csv, fmt.Sprint("validation/loss,20,", done.Metrics["validation/loss"]))

	var fromJSON []string
	for _, line := range f.run("summaries", "run", "--format", "json").lines {
		var point struct {
			Tag   string
			Step  int
			Value float64
		}
		require.NoError(t, json.Unmarshal([]byte(line), &point))
		fromJSON = append(fromJSON, fmt.Sprintf("%s,%d,%v", point.Tag, point.Step, point.Value))
	}
	assert.Equal(t, csv[1:], fromJSON)

	table := f.run("summaries", "run", "train/lo*").lines
	require.Len(t, table, 21)
	for _, row := range table {
		assert.Contains(t, csv, strings.Join(strings.Fields(row), ","))
	}
}
