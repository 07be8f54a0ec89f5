package models

import (
	"math"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
)

// predictionColumn is the name of a built-in task's answer.
const predictionColumn = "prediction"

// regression lowers the squared error of the standardised target, and reports in the target's units.
func regression(target model.Column) model.Task {
	rmse := func(total model.Tally) (float64, bool) {
		mean, defined := Mean(total)
		return math.Sqrt(mean) * target.Scale, defined
	}
	target.Name = predictionColumn
	return model.Task{
		Loss:    squaredError,
		Metrics: []model.Metric{{Name: "rmse", Measure: measureLoss(squaredError), Finish: rmse}},
		Columns: []model.Column{target},
	}
}

func squaredError(p model.Pass, outputs nn.Value) (nn.Value, float64) {
	return p.Tape.SquaredError(outputs, p.Targets), float64(p.Rows)
}
