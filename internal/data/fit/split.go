package fit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/lockstep/lockstep/internal/data/table"
)

// SplitAgain returns the split that [Table.Fit] made with that encoder.
func (t Table) SplitAgain(e *encode.Encoder) (sample.Split, error) {
	recipe := e.Recipe()
	targets, err := recipe.PrepareTargets()
	if err != nil {
		return sample.Split{}, err
	}
	q := table.Query{Options: ReadingOf(recipe.Spelling, t.Trusted), Columns: targets.Names(), Landmarks: append(e.Columns(), targets.Names()...)}
	rows, err := t.countRows(targets, q)
	if err != nil {
		return sample.Split{}, err
	}
	split, _, err := t.split(recipe, q, rows)
	return split, err
}

// countRows counts the rows that have a target. The query asks for the targets.
func (t Table) countRows(targets encode.Targets, q table.Query) (rows int, err error) {
	err = t.each(q, func(b *table.Block) error {
		for i := range b.Rows() {
			if !targets.LackAll(b.Row(i), 0) {
				rows++
			}
		}
		return checkRows(b, rows)
	})
	if err == nil && rows == 0 {
		err = t.explain(fmt.Errorf("no row has a value in the %s", cell.ListOf("target", targets.Names())))
	}
	return rows, err
}

// split divides so many rows with a target. The query asks for the targets.
func (t Table) split(r encode.Recipe, q table.Query, rows int) (_ sample.Split, notes []string, err error) {
	if t.SplitBy+t.SplitAfter == "" {
		return sample.AtRandom(t.Scratch, rows, t.HeldOut, t.Seed), nil, nil
	}
	s := keyedSplit{Table: t, recipe: r, query: q, keys: cache.Zeros[uint64](t.Scratch, rows)}
	if t.SplitBy != "" {
		return s.byGroup()
	}
	return s.byTime()
}

// A keyedSplit gives each row a key, and holds out those with the highest.
type keyedSplit struct {
	Table
	recipe encode.Recipe
	query  table.Query
	keys   []uint64
}

// readKeys takes the function that gives the key of a row's cell in that column.
func (s keyedSplit) readKeys(column string, keyOf func(b *table.Block, row, column int) (uint64, error)) error {
	targets, err := s.recipe.PrepareTargets()
	if err != nil {
		return err
	}
	q, kept := s.query, 0
	q.Columns = append(slices.Clone(q.Columns), column)
	return s.each(q, func(b *table.Block) (err error) {
		for i := range b.Rows() {
			switch last := len(q.Columns) - 1; {
			case targets.LackAll(b.Row(i), 0):
			case kept == len(s.keys):
				return b.File.Explain(ErrChanged)
			default:
				if s.keys[kept], err = keyOf(b, i, last); err != nil {
					return b.Explain(i, last, err)
				}
				kept++
			}
		}
		return nil
	})
}

// byGroup compares values as loosely as labels are, since joining two groups leaks nothing. The missing values are one group.
func (s keyedSplit) byGroup() (split sample.Split, notes []string, err error) {
	missing := s.recipe.MissingValues()
	err = s.readKeys(s.SplitBy, func(b *table.Block, row, column int) (uint64, error) {
		group := b.Row(row).Text(column)
		if missing.Is(group) {
			group = ""
		}
		return sample.GroupKey(xxhash.Sum64String(strings.ToLower(cell.NewLabel(cell.IDKey(group)).Key)), s.Seed), nil
	})
	if err != nil {
		return split, nil, err
	}
	if split, _ = sample.AboveKey(s.Scratch, s.keys, s.HeldOut); len(split.Validation) == 0 {
		return split, nil, s.explain(fmt.Errorf("data.split_by needs two groups, but every row has the same %s", cell.Quote(s.SplitBy)))
	}
	note := fmt.Sprintf("validation: %d of %d rows, whose groups of %s have no row in training", len(split.Validation), len(s.keys), cell.Quote(s.SplitBy))
	return split, []string{note}, nil
}

// byTime also takes numbers, such as years. A row without a time is one for training.
func (s keyedSplit) byTime() (split sample.Split, notes []string, err error) {
	// The recipe's order is that of the features, which may not have been decided yet.
	times := timeReader{rules: rules{s.recipe.Spelling, s.recipe.MissingValues()}, order: s.DateOrder}
	if err = s.readKeys(s.SplitAfter, times.key); err == nil && times.inDoubt {
		times = timeReader{rules: times.rules, order: times.order, isFinal: true}
		err = s.readKeys(s.SplitAfter, times.key)
	}
	if err != nil {
		return split, nil, err
	}
	split, lowest := sample.AboveKey(s.Scratch, s.keys, s.HeldOut)
	if len(split.Validation) == 0 || len(split.Train) == times.undated {
		return split, nil, s.explain(fmt.Errorf("data.split_after needs earlier and later rows, but %s has too few different dates", cell.Quote(s.SplitAfter)))
	}
	from := cell.Spell(timeOfKey(lowest))
	if times.hasDates {
		from = encode.SpellTime(timeOfKey(lowest))
	}
	note := fmt.Sprintf("validation: the latest %d of %d rows, with %s from %s on", len(split.Validation), len(s.keys), cell.Quote(s.SplitAfter), from)
	if times.undated > 0 {
		note += fmt.Sprintf("; training also has %s without a date", cell.Count(times.undated, "row"))
	}
	if times.shortYears && s.recipe.CenturyStart == 0 {
		note += "; " + cell.ShortYearsNote()
	}
	return split, []string{note}, nil
}

// A timeReader turns times into keys of the same order.
type timeReader struct {
	rules
	file   *table.File
	parser cell.NumberParser
	order  string
	// A date is in doubt until another shows the order. The column is then read again, which is final.
	inDoubt, isFinal bool

	undated                          int
	hasDates, hasNumbers, shortYears bool
}

func (r *timeReader) key(b *table.Block, row, column int) (uint64, error) {
	if b.File != r.file {
		r.file, r.parser = b.File, cell.NewNumberParser(r.Decimal, b.Separator)
	}
	text := b.Row(row).Text(column)
	if r.missing.Is(text) || r.missing.IsBlank(text) {
		r.undated++
		return 0, nil
	}
	value, typed := b.Row(row).Number(column)
	var err error
	if !typed {
		value, err = r.parser.Parse(text, "", b.Lines[row])
	}
	if err == nil {
		r.hasNumbers = true
	} else {
		value, err = r.date(text)
	}
	if r.hasDates && r.hasNumbers {
		err = cmp.Or(err, errors.New("data.split_after needs dates or numbers, and the column has both"))
	}
	// A positive float's bits rise with it, and a negative one's fall.
	if bits := math.Float64bits(value); value >= 0 {
		return bits | 1<<63, err
	}
	return ^math.Float64bits(value), err
}

func (r *timeReader) date(text string) (float64, error) {
	d := cell.ParseDate(text, r.CenturyStart)
	if !d.Valid() {
		return 0, fmt.Errorf("%s is not a date, as data.split_after needs; correct it, or list it in data.missing", cell.Quote(text))
	}
	r.hasDates, r.shortYears = true, r.shortYears || d.ShortYear
	value, err := d.In(&r.order, text)
	if err != nil && r.order == "" && !r.isFinal {
		r.inDoubt, err = true, nil
	}
	return value, err
}

func timeOfKey(key uint64) float64 {
	if key>>63 == 1 {
		return math.Float64frombits(key &^ (1 << 63))
	}
	return math.Float64frombits(^key)
}
