package encode

import (
	"errors"
	"math"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// MissingTarget is a NaN with fixed bits, as those of a converted NaN depend on the CPU.
var MissingTarget = math.Float32frombits(0x7fc00000)

// A Target is one thing that a model is to predict.
type Target struct {
	// Name is the column's. An array's only target has none, and its several are "y0", "y1" and so on.
	Name string `json:"name,omitempty"`
	// Classes are the labels as they were spelled, or nil for a number.
	Classes []string `json:"classes,omitempty"`
	// A number reaches the model as (number - Center) / Scale. Both are 0 for classes.
	Scaling
	// These are as in a [Column].
	Verbatim  bool   `json:"verbatim,omitempty"`
	Thousands string `json:"thousands,omitempty"`
}

// SetTargets takes listed to mean that they are those of data.targets, or of a label file with several values in a row.
func (r *Recipe) SetTargets(targets []Target, listed bool) {
	switch r.Target, r.Targets, r.NoTarget = (Target{}), nil, len(targets) == 0; {
	case r.NoTarget:
	case listed:
		r.Targets = targets
	default:
		r.Target = targets[0]
	}
}

// AllTargets returns the targets, however they are saved.
func (r *Recipe) AllTargets() []Target {
	if r.NoTarget || len(r.Targets) > 0 {
		return r.Targets
	}
	return []Target{r.Target}
}

// Targets can look their classes up, and tell the rows that have none of them.
type Targets struct {
	list    []Target
	classes []cell.LabelIndex
	// listed targets may each be missing from a row, and their classes go into Batch.Targets.
	listed  bool
	missing *cell.Missing
}

// PrepareTargets checks the recipe's targets.
func (r *Recipe) PrepareTargets() (Targets, error) {
	t := Targets{list: r.AllTargets(), listed: len(r.Targets) > 0, missing: r.MissingValues()}
	single := r.Target.Name != "" || r.Target.Classes != nil || r.Target.Scaling != Scaling{}
	if single && t.listed || r.NoTarget && (single || t.listed) {
		return t, errors.New("it can have only one of target, targets and no_target")
	}
	for _, target := range t.list {
		if target.Classes == nil && target.Scale <= 0 || target.Classes != nil && len(target.Classes) < 2 {
			return t, errors.New("its target needs two classes or a scale")
		}
		index, err := cell.NewLabelIndex(target.Classes, target.Verbatim)
		if err != nil {
			return t, err
		}
		t.classes = append(t.classes, index)
	}
	return t, nil
}

// Names returns the targets' columns.
func (t *Targets) Names() (names []string) {
	for _, target := range t.list {
		names = append(names, target.Name)
	}
	return names
}

// Lacks reports whether a cell gives the i-th target no value.
func (t *Targets) Lacks(i int, text string) bool {
	return t.missing.Is(text) || t.missing.IsBlank(text) && (t.list[i].Classes == nil || t.listed && t.classes[i].Find(text) < 0)
}

// LackAll reports whether a row has none of the targets, whose cells begin at first. A row that needs none lacks nothing.
func (t *Targets) LackAll(row cell.Row, first int) bool {
	for i := range t.list {
		if _, typed := row.Number(first + i); typed && len(t.missing.More) == 0 || !t.Lacks(i, row.Text(first+i)) {
			return false
		}
	}
	return len(t.list) > 0
}
