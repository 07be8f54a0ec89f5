package encode

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// Skips reports, and notes among the findings, a row that has none of its targets.
func (r *RowEncoder) Skips(row cell.Row) bool {
	first := len(r.columns)
	if !r.withTargets || !r.targets.LackAll(row, first) {
		return false
	}
	r.find(Untargeted, first, row.Text(first))
	return true
}

func (r *RowEncoder) addTargetCell(b *Batch, i int, row cell.Row, line int) error {
	t, place := &r.targets.list[i], len(r.columns)+i
	value, typed := row.Number(place)
	if !typed || t.Classes != nil || len(r.missing.More) > 0 {
		switch text := row.Text(place); {
		case r.targets.Lacks(i, text):
			b.Targets = append(b.Targets, MissingTarget)
			return nil
		case t.Classes != nil:
			r.AddLabel(b, i, text)
			return nil
		case !typed:
			var err error
			if value, err = r.Numbers.Parse(text, t.Thousands, line); err != nil {
				return Advise(text, "data.task", err)
			}
		}
	}
	r.addNumber(b, i, value)
	return nil
}

func (r *RowEncoder) addNumber(b *Batch, i int, value float64) {
	b.Targets = append(b.Targets, float32(r.targets.list[i].apply(value)))
	r.knownTargets++
}

// AddLabel appends a row's class of the i-th target.
func (r *RowEncoder) AddLabel(b *Batch, i int, label string) {
	class := r.targets.classes[i].Find(label)
	if class < 0 {
		r.find(unknownLabel, len(r.columns)+i, label)
	} else {
		r.knownTargets++
	}
	switch {
	case !r.targets.listed:
		b.Labels = append(b.Labels, class)
	case class < 0:
		b.Targets = append(b.Targets, MissingTarget)
	default:
		b.Targets = append(b.Targets, float32(class))
	}
}

// AddWeight appends the weight in a row's i-th cell.
func (r *RowEncoder) AddWeight(b *Batch, row cell.Row, i, line int) (err error) {
	weight, typed := row.Number(i)
	if text := row.Cells[i]; !typed && (r.missing.Is(text) || r.missing.IsBlank(text)) {
		return errors.New("has no value, and data.weight needs a weight for every row")
	} else if !typed {
		weight, err = r.Numbers.Parse(text, "", line)
	}
	if errors.Is(err, cell.ErrNotANumber) || err == nil && weight < 0 {
		err = fmt.Errorf("%s is no weight: data.weight needs a number that is at least 0", cell.Quote(row.Text(i)))
	}
	b.Weights = append(b.Weights, float32(weight))
	return err
}

// HasTarget reports whether a row of a label file is to be used: it has one of its targets, or needs none.
func HasTarget(labels []float64) bool {
	return len(labels) == 0 || slices.ContainsFunc(labels, func(label float64) bool { return !math.IsNaN(label) })
}

// SkipsLabels is [RowEncoder.Skips] for a row of a label file.
func (r *RowEncoder) SkipsLabels(labels []float64) bool {
	if HasTarget(labels) {
		return false
	}
	r.find(Untargeted, 0, "NaN")
	return true
}

// AddLabels appends the targets in a row of a label file.
func (r *RowEncoder) AddLabels(b *Batch, labels []float64) {
	for i, label := range labels {
		switch {
		case math.IsNaN(label):
			b.Targets = append(b.Targets, MissingTarget)
		case r.targets.list[i].Classes == nil:
			r.addNumber(b, i, label)
		default:
			r.AddLabel(b, i, cell.Spell(label))
		}
	}
}
