// Package fit looks at the training data, and decides how it is encoded and which rows are held out.
package fit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/lockstep/lockstep/internal/data/table"
)

// A Table is a job's training table.
type Table struct {
	Files []table.File
	Options
	// HeldOut is the fraction of the rows that the split holds out, by Seed.
	HeldOut float64
	Seed    uint64
	// Base is the preprocessing of the model that the job starts from, if it has any.
	Base *encode.Encoder
	// Trusted is as in [table.Options].
	Trusted bool
	// Scratch lends the lists of the split.
	Scratch *cache.Scratch
}

// A Result is what was decided. Its Notes say so, but for the targets, which [TargetNotes] describes.
type Result struct {
	Recipe encode.Recipe
	Split  sample.Split
	Notes  []string
}

// ErrChanged is the fault of a file that gives other rows when it is read again.
var ErrChanged = errors.New("changed while it was being read")

// A fitter is a Table while it is fitted.
type fitter struct {
	Table
	Result
	rules   *rules
	schema  table.Schema
	targets encode.Targets

	tableRows int
	rows      int // with a target
}

// Fit reads the table twice, and holds none of it: for its targets, which fix the split, and then for the training rows' statistics.
func (t Table) Fit() (_ Result, err error) {
	f := &fitter{Table: t, Result: Result{Recipe: encode.Recipe{Version: encode.Version}}}
	if t.Base != nil {
		f.Recipe = t.Base.Recipe()
		f.Recipe.Inherited, f.Recipe.DateOrder = true, ""
	}
	f.Recipe.Spelling = f.Recipe.With(t.Spelling())
	f.rules = &rules{f.Recipe.Spelling, f.Recipe.MissingValues()}
	if err := f.readSchema(); err != nil {
		return Result{}, err
	}
	unscaled, err := f.readTargets()
	if err != nil {
		return Result{}, err
	}
	var splitNotes []string
	if f.Split, splitNotes, err = t.split(f.Recipe, f.query(), f.rows); err != nil {
		return Result{}, err
	}
	if t.Base != nil {
		err = f.keepColumns(unscaled)
	} else {
		err = f.fitColumns(unscaled)
	}
	f.Notes = append(f.Notes, splitNotes...)
	return f.Result, err
}

// explain names the table before an error that no reader has named a file in.
func (t Table) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", table.Name(t.Files), err)
}

// ReadingOf returns how the files of a recipe are read.
func ReadingOf(s encode.Spelling, trusted bool) table.Options {
	return table.Options{Encoding: s.Encoding, Quoting: s.Quoting, Trusted: trusted}
}

// query asks for the targets, and then for more columns.
func (f *fitter) query(more ...string) table.Query {
	q := table.Query{Options: ReadingOf(f.Recipe.Spelling, f.Trusted), Columns: slices.Concat(f.TargetNames(), more), Landmarks: f.TargetNames()}
	if len(q.Landmarks) == 0 {
		q.Landmarks = slices.Sorted(maps.Keys(f.Columns))
	}
	return q
}

// scan reads the training table. Its columns are known to be there, if only in some of its lines of JSON.
func (t Table) scan(q table.Query, work func(*table.Block) (commit func() error)) error {
	q.Sparse = q.Columns
	r, err := table.NewReader(t.Files, q)
	if err != nil {
		return err
	}
	return r.Scan(work)
}

// each is scan for work that needs all of the rows in order.
func (t Table) each(q table.Query, visit func(*table.Block) error) error {
	return t.scan(q, func(b *table.Block) func() error { return func() error { return visit(b) } })
}

func (f *fitter) readSchema() (err error) {
	var ignored, given []string
	for _, name := range slices.Sorted(maps.Keys(f.Columns)) {
		if f.Columns[name] == kindIgnore {
			ignored = append(ignored, name)
		}
	}
	if f.schema, err = table.Describe(f.Files, f.query(), ignored); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(f.Columns)) {
		if f.Columns[name] != kindIgnore || cell.Find(f.schema.Nested, name)[0] < 0 {
			given = append(given, name)
		}
	}
	for _, key := range []struct {
		name    string
		columns []string
	}{{"data.columns", given}, {"data.split_by", []string{f.SplitBy}}, {"data.split_after", []string{f.SplitAfter}}, {"data.weight", []string{f.Weight}}} {
		if _, err := f.schema.Require(slices.DeleteFunc(key.columns, func(name string) bool { return name == "" })...); err != nil {
			return f.explain(fmt.Errorf("for %s, %w", key.name, err))
		}
	}
	return nil
}

