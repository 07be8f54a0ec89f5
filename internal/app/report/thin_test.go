package report_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/app/report"
)

func TestAShortSeriesIsNotThinned(t *testing.T) {
	thinner := report.NewThinner(101)
	var want []report.Sample
	for step := range int64(101) {
		require.Equal(t, want, thinner.Samples())
		want = append(want, report.Sample{Step: step, Value: float64(step / 3 % 2)})
		thinner.Add(step, want[step].Value)
	}
	assert.Equal(t, want, thinner.Samples())
}

func TestThinningKeepsTheEndsTheSpikesAndTheGaps(t *testing.T) {
	special := map[int64]float64{1: 0.5, 333_333: 9, 333_334: math.Inf(1), 333_335: -9, 1_000_000: 0.5}
	thinner := report.NewThinner(100)
	for step := int64(1); step <= 1_000_000; step++ {
		value, ok := special[step]
		if !ok {
			value = float64(step % 2)
		}
		thinner.Add(step, value)
	}
	kept := thinner.Samples()
	assert.Equal(t, 1_000_000, thinner.Count())
	assert.InDelta(t, 77, len(kept), 27)
	for step, value := range special {
		assert.Contains(t, kept, report.Sample{Step: step, Value: value})
	}
	for i := 1; i < len(kept); i++ {
		assert.Less(t, kept[i-1].Step, kept[i].Step)
	}
}
