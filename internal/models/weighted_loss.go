package models

import (
	"slices"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// WeighLoss changes the built-in loss that training lowers and early stopping watches. The reported loss stays unweighted.
// ClassWeights may be nil, and byRow says that passes have Weights. Only training calls this, so package serve does not link it.
func (m *Model) WeighLoss(p Problem, classWeights []float32, byRow bool) error {
	switch {
	case m.OwnLoss && classWeights != nil:
		return jobkey.Bad("loss", "weighs classes in the built-in loss, but the task has its own Loss: remove loss.balance and loss.class_weights")
	case m.OwnLoss, classWeights == nil && !byRow:
		return nil
	}
	task := &m.Task
	task.Metrics = slices.Insert(task.Metrics, 0, model.Metric{Name: LossMetric, Measure: measureLoss(task.Loss), Finish: Mean})
	switch {
	case !byRow:
		task.Loss = crossEntropy(classWeights)
	case len(p.Targets[0].Classes) > 0:
		task.Loss = rowWeightedCrossEntropy(classWeights)
	default:
		task.Loss = rowWeightedSquaredError
	}
	return nil
}

// rowWeightedCrossEntropy multiplies each row's weight by its class's, if there are class weights.
func rowWeightedCrossEntropy(classWeights []float32) func(model.Pass, nn.Value) (nn.Value, float64) {
	return func(p model.Pass, logits nn.Value) (nn.Value, float64) {
		weights := slices.Clone(p.Weights)
		for row, label := range p.Labels {
			if label < 0 {
				weights[row] = 0
			} else if classWeights != nil {
				weights[row] *= classWeights[label]
			}
		}
		return weightedSum(p, p.Tape.SoftmaxCrossEntropyEach(logits, p.Labels, -1), weights)
	}
}

func rowWeightedSquaredError(p model.Pass, outputs nn.Value) (nn.Value, float64) {
	return weightedSum(p, p.Tape.SquaredErrorEach(outputs, p.Targets), p.Weights)
}

// weightedSum takes a loss for each row, and counts the rows' weights.
func weightedSum(p model.Pass, losses nn.Value, weights []float32) (nn.Value, float64) {
	count := 0.0
	for _, weight := range weights {
		count += float64(weight)
	}
	factors, err := tensor.FromSlice(weights)
	if err != nil || count == 0 {
		return p.Tape.Constant(0), 0
	}
	return p.Tape.Sum(p.Tape.Multiply(p.Tape.Reshape(losses, p.Rows), p.Tape.Input(factors))), count
}
