package nn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/nn"
)

func TestSchedulesStartAfterTheWarmUp(t *testing.T) {
	for schedule, rates := range map[nn.Schedule][]float64{
		{}:                                     {2, 2, 2},
		{Kind: nn.ConstantSchedule, Warmup: 4}: {0.5, 1, 1.5, 2, 2},
		{Kind: nn.CosineSchedule, Warmup: 2, Steps: 5}:              {1, 2, 2, 1.5, 0.5},
		{Kind: nn.StepSchedule, Warmup: 1, StepSize: 2, Gamma: 0.5}: {2, 2, 2, 1, 1, 0.5},
	} {
		for i, rate := range rates {
			assert.InDelta(t, rate, schedule.Rate(2, int64(i+1)), 1e-15, "%+v at step %d", schedule, i+1)
		}
	}
}

func TestABadScheduleIsRefusedAndGivesNoRate(t *testing.T) {
	o := must(nn.NewSGD(nil, nn.SGDConfig{}))
	for message, schedule := range map[string]nn.Schedule{
		`Kind is "linear"`: {Kind: "linear"},
		"Steps is 0":       {Kind: nn.CosineSchedule},
		"StepSize is 0":    {Kind: nn.StepSchedule, Gamma: 0.5},
		"Gamma is NaN":     {Kind: nn.StepSchedule, StepSize: 1, Gamma: math.NaN()},
	} {
		assert.ErrorContains(t, o.SetSchedule(schedule), message)
		assert.True(t, math.IsNaN(schedule.Rate(1, 2)), message)
	}
	assert.ErrorContains(t, o.SetSchedule(nn.Schedule{Warmup: -1}), "Warmup is -1")
}