// spelled returns a column's name as the table has it, or "" if that has no such column.
func (f *fitter) spelled(column string) string {
	if place := cell.Find(f.schema.Names, column)[0]; column != "" && place >= 0 {
		return f.schema.Names[place]
	}
	return ""
}

// features returns the kind that the job gives each column that may be a feature, which may be "".
func (f *fitter) features() (map[string]string, error) {
	kinds, given := map[string]string{}, slices.Sorted(maps.Keys(f.Columns))
	for _, name := range f.schema.Names {
		kinds[name] = ""
	}
	for _, name := range f.targets.Names() {
		delete(kinds, f.spelled(name))
	}
	if len(kinds) == 0 {
		return nil, fmt.Errorf("has no column besides the %s", cell.ListOf("target", f.targets.Names()))
	}
	weight := f.spelled(f.Weight)
	delete(kinds, weight)
	for i, place := range cell.Find(f.schema.Names, given...) {
		if place < 0 {
			continue // It is nested.
		}
		name, kind := f.schema.Names[place], f.Columns[given[i]]
		if _, isFeature := kinds[name]; isFeature {
			kinds[name] = kind
		} else if name != weight {
			return nil, fmt.Errorf("data.columns names %s, which is no feature; data.task says what the target is", cell.Quote(given[i]))
		} else if kind != kindIgnore {
			return nil, fmt.Errorf("data.columns names %s, which is no feature, but data.weight", cell.Quote(given[i]))
		}
	}
	return kinds, nil
}

var digitRuns = regexp.MustCompile(`\d+`)

// sortKey orders columns by their folded names, with x2 before x10.
func sortKey(name string) string {
	return digitRuns.ReplaceAllStringFunc(cell.Fold(name), func(digits string) string {
		return strings.Repeat("0", max(20-len(digits), 0)) + digits
	}) + "\x00" + name
}

func (f *fitter) fitColumns(unscaled []int) error {
	kinds, err := f.features()
	if err != nil {
		return f.explain(err)
	}
	byKey := map[string]*profile{}
	for name, kind := range kinds {
		byKey[sortKey(name)] = newProfile(name, kind, f.rules, numberStyle{})
	}
	var profiles, again []*profile
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		profiles = append(profiles, byKey[key])
	}
	if err := f.readProfiles(profiles, unscaled); err != nil {
		return err
	}
	// A column that has shown its style only now is read once more.
	thousands := shownThousands(profiles)
	for i, p := range profiles {
		if style := p.shownStyle(thousands); style != p.style {
			profiles[i] = newProfile(p.name, p.given, f.rules, style)
			again = append(again, profiles[i])
		}
	}
	if err := cmp.Or(f.readProfiles(again, nil), f.explain(checkIDSizes(profiles))); err != nil {
		return err
	}
	decisions := decideKinds(profiles, f.tableRows, f.spelled(f.SplitBy))
	notes, err := setColumns(&f.Recipe, decisions, f.TextBuckets)
	f.Notes = slices.Concat(notes, f.otherColumnNotes(), f.Notes, f.decisionWarnings(decisions))
	return f.explain(err)
}

func (f *fitter) otherColumnNotes() (notes []string) {
	if f.Weight != "" {
		notes = append(notes, fmt.Sprintf("column %s: the rows' weights", cell.Quote(f.spelled(f.Weight))))
	}
	for _, name := range f.schema.Nested {
		notes = append(notes, fmt.Sprintf("column %s: left out, it is nested", cell.Quote(name)))
	}
	return append(notes, f.schema.Notes...)
}

func (f *fitter) decisionWarnings(decisions []decision) (lines []string) {
	dated := ""
	for _, d := range slices.DeleteFunc(decisions, func(d decision) bool { return !isUsed(d) }) {
		if warning, found := d.leakWarning(f.Recipe.Target.Name); found {
			lines = append(lines, warning)
		}
		if d.kind == encode.KindDate && d.times[0].most > cell.Day {
			dated = cmp.Or(dated, d.name)
		}
	}
	if dated != "" && f.HeldOut > 0 && f.SplitBy+f.SplitAfter == "" {
		lines = append(lines, fmt.Sprintf("validation takes random rows; to score a model that is to predict later dates, set data.split_after = %s", cell.Quote(dated)))
	}
	return lines
}
