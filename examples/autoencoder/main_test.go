package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/lockstep-examples/internal/exampletest"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

// zero is the first of the digits.
const zero = "0,0,5,13,9,1,0,0,0,0,13,15,10,15,5,0,0,3,15,2,0,11,8,0,0,4,12,0,0,8,8,0," +
	"0,5,8,0,0,9,8,0,0,4,11,0,1,12,7,0,0,2,14,5,10,12,0,0,0,0,6,13,10,0,0,0"

func TestItRestoresADigitAndNotAPattern(t *testing.T) {
	run := exampletest.Train(t, "--set", "epochs=20")
	figures := exampletest.Eval(t, run, "../../train/digits.csv.gz")
	assert.Equal(t, 1797.0, figures["rows"])
	assert.Less(t, figures["loss"], 0.3, "guessing the means would cost 1")

	var names []string
	for i := range 64 {
		names = append(names, fmt.Sprint("pixel_", i))
	}
	stripes := strings.Repeat("0,0,16,0,16,0,0,0,0,0,0,16,0,16,0,0,", 4)
	rows := exampletest.Predict(t, run, strings.Join(names, ",")+"\n"+zero+"\n"+strings.TrimSuffix(stripes, ",")+"\n")
	require.Len(t, rows, 3)
	cell := func(row int, column string) float64 {
		value, err := strconv.ParseFloat(rows[row][slices.Index(rows[0], column)], 64)
		require.NoError(t, err)
		return value
	}
	assert.Equal(t, []string{"error", "code_0"}, rows[0][:2])
	assert.InDelta(t, 13, cell(1, "pixel_3"), 3)
	assert.InDelta(t, 0, cell(1, "pixel_36"), 3)
	assert.Greater(t, cell(2, "error"), 4*cell(1, "error"))
}
