package data

import (
	"errors"
	"fmt"
	"slices"
)

// A Target is one thing that a model is to predict.
type Target struct {
	// Name is the column's. An array's only target has none, and its several are "y0", "y1" and so on.
	Name string
	// Classes are the labels as they were spelled, or nil for a number. The caller must not change them.
	Classes []string
	// A number reaches the model as (number - Center) / Scale. Both are 0 for classes.
	Center, Scale float64
}

// Targets returns the targets, in the order of a row of [Batch.Targets]. There may be none.
func (e *Encoder) Targets() []Target {
	var targets []Target
	for _, t := range e.targets {
		targets = append(targets, Target{t.Name, t.Classes, t.Center, t.Scale})
	}
	return targets
}

// SingleTarget reports whether the target is that of data.target, or of a label file with one value in a row.
// Only then do [Batch.Labels] and [Encoder.Classes] apply.
func (e *Encoder) SingleTarget() bool { return len(e.targets) == 1 && !e.targets[0].listed }

// Classes returns the labels as they were spelled, or nil for regression. The caller must not change them.
func (e *Encoder) Classes() []string { return e.recipe.Target.Classes }

// A target is a Target as it is saved.
type target struct {
	Name    string   `json:"name,omitempty"`
	Classes []string `json:"classes,omitempty"`
	scaling
}

// A preparedTarget is a target that can look its classes up.
type preparedTarget struct {
	target
	index  classIndex
	listed bool // among several, so it may be missing from a row, and its class goes into Batch.Targets
}

// setTargets saves what a load has decided.
func (r *recipe) setTargets(targets []target, listed bool) {
	switch {
	case len(targets) == 0:
		r.NoTarget = true
	case listed:
		r.Targets = targets
	default:
		r.Target = targets[0]
	}
}

// scaleTargets gives each target that is a number the scaling of its values.
func (r *recipe) scaleTargets(values []moments) {
	for i := range values {
		t := &r.Target
		if len(r.Targets) > 0 {
			t = &r.Targets[i]
		}
		if t.Classes == nil {
			t.scaling = values[i].scaling()
		}
	}
}

func (r *recipe) prepareTargets() ([]preparedTarget, error) {
	targets, listed := r.Targets, len(r.Targets) > 0
	single := r.Target.Name != "" || r.Target.Classes != nil || r.Target.scaling != scaling{}
	switch {
	case single && listed, r.NoTarget && (single || listed):
		return nil, errors.New("it can have only one of target, targets and no_target")
	case !listed && !r.NoTarget:
		targets = []target{r.Target}
	}
	prepared := make([]preparedTarget, len(targets))
	for i, t := range targets {
		if t.Classes == nil && t.Scale <= 0 || t.Classes != nil && len(t.Classes) < 2 {
			return nil, errors.New("its target needs two classes or a scale")
		}
		index, err := newClassIndex(t.Classes)
		if err != nil {
			return nil, err
		}
		prepared[i] = preparedTarget{t, index, listed}
	}
	return prepared, nil
}

func namesOf(targets []preparedTarget) (names []string) {
	for _, t := range targets {
		names = append(names, t.Name)
	}
	return names
}

// lacks reports whether a cell gives the target no value.
func (t *preparedTarget) lacks(cell string, missing []string) bool {
	return isMissing(cell, missing) || isBlank(cell) && (t.Classes == nil || t.listed && t.index.find(cell) < 0)
}

// lacksTargets reports whether a row has none of the targets, whose cells are at places.
func lacksTargets(targets []preparedTarget, places []int, cells, missing []string) bool {
	for i, place := range places {
		if !targets[i].lacks(cells[place], missing) {
			return false
		}
	}
	return len(places) > 0
}

func (t target) note() string {
	name := "target"
	if t.Name != "" {
		name += " " + quote(t.Name)
	}
	if t.Classes == nil {
		return fmt.Sprintf("%s: regression, mean %.6g and standard deviation %.6g", name, t.Center, t.Scale)
	}
	return fmt.Sprintf("%s: classification, %d classes", name, len(t.Classes))
}

// targetNotes says what was decided for the targets, given all the rows of the training file.
func (e *Encoder) targetNotes(all Set) (notes []string) {
	const shown = 50
	if len(e.targets) == 0 {
		return []string{"no target"}
	}
	for i, t := range e.targets[:min(len(e.targets), shown)] {
		note := t.note()
		if missing := all.countMissing(i); missing > 0 {
			note += fmt.Sprintf(", %d missing", missing)
		}
		notes = append(notes, note)
	}
	if len(e.targets) > shown {
		rest := e.targets[shown:]
		numbers := len(slices.DeleteFunc(slices.Clone(rest), func(t preparedTarget) bool { return t.Classes != nil }))
		notes = append(notes, fmt.Sprintf("%s: %d classification, %d regression", count(len(rest), "more target"), len(rest)-numbers, numbers))
	}
	return notes
}
