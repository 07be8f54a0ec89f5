package table

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A header is the row of a CSV file that names its columns.
type header struct {
	dialect
	names    []string
	line     int
	hasTitle bool // some line above it is not empty
	isSpaced bool // its separators have a space behind them
	// isData says that the table's first row is much like the rows below it.
	isData bool
}

// placesOf refuses a column whose name is there twice.
func (h header) placesOf(columns []string) ([]int, error) {
	places, copies := cell.Find(h.names, columns...), map[string]int{}
	for _, name := range h.names {
		copies[name]++
	}
	for _, place := range places {
		if place >= 0 && copies[h.names[place]] > 1 {
			return nil, h.twice(h.names[place])
		}
	}
	return places, nil
}

const noHeader = "there seems to be no header: the first row looks like data; add a line that names the columns"

func (h header) twice(name string) error {
	if h.isData {
		return fmt.Errorf("line %d: has %s twice, and %s", h.line, cell.Quote(name), noHeader)
	}
	return fmt.Errorf("line %d: two columns are called %s", h.line, cell.Quote(name))
}

func (h header) lacks(column string, chosen []string) error {
	switch {
	case h.isData:
		return fmt.Errorf("has no column %s, and %s", cell.Quote(column), noHeader)
	case len(h.names) == 1 && len(chosen) == 1 && len(h.names[0]) > 2*len(column):
		return fmt.Errorf("has no column %s: line %d is one cell, %s; separate columns with commas, semicolons, tabs or bars", cell.Quote(column), h.line, cell.Quote(h.names[0]))
	}
	return lacks(h.names, fmt.Sprintf("line %d names", h.line), column, chosen)
}

// lacks is the error for a column that is not among names, which listed introduces. It suggests none that is chosen too.
func lacks(names []string, listed, column string, chosen []string) error {
	const longestCompared = 256 // bytes; the distance takes quadratic time
	short := func(name string) string { return cell.Fold(name[:min(len(name), longestCompared)]) }
	nearest, least := "", -1
	for _, name := range names {
		if name == "" || slices.Contains(chosen, name) {
			continue
		}
		if distance := levenshtein.ComputeDistance(short(column), short(name)); least < 0 || distance < least {
			nearest, least = name, distance
		}
	}
	switch {
	case least < 0:
		return fmt.Errorf("has no column %s", cell.Quote(column))
	case 2*least > utf8.RuneCountInString(short(column)): // too unlike to be a slip
		return fmt.Errorf("has no column %s; %s %s", cell.Quote(column), listed, cell.List(names))
	}
	return fmt.Errorf("has no column %s; did you mean %s?", cell.Quote(column), cell.Quote(nearest))
}

// checkNames refuses a header whose columns cannot be told apart. Unnamed ones,
// such as the row names that pandas and R write, are left out.
func (h header) checkNames() error {
	if len(h.names) == 1 {
		return errors.New("has only one column; separate columns with commas, semicolons, tabs or bars")
	}
	seen := map[string]bool{}
	for _, name := range h.names {
		if seen[name] && name != "" {
			return h.twice(name)
		}
		seen[name] = true
	}
	return nil
}
