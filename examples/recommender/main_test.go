package main

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/lockstep-examples/internal/exampletest"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

func TestItPredictsRatingsThatItHasNotSeen(t *testing.T) {
	run := exampletest.Train(t)
	figures := exampletest.Eval(t, run, "../synthetic/ratings-test.csv")
	assert.Less(t, figures["rmse"], 0.55, "guessing the mean would give 0.97")
	assert.Less(t, figures["mae"], 0.45)

	// The first two are test rows of 2 and 4 stars. Strangers get the average.
	rows := exampletest.Predict(t, run, "user,film\n88,29\n87,17\nnobody,nothing\n")
	require.Len(t, rows, 4)
	for i, want := range []float64{2, 4, 3} {
		stars, err := strconv.ParseFloat(rows[1+i][0], 64)
		require.NoError(t, err)
		assert.InDelta(t, want, stars, 0.5)
	}
}

func TestDataWithoutIDsIsRefused(t *testing.T) {
	_, stderr := exampletest.Run(t, 2, "train", "job.toml", "--set", "data.columns.user=number", "--run", t.TempDir())
	assert.Contains(t, stderr, `it needs two "id" columns`)
}
