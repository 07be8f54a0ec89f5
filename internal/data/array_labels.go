package data

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// A labelArray is a whole file of labels, with a column for each target. Without a file it has no columns.
type labelArray struct {
	values      []float64
	rows, width int
}

func readLabels(a *arrayFile) (labels labelArray, err error) {
	labels = labelArray{make([]float64, 0, a.rows*a.width), a.rows, a.width}
	for err == nil && a.chunk() > 0 {
		var chunk []float64
		chunk, err = a.read(a.chunk())
		labels.values = append(labels.values, chunk...)
	}
	return labels, err
}

func (l labelArray) row(i int) []float64 { return l.values[i*l.width:][:l.width] }

// hasTarget reports whether a row is to be used: it has one of its targets, or needs none.
func hasTarget(labels []float64) bool {
	return len(labels) == 0 || slices.ContainsFunc(labels, func(label float64) bool { return !math.IsNaN(label) })
}

func (l labelArray) usedRows() []int32 {
	return slices.DeleteFunc(sequence(l.rows), func(row int32) bool { return !hasTarget(l.row(int(row))) })
}

func (l labelArray) decideTargets(trainRows []int32, task string) ([]target, error) {
	targets, classes := make([]target, l.width), 0
	for i := range targets {
		t, err := l.decideTarget(i, trainRows, task)
		if l.width > 1 {
			if t.Name = "y" + strconv.Itoa(i); err != nil {
				err = fmt.Errorf("target %s: %w", quote(t.Name), err)
			}
		}
		if err != nil {
			return nil, err
		}
		if targets[i], classes = t, classes+len(t.Classes); classes > maxClassesInAll {
			return nil, fmt.Errorf(`its targets have more than %d classes in all; if they are numbers, set data.task = "regression"`, maxClassesInAll)
		}
	}
	return targets, nil
}

// decideTarget takes whole numbers for classes, unless few of them repeat.
func (l labelArray) decideTarget(column int, trainRows []int32, task string) (t target, err error) {
	var p targetProfile
	for row := range l.rows {
		if label := l.row(row)[column]; !math.IsNaN(label) {
			p.values.add(label)
			p.overflowed = p.overflowed || !p.levels.add(spell(label), maxClasses)
		}
	}
	if p.values.n == 0 {
		return t, errors.New("is NaN in every row")
	}
	distinct := len(p.levels.classes)
	measured := distinct > 2 && p.values.fractional || distinct > 5*fewValues && 2*distinct > p.values.n
	if task == Regression || task == "" && measured {
		var m moments
		for _, row := range trainRows {
			if label := l.row(int(row))[column]; !math.IsNaN(label) {
				m.add(label)
			}
		}
		return target{scaling: m.scaling()}, nil
	}
	p.levels.fillIndices()
	t.Classes, err = p.classes()
	return t, err
}

func spell(label float64) string { return strconv.FormatFloat(label, 'f', -1, 64) }

// hold appends every row of the labels to b, also those that usedRows leaves out.
func (w *targetWriter) hold(b *Batch, labels labelArray) {
	if len(w.targets) == 1 && !w.targets[0].listed && w.targets[0].Classes != nil {
		b.Labels = slices.Grow(b.Labels, len(labels.values))
	} else {
		b.Targets = slices.Grow(b.Targets, len(labels.values))
	}
	for row := range labels.rows {
		if w.addRow(b, labels.row(row)); !hasTarget(labels.row(row)) {
			w.untargeted++
		}
	}
}

func (w *targetWriter) addRow(b *Batch, labels []float64) {
	for i, label := range labels {
		switch {
		case math.IsNaN(label):
			w.addMissing(b)
		case w.targets[i].Classes == nil:
			w.addNumber(b, i, label)
		default:
			w.addLabel(b, i, spell(label))
		}
	}
}
