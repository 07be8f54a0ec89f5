// Package scores works out what "lockstep eval" says beyond a task's own metrics: a baseline, the errors of each class, and what each column is worth.
package scores

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
)

// A Tally takes the batches of a model with the built-in predictions.
type Tally struct {
	target encode.Target
	// confusion counts the rows of each actual and predicted class. An actual class that training never saw is -1.
	confusion map[[2]int]int
	// These are of a number, as it is standardised.
	rows                                   int
	first, sum, squares, absolute, squared float64
}

// NewTally returns the tally of no rows.
func NewTally(e *encode.Encoder) *Tally {
	t := &Tally{confusion: map[[2]int]int{}}
	if e.SingleTarget() {
		t.target = e.Targets()[0]
	}
	return t
}

// Add takes a batch with the network's outputs. It ignores one without those.
func (t *Tally) Add(b *encode.Batch, outputs []float32) {
	for row := 0; row < b.Rows && outputs != nil; row++ {
		t.rows++
		if classes := len(t.target.Classes); classes > 0 {
			logits := outputs[row*classes:][:classes]
			t.confusion[[2]int{int(b.Labels[row]), slices.Index(logits, slices.Max(logits))}]++
			continue
		}
		actual := float64(b.Targets[row])
		if t.rows == 1 {
			t.first = actual // Distances from it leave no rounding error where every target is the same.
		}
		distance, miss := actual-t.first, float64(outputs[row])-actual
		t.sum, t.squares = t.sum+distance, t.squares+float64(distance*distance)
		t.absolute, t.squared = t.absolute+math.Abs(miss), t.squared+float64(miss*miss)
	}
}

// A Class is how a classifier does on one class.
type Class struct {
	Name string
	// Rows are of the class, Predicted were said to be, and Correct are both.
	Rows, Predicted, Correct int
}

// Precision is the share of the class's predictions that are right. It is NaN if there are none.
func (c Class) Precision() float64 { return float64(c.Correct) / float64(c.Predicted) }

// Recall is the share of the class's rows that are found. It is NaN if there are none.
func (c Class) Recall() float64 { return float64(c.Correct) / float64(c.Rows) }

// Details are what a Tally comes to.
type Details struct {
	// Figures are as a task's metrics are.
	Figures map[string]float64
	// Baseline says what the baseline always predicts.
	Baseline string
	Classes  []Class
	// Confusion counts rows by the indices of their actual and predicted classes. An actual class that training never saw is -1.
	Confusion map[[2]int]int
	// Importance is nil unless it was asked for.
	Importance *Importance
}

// Details has nothing for a task with its own predictions. The baseline is that of the rows that are measured, which no constant could beat.
func (t *Tally) Details() Details {
	switch {
	case t.rows == 0:
		return Details{}
	case t.target.Classes != nil:
		return t.classDetails()
	}
	n := float64(t.rows)
	shift := t.sum / n
	variance := max(t.squares/n-float64(shift*shift), 0)
	d := Details{Figures: map[string]float64{"mae": t.absolute / n * t.target.Scale, "baseline_rmse": math.Sqrt(variance) * t.target.Scale}}
	if variance > 0 {
		d.Figures["r2"] = 1 - t.squared/n/variance
	}
	d.Baseline = fmt.Sprintf("the mean, %.6g", float64((t.first+shift)*t.target.Scale)+t.target.Center)
	return d
}

func (t *Tally) classDetails() Details {
	d := Details{Classes: make([]Class, len(t.target.Classes)), Confusion: t.confusion}
	for i, name := range t.target.Classes {
		d.Classes[i].Name = name
	}
	for pair, rows := range t.confusion {
		actual, predicted := pair[0], pair[1]
		if d.Classes[predicted].Predicted += rows; actual >= 0 {
			d.Classes[actual].Rows += rows
		}
		if actual == predicted {
			d.Classes[actual].Correct += rows
		}
	}
	// As in scikit-learn, the means are over the classes that some row has or is given, and an undefined share counts as 0.
	var precision, recall, present float64
	for _, c := range d.Classes {
		if c.Correct > 0 {
			precision, recall = precision+c.Precision(), recall+c.Recall()
		}
		if c.Rows+c.Predicted > 0 {
			present++
		}
	}
	commonest := slices.MaxFunc(d.Classes, func(a, b Class) int { return a.Rows - b.Rows })
	d.Baseline = "the commonest class, " + cell.Quote(commonest.Name)
	d.Figures = map[string]float64{"baseline_accuracy": float64(commonest.Rows) / float64(t.rows), "macro_precision": precision / present, "macro_recall": recall / present}
	return d
}
