package models

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/summary"
)

// LossMetric names the mean loss, which every task reports.
const LossMetric = "loss"

// maxMetrics keeps the tallies well within the tensors that a round may return.
const maxMetrics = 1024

// completeTask checks the network's task, and takes what that leaves out from the built-in task for the target.
func (m *Model) completeTask(p Problem) error {
	task, own := &m.Task, m.Task
	ownPredictions := own.Predict != nil || own.Columns != nil
	m.OwnLoss, m.OwnPredictions = own.Loss != nil, ownPredictions
	m.OwnTask = own.Loss != nil || ownPredictions || len(own.Metrics) > 0
	switch {
	case own.Loss == nil && p.Context > 0:
		task.Loss, m.Outputs = crossEntropy(nil), p.Outputs
	case own.Loss == nil && len(p.Targets) == 0:
		return ErrNoTarget
	case own.Loss == nil && !p.SingleTarget:
		return errors.New("the built-in loss takes the one target of data.target: for a list of targets, give the network's Task a Loss")
	}
	task.Metrics = nil
	if p.SingleTarget {
		builtIn := builtInTask(p.Targets[0])
		if own.Loss == nil {
			task.Loss, m.Outputs = builtIn.Loss, p.Outputs
		}
		if !ownPredictions {
			task.Metrics, task.Columns, task.Predict = builtIn.Metrics, builtIn.Columns, builtIn.Predict
			m.Outputs, m.Classes = p.Outputs, p.Targets[0].Classes
		}
	}
	if err := cmp.Or(checkMetrics(own.Metrics, task.Metrics), checkColumns(own.Columns)); err != nil {
		return err
	}
	task.Metrics = append(task.Metrics, own.Metrics...)
	for i := range task.Metrics {
		if task.Metrics[i].Finish == nil {
			task.Metrics[i].Finish = Mean
		}
	}
	if task.Predict == nil {
		task.Predict = func(_ model.Pass, outputs nn.Value) nn.Value { return outputs }
	}
	return nil
}

func builtInTask(target model.Column) model.Task {
	if len(target.Classes) > 0 {
		return classification(target.Classes)
	}
	return regression(target)
}

// Mean is the default Finish of a metric.
func Mean(total model.Tally) (float64, bool) { return total.Sum / total.Count, total.Count != 0 }

// measureLoss makes a loss serve as a metric.
func measureLoss(loss func(model.Pass, nn.Value) (nn.Value, float64)) func(model.Pass, nn.Value) model.Tally {
	return func(p model.Pass, outputs nn.Value) model.Tally {
		sum, count := loss(p, outputs)
		return model.Tally{Sum: sum.Scalar(), Count: count}
	}
}

func checkMetrics(own, builtIn []model.Metric) error {
	if len(own) > maxMetrics {
		return fmt.Errorf("the task has %d metrics, and the limit is %d", len(own), maxMetrics)
	}
	ours := []string{LossMetric, "rows"} // eval reports the rows beside the metrics
	for _, metric := range builtIn {
		ours = append(ours, metric.Name)
	}
	seen := map[string]bool{}
	for _, metric := range own {
		tag, folded := "validation/"+metric.Name, strings.ToLower(metric.Name) // tags that differ only in case collide
		switch {
		case metric.Name == "" || summary.CleanTag(metric.Name) != metric.Name || len(tag) > summary.MaxTagLength:
			return fmt.Errorf(`metric %.40q needs a short name of letters, digits, "_", "-", "." and "/"`, metric.Name)
		case slices.Contains(ours, folded):
			return fmt.Errorf("metric %q has the name of a figure that Lockstep reports: choose another", metric.Name)
		case seen[folded]:
			return fmt.Errorf("two metrics are called %q", metric.Name)
		case metric.Measure == nil:
			return fmt.Errorf("metric %q has no Measure", metric.Name)
		}
		seen[folded] = true
	}
	return nil
}

func checkColumns(columns []model.Column) error {
	if columns != nil && len(columns) == 0 {
		return errors.New("the task's Columns are empty: list one, or leave them nil")
	}
	seen := map[string]bool{}
	for _, column := range columns {
		switch sum := column.Center + column.Scale; {
		case seen[column.Name]:
			return fmt.Errorf("two of the task's Columns are called %q", column.Name)
		case math.IsNaN(sum) || math.IsInf(sum, 0) || column.Scale == 0 && column.Center != 0:
			return fmt.Errorf("the task's column %q has the Center %v and the Scale %v: give a finite Scale other than 0", column.Name, column.Center, column.Scale)
		}
		seen[column.Name] = true
	}
	return nil
}
