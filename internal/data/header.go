package data

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// The header is looked for in this much of a table: room for any title and notes above it.
const (
	headerSearchLines = 100
	headerSearchBytes = 1 << 20
)

var separators = []rune{',', ';', '\t', '|'}

// A header is the row of a table that names its columns.
type header struct {
	names     []string
	line      int
	separator rune
}

// fold returns what is compared of a column's name.
func fold(name string) string {
	return norm.NFC.String(cases.Fold().String(strings.Join(strings.Fields(name), " ")))
}

// index finds a column by its exact name or else by its folded one, or returns -1.
func (h header) index(column string) int {
	if i := slices.Index(h.names, column); i >= 0 {
		return i
	}
	column = fold(column)
	return slices.IndexFunc(h.names, func(name string) bool { return fold(name) == column })
}

// findHeader reads each of the first lines with each separator. The header is
// the widest reading that has the column, and the first of those.
func findHeader(text *bufio.Reader, column string) (header, error) {
	head, starts, err := readHead(text)
	if err != nil {
		return header{}, err
	}
	var best, widest header
	for i, start := range starts {
		for _, separator := range separators {
			cells, err := newCSV(bytes.NewReader(head[start:]), separator).Read()
			if err != nil || head[start] == '\n' {
				continue
			}
			h := header{cells[:trim(cells)], i + 1, separator}
			if len(h.names) > len(widest.names) {
				widest = h
			}
			if len(h.names) > len(best.names) && h.index(column) >= 0 {
				best = h
			}
		}
	}
	switch {
	case widest.names == nil:
		return header{}, errors.New("the table is empty")
	case len(widest.names) == 1:
		return header{}, errors.New("has only one column; separate columns with commas, semicolons, tabs or bars")
	case len(best.names) < 2:
		return header{}, widest.lacks(column)
	}
	return best, nil
}

func readHead(text *bufio.Reader) (head []byte, starts []int, err error) {
	for err == nil && len(starts) < headerSearchLines && len(head) < headerSearchBytes {
		var line []byte
		if line, err = text.ReadBytes('\n'); len(line) > 0 {
			starts, head = append(starts, len(head)), append(head, line...)
		}
	}
	switch at := bytes.IndexByte(head, 0); {
	case at == 0:
		return nil, nil, errors.New("not a table in UTF-8 text (an IDX file takes data.train_labels in place of data.target)")
	case at > 0:
		return nil, nil, fmt.Errorf("line %d: has a NUL byte; save the table as CSV in UTF-8", bytes.Count(head[:at], []byte{'\n'})+1)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, starts, err
}

// lacks is the error for a column that the header does not have.
func (h header) lacks(column string) error {
	const longestCompared = 256 // bytes; the distance takes quadratic time
	short := func(name string) string { return fold(name[:min(len(name), longestCompared)]) }
	nearest, least, numbers := "", -1, 0
	for _, name := range h.names {
		if _, ok := parseDecimal(name); ok {
			numbers++
		}
		if distance := levenshtein.ComputeDistance(short(column), short(name)); name != "" && (least < 0 || distance < least) {
			nearest, least = name, distance
		}
	}
	if _, isNumber := parseDecimal(nearest); isNumber && numbers >= len(h.names)-1 || least > 2 && numbers > len(h.names)/2 {
		return fmt.Errorf("has no column %s: line %d holds numbers, where a header should name the columns", quote(column), h.line)
	}
	if 2*least > utf8.RuneCountInString(short(column)) { // too unlike to be a slip
		return fmt.Errorf("has no column %s; line %d names %s", quote(column), h.line, h.list())
	}
	return fmt.Errorf("has no column %s; did you mean %s?", quote(column), quote(nearest))
}

// list shows the names, or the first and the last few, where a target usually is.
func (h header) list() string {
	const atEachEnd = 4
	names := make([]string, len(h.names))
	for i, name := range h.names {
		names[i] = quote(name)
	}
	if len(names) > 2*atEachEnd {
		names = slices.Replace(names, atEachEnd, len(names)-atEachEnd, "…")
	}
	return strings.Join(names, ", ")
}

// features returns the columns besides the target, in the file's order. An
// unnamed first column is the row numbers that pandas and R write, and is left out.
func (h header) features(target int) ([]int, error) {
	var columns []int
	seen := map[string]bool{}
	for i, name := range h.names {
		switch {
		case name == "" && i == 0:
			continue
		case name == "":
			return nil, fmt.Errorf("line %d: column %d has no name", h.line, i+1)
		case seen[name]:
			return nil, fmt.Errorf("line %d: two columns are called %s", h.line, quote(name))
		case i != target:
			columns = append(columns, i)
		}
		seen[name] = true
	}
	if columns == nil {
		return nil, fmt.Errorf("has no column besides the target %s", quote(h.names[target]))
	}
	return columns, nil
}

// arrange puts columns in the order of names, which are those of another file.
func (h header) arrange(columns []int, names []string, other string) ([]int, error) {
	if len(columns) != len(names) {
		return nil, fmt.Errorf("has %d columns besides the target, but %s has %d", len(columns), other, len(names))
	}
	exact, folded := map[string]int{}, map[string]int{}
	for _, i := range columns {
		exact[h.names[i]], folded[fold(h.names[i])] = i, i
	}
	arranged, taken := make([]int, len(names)), map[int]bool{}
	for place, name := range names {
		i, ok := exact[name]
		if !ok {
			i, ok = folded[fold(name)]
		}
		if !ok || taken[i] {
			return nil, fmt.Errorf("has no column %s, which %s has", quote(name), other)
		}
		arranged[place], taken[i] = i, true
	}
	return arranged, nil
}
