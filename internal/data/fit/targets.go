package fit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/lockstep/lockstep/internal/data/table"
)

// readTargets decides what each target is, and counts the rows that have one.
// It returns the indices of the numbers that have yet to be scaled, as that depends on the split.
func (f *fitter) readTargets() (unscaled []int, err error) {
	profiles, err := f.profileTargets()
	if err != nil {
		return nil, err
	}
	targets, listed := make([]encode.Target, len(profiles)), len(f.Targets) > 0
	for i, p := range profiles {
		if p.rows == p.blanks {
			return nil, f.explain(fmt.Errorf("no row has a value in the target %s", cell.Quote(p.name)))
		}
		kept, notes, isKept := keepTarget(f.Base, i, p, f.Task)
		if targets[i] = kept; !isKept {
			if targets[i], err = f.decideTarget(p, i, listed); err != nil {
				return nil, err
			}
		}
		if !isKept && targets[i].Classes == nil {
			unscaled = append(unscaled, i)
		}
		f.Notes = slices.Concat(f.Notes, notes, p.warnings(targets[i]))
	}
	f.Recipe.SetTargets(targets, listed)
	if f.targets, err = f.Recipe.PrepareTargets(); err != nil {
		return nil, f.explain(err)
	}
	// Only now is it known which blanks are missing values, and which are classes.
	if slices.ContainsFunc(profiles, func(p *targetProfile) bool { return p.blanks > 0 }) {
		f.rows, err = f.countRows(f.targets, f.query())
	}
	return unscaled, err
}

// profileTargets also counts the rows in which not every target is missing.
func (f *fitter) profileTargets() (profiles []*targetProfile, err error) {
	for _, name := range f.TargetNames() {
		profiles = append(profiles, &targetProfile{profile: profile{name: f.spelled(name), rules: f.rules}})
	}
	var totals totalsCheck
	err = f.each(f.query(), func(b *table.Block) error {
		if b.File != totals.file {
			if err := totals.check(); err != nil && !f.Trusted {
				return err
			}
			totals = totalsCheck{file: b.File}
			for _, p := range profiles {
				p.startFile(b.Separator)
			}
		}
		for i := range b.Rows() {
			row, kept := b.Row(i), len(profiles) == 0
			_, isTotal := slices.BinarySearch(b.Totals, i)
			for column, p := range profiles {
				if _, typed := row.Number(column); typed && len(f.rules.Missing) == 0 || !f.rules.missing.Is(row.Text(column)) {
					p.add(row, column)
					kept, isTotal = true, isTotal || b.Separator != 0 && table.IsTotal(row.Cells[column])
				}
			}
			if kept {
				f.rows++
				totals.add(isTotal, b.Lines[i])
			}
		}
		f.tableRows += b.Rows()
		return checkRows(b, f.tableRows)
	})
	switch {
	case err != nil:
		return nil, err
	case f.tableRows == 0:
		return nil, f.explain(ErrNoRows)
	case f.Trusted:
		return profiles, nil
	}
	return profiles, totals.check()
}

// ErrNoRows is the fault of a table that has only the names of its columns.
var ErrNoRows = errors.New("has no rows below its header")

func checkRows(b *table.Block, rows int) error {
	if rows > sample.MaxRows {
		return b.File.Explain(fmt.Errorf("a table is limited to %d rows", sample.MaxRows))
	}
	return nil
}

// A totalsCheck finds a spreadsheet's row of sums: the last of a file, and the only one that is called so.
type totalsCheck struct {
	file       *table.File
	rows, line int // the line is set while the latest row is such a row
}

func (t *totalsCheck) add(isTotal bool, line int) {
	if t.line = 0; isTotal {
		t.rows, t.line = t.rows+1, line
	}
}

func (t *totalsCheck) check() error {
	if t.rows == 1 && t.line > 0 {
		return t.file.Explain(fmt.Errorf("line %d: the last row looks like the totals of the others; remove it", t.line))
	}
	return nil
}

func (f *fitter) decideTarget(p *targetProfile, column int, listed bool) (encode.Target, error) {
	if p.isRegression(f.Task) {
		return encode.Target{Name: p.name, Scaling: encode.Scaling{Scale: 1}, Thousands: p.thousands}, nil
	}
	if classes := p.noAndYes(); listed && classes != nil {
		return encode.Target{Name: p.name, Classes: classes}, nil
	}
	if word, found := p.stray(); found && f.Task == "" {
		return encode.Target{}, f.explainStray(column, word)
	}
	t, err := p.classes()
	switch isID := len(t.Classes) > 5*fewValues && 2*len(t.Classes) > p.rows; {
	case f.Task == "" && p.isNumeric() && p.isCodes() && (isID || p.overflowed):
		err = errors.New(`has many different numbers with leading zeros, like an identifier; set data.task to "regression" or "classification"`)
	case f.Task == "" && isID:
		err = fmt.Errorf(`has %d different labels in %d rows, like an identifier; if they are classes, set data.task = "classification"`, len(t.Classes), p.rows)
	}
	if err != nil {
		return t, f.explain(fmt.Errorf("column %s: %w", cell.Quote(p.name), err))
	}
	return t, nil
}

// explainStray finds the line of a word among numbers.
func (f *fitter) explainStray(column int, word string) error {
	err := f.each(f.query(), func(b *table.Block) error {
		for i := range b.Rows() {
			if b.Row(i).Cells[column] == word {
				return b.Explain(i, column, encode.Advise(word, "data.task", cell.ErrNotANumber))
			}
		}
		return nil
	})
	if err == nil {
		err = f.explain(ErrChanged)
	}
	return err
}

// A scaler standardises the targets that are numbers, by the training rows.
type scaler struct {
	*fitter
	indices []int
	list    []encode.Target
	values  []moments
	parser  cell.NumberParser
}

func (f *fitter) newScaler(indices []int) *scaler {
	return &scaler{fitter: f, indices: indices, list: f.Recipe.AllTargets(), values: make([]moments, len(indices))}
}

func (s *scaler) add(row cell.Row) {
	for i, target := range s.indices {
		value, typed := row.Number(target)
		if (!typed || len(s.rules.Missing) > 0) && s.targets.Lacks(target, row.Text(target)) {
			continue
		}
		if !typed {
			value, _ = s.parser.Parse(row.Cells[target], s.list[target].Thousands, 0) // Any error comes when the rows are encoded.
		}
		s.values[i].add(value)
	}
}

func (s *scaler) finish() {
	for i, target := range s.indices {
		s.list[target].Scaling = s.values[i].scaling()
	}
	s.Recipe.SetTargets(s.list, len(s.Targets) > 0)
}
