package models

import (
	"errors"
	"slices"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensor/portable"
)

// classification lowers the cross-entropy. It predicts the likeliest class, and then each class's probability.
func classification(classes []string) model.Task {
	task := model.Task{
		Loss:    crossEntropy(nil),
		Metrics: []model.Metric{{Name: "accuracy", Measure: countCorrect}},
		Columns: []model.Column{{Name: predictionColumn, Classes: classes}},
		Predict: func(p model.Pass, logits nn.Value) nn.Value { return p.Tape.Apply(classify, logits) },
	}
	if len(classes) == 2 {
		task.Metrics = append(task.Metrics, model.Metric{Name: "auc", Measure: keepMargins, Finish: aucOfMargins})
	}
	for _, class := range classes {
		task.Columns = append(task.Columns, model.Column{Name: "probability_" + class})
	}
	return task
}

// crossEntropy takes nil for classes that all weigh 1.
func crossEntropy(classWeights []float32) func(model.Pass, nn.Value) (nn.Value, float64) {
	return func(p model.Pass, logits nn.Value) (nn.Value, float64) {
		logits, labels := knownRows(p, logits)
		switch {
		case len(labels) == 0:
			return p.Tape.Constant(0), 0
		case classWeights == nil:
			return p.Tape.SoftmaxCrossEntropy(logits, labels), float64(len(labels))
		}
		count := 0.0
		for _, label := range labels {
			count += float64(classWeights[label])
		}
		return p.Tape.WeightedSoftmaxCrossEntropy(logits, labels, classWeights), count
	}
}

// knownRows leaves out the rows of a class that training never saw, which have no loss.
func knownRows(p model.Pass, logits nn.Value) (nn.Value, []int32) {
	if !slices.Contains(p.Labels, -1) {
		return logits, p.Labels
	}
	var rows, labels []int32
	for row, label := range p.Labels {
		if label >= 0 {
			rows, labels = append(rows, int32(row)), append(labels, label)
		}
	}
	if len(rows) == 0 {
		return nn.Value{}, nil
	}
	return p.Tape.Embedding(logits, rows), labels
}

// likeliest returns the index of the highest logit, and the first among equals.
func likeliest(logits []float32) int { return slices.Index(logits, slices.Max(logits)) }

// countCorrect counts a row of an unknown class as wrong.
func countCorrect(p model.Pass, outputs nn.Value) model.Tally {
	tally, logits := model.Tally{Count: float64(p.Rows)}, model.Floats(outputs)
	classes := len(logits) / p.Rows
	for row, label := range p.Labels {
		if label >= 0 && likeliest(logits[row*classes:][:classes]) == int(label) {
			tally.Sum++
		}
	}
	return tally
}

// classify turns each row of logits into the index of the likeliest class, and then the probabilities.
var classify = nn.Op{
	Name: "classify",
	Forward: func(e *tensor.Engine, inputs []tensor.Tensor) (tensor.Tensor, error) {
		rows, classes := inputs[0].Dim(0), inputs[0].Dim(1)
		result, resultErr := e.Empty(tensor.Float32, rows, 1+classes)
		scratch, scratchErr := e.Empty(tensor.Float64, classes)
		logits, logitsErr := tensor.Data[float32](inputs[0])
		into, intoErr := tensor.Data[float32](result)
		shares, sharesErr := tensor.Data[float64](scratch)
		if err := errors.Join(resultErr, scratchErr, logitsErr, intoErr, sharesErr); err != nil {
			return tensor.Tensor{}, err
		}
		for row := range rows {
			classifyRow(into[row*(1+classes):], logits[row*classes:][:classes], shares)
		}
		return result, nil
	},
	Backward: func(*tensor.Engine, []tensor.Tensor, tensor.Tensor, tensor.Tensor) ([]tensor.Tensor, error) {
		return nil, errors.New("a prediction has no gradient")
	},
}

func classifyRow(into, logits []float32, shares []float64) {
	highest, total := float64(slices.Max(logits)), 0.0
	for i, logit := range logits {
		shares[i] = portable.Exp(float64(logit) - highest)
		total += shares[i]
	}
	into[0] = float32(likeliest(logits))
	for i, share := range shares {
		into[1+i] = float32(share / total)
	}
}
