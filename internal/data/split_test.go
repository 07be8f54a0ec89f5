package data

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// loadTwice also checks that a worker, which follows the stored preprocessing, gets the same rows.
func loadTwice(t *testing.T, config Config) *Dataset {
	t.Helper()
	d, err := Load(config)
	require.NoError(t, err)
	stored, err := json.Marshal(d.Encoder)
	require.NoError(t, err)
	config.Stored = string(stored)
	again, err := Load(config)
	require.NoError(t, err)
	assertSameBatch(t, gather(d.Train), gather(again.Train))
	assertSameBatch(t, gather(d.Validation), gather(again.Validation))
	return d
}

func TestEachGroupStaysOnOneSide(t *testing.T) {
	const groups = 50
	content := generate("patient,x,y", 1000, func(i int) string {
		return fmt.Sprintf([]string{"p%d,%d,%d", "P%d,%d,%d"}[i/groups%2], i%groups, i%7, i%2)
	})
	held := func(seed uint64) []int32 {
		d := loadTwice(t, Config{Train: file("t", content), Options: Options{Target: "y", SplitBy: "Patient"}, ValidationFraction: 0.2, Seed: seed})
		assert.Equal(t, []string{"x"}, d.Encoder.Columns())
		require.Equal(t, 200, d.Validation.Len())
		for _, row := range d.Train.rows {
			require.False(t, slices.ContainsFunc(d.Validation.rows, func(other int32) bool { return other%groups == row%groups }))
		}
		return d.Validation.rows
	}
	assert.NotEqual(t, held(0), held(1))
}

func TestValidationTakesTheLatestRows(t *testing.T) {
	dayOf := func(row int) int { return row * 37 % 100 / 4 } // four rows of each day, in no order
	for _, layout := range []string{time.DateOnly, "01/02/2006", "2.1.2006", "20060102"} {
		content := generate("day,x,y", 100, func(i int) string {
			return fmt.Sprintf("%s,%d,%d", time.Date(2024, 12, 1+2*dayOf(i), 0, 0, 0, 0, time.UTC).Format(layout), i%7, i%2)
		}) + "NA,1,1\n2030-01-01,1,\n"
		d := loadTwice(t, Config{Train: file("t", content), Options: Options{Target: "y", SplitAfter: "day"}, ValidationFraction: 0.21})
		require.Equal(t, 20, d.Validation.Len(), layout)
		for _, row := range d.Validation.rows {
			assert.GreaterOrEqual(t, dayOf(int(row)), 20, layout)
		}
		assert.Regexp(t, `the latest 20 of 101 rows, with "day" from 2025-?01-?10 on; training also has 1 row without a date`, notesOf(d))
	}
}

func TestAWeightIsNoFeature(t *testing.T) {
	d := loadTwice(t, Config{Train: file("t", "x,w,y\n1,0.5,p\n2,0,q\n3,2,q\n"), Validation: file("v", "x,y\n1,p\n"), Options: Options{Target: "y", Weight: "W"}})
	assert.Equal(t, []string{"x"}, d.Encoder.Columns())
	assert.Equal(t, []float32{0.5, 0, 2}, gather(d.Train).Weights)
	assert.Equal(t, []float32{1}, gather(d.Validation).Weights)
	assert.Contains(t, d.Notes, "the weight 0 keeps 1 training row out of the loss")
	for validation, want := range map[string]float32{`{"x":1,"y":"p"}`: 1, `{"x":1,"y":"p","w":3}`: 3, "x,w,y\n1,3,p\n": 3} {
		d := loadTwice(t, Config{Train: file("t", "x,w,y\n1,1,p\n2,2,q\n"), Validation: file("v", validation), Options: Options{Target: "y", Weight: "w"}})
		assert.Equal(t, []float32{want}, gather(d.Validation).Weights, validation)
	}
}

func TestBadSplitsAndWeightsNameTheCause(t *testing.T) {
	const content = "x,same,word,day,minus,gap,zero,y\n1,a,p,01/02/2024,1,1,0,p\n2,A.,q,02/03/2024,-1,,0,q\n"
	for want, options := range map[string]Options{
		"needs two groups":                             {SplitBy: "zero"},
		"too few different dates":                      {SplitAfter: "gap"},
		`line 2, column 3 ("word"): "p" is not a date`: {SplitAfter: "word"},
		"set data.date_order":                          {SplitAfter: "day"},
		`for data.split_by, has no column "sme"; did`:  {SplitBy: "sme"},
		"keep one": {SplitBy: "x", SplitAfter: "day"},
		`line 3, column 5 ("minus"): "-1" is no weight`: {Weight: "minus"},
		`line 3, column 6 ("gap"): has no value`:        {Weight: "gap"},
		"every training row has the weight 0":           {Weight: "zero"},
	} {
		options.Target, options.Columns = "y", map[string]string{"x": "number", "day": "ignore"}
		_, err := Load(Config{Train: file("t", content), Options: options, ValidationFraction: 0.5})
		assert.ErrorContains(t, err, want)
	}
}
