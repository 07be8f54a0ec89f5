package fit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/table"
)

const newOutputLayer = "so the model gets a new output layer"

// keepTarget returns the i-th target of the model that a job starts from, with any classes that the data adds.
// It is not kept if the data's target is another thing, which is then decided as for a new model.
func keepTarget(base *encode.Encoder, i int, p *targetProfile, task string) (t encode.Target, notes []string, kept bool) {
	if base == nil {
		return t, nil, false
	}
	targets := base.Targets()
	another := []string{fmt.Sprintf("%s: model.init did not learn it, %s", targetName(encode.Target{Name: p.name}), newOutputLayer)}
	if i >= len(targets) {
		return t, another, false
	}
	t = targets[i]
	isRenamed := t.Name != "" && p.name != "" && cell.Fold(t.Name) != cell.Fold(p.name)
	switch t.Name, t.Thousands = p.name, cmp.Or(p.thousands, t.Thousands); {
	case task != "" && (task == Regression) != (t.Classes == nil), isRenamed && (t.Classes == nil || p.isRegression(task)), t.Classes != nil && p.overflowed:
		return t, another, false
	case t.Classes == nil, !base.SingleTarget(): // Among several, only the user's task knows which outputs stand for which classes.
		return t, nil, true
	}
	return addClasses(t, p)
}

// addClasses does not keep a target none of whose classes the data has.
func addClasses(t encode.Target, p *targetProfile) (_ encode.Target, notes []string, kept bool) {
	labels, verbatim := p.levels.distinct()
	known, _ := cell.NewLabelIndex(t.Classes, t.Verbatim) // Its encoder has checked them.
	added := slices.DeleteFunc(slices.Clone(labels), func(l counted) bool { return known.Find(l.Spelling) >= 0 })
	switch {
	case len(added) == 0:
		return t, nil, true
	case len(added) == len(labels) && len(added) > 1, p.values.fractional && len(added) > fewValues:
		return t, []string{fmt.Sprintf("%s: its values are not the classes of model.init, %s", targetName(t), newOutputLayer)}, false
	}
	note := fmt.Sprintf("%s: the data has new classes, %s, %s, in which the %d known classes keep their weights",
		targetName(t), cell.List(sortedSpellings(added)), newOutputLayer, len(t.Classes))
	for _, class := range t.Classes {
		added = append(added, counted{Label: cell.NewLabel(class)})
	}
	t.Classes, t.Verbatim = sortedSpellings(added), t.Verbatim || verbatim
	return t, []string{note}, true
}

// keepColumns checks that the table has the columns of the model that the job starts from, and says which others it has.
func (f *fitter) keepColumns(unscaled []int) error {
	kinds, err := f.features()
	if err == nil {
		err = f.checkKept(kinds)
	}
	if err != nil {
		return f.explain(err)
	}
	notes := []string{fmt.Sprintf("model.init: its preprocessing of %s is kept", cell.Count(len(f.Recipe.Columns), "column"))}
	maps.DeleteFunc(kinds, func(_, kind string) bool { return kind == kindIgnore })
	if unused := slices.Sorted(maps.Keys(kinds)); len(unused) > 0 {
		notes = append(notes, fmt.Sprintf("%s: left out, as model.init was not trained on that", cell.ListOf("column", unused)))
	}
	f.Notes = slices.Concat(notes, f.otherColumnNotes(), f.Notes)
	return cmp.Or(f.readProfiles(nil, unscaled), f.readDateOrder())
}

// checkKept takes the model's columns out of kinds.
func (f *fitter) checkKept(kinds map[string]string) error {
	places, err := f.schema.Require(f.Base.Columns()...)
	if err != nil {
		return fmt.Errorf("for model.init, %w", err)
	}
	for i, c := range f.Recipe.Columns {
		name := f.schema.Names[places[i]]
		switch kind, isFeature := kinds[name]; {
		case !isFeature:
			return fmt.Errorf("column %s is a feature of model.init, so it cannot be the target or the weight", cell.Quote(name))
		case kind != "" && kind != c.Kind:
			return fmt.Errorf("data.columns says that %s is %q, but model.init reads it as %q, and a model keeps its preprocessing", cell.Quote(name), kind, c.Kind)
		}
		delete(kinds, name)
	}
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		if kind := kinds[name]; kind != "" && kind != kindIgnore {
			return fmt.Errorf("data.columns says that %s is %q, but model.init has no such column, and a model keeps its preprocessing", cell.Quote(name), kind)
		}
	}
	if f.TextBuckets != 0 && f.Recipe.Buckets != 0 && f.TextBuckets != f.Recipe.Buckets {
		return fmt.Errorf("data.text_buckets is %d, but model.init has %d, and a model keeps its preprocessing", f.TextBuckets, f.Recipe.Buckets)
	}
	return nil
}

// readDateOrder takes the order of day and month from the new table, and only otherwise from the model.
func (f *fitter) readDateOrder() error {
	q := f.query()
	q.Columns = nil
	for _, c := range f.Recipe.Columns {
		if c.Kind == encode.KindDate {
			q.Columns = append(q.Columns, c.Name)
		}
	}
	if q.Columns == nil || f.Recipe.DateOrder != "" {
		return nil
	}
	errFound := errors.New("found")
	err := f.each(q, func(b *table.Block) error {
		for i := range b.Rows() {
			for _, text := range b.Row(i).Cells {
				if f.Recipe.DateOrder = cell.ParseDate(text, f.rules.CenturyStart).Shows(); f.Recipe.DateOrder != "" {
					return errFound
				}
			}
		}
		return nil
	})
	if f.Recipe.DateOrder = cmp.Or(f.Recipe.DateOrder, f.Base.Recipe().DateOrder); errors.Is(err, errFound) {
		return nil
	}
	return err
}
