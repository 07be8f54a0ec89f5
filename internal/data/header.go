package data

import (
	"bufio"
	"bytes"
	"cmp"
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

var separators = []byte{',', ';', '\t', '|'}

// A header is the row of a table that names its columns.
type header struct {
	names     []string
	line      int
	separator byte
}

// fold returns what is compared of a column's name.
func fold(name string) string {
	return norm.NFC.String(cases.Fold().String(strings.Join(strings.Fields(name), " ")))
}

// find returns the place of each column, by its exact name or else by its folded one, or -1.
func (h header) find(columns ...string) []int {
	exact, folded := map[string]int{}, map[string]int{}
	for i, name := range slices.Backward(h.names) {
		exact[name] = i
	}
	places, taken := make([]int, len(columns)), map[int]bool{}
	for i, column := range columns {
		places[i] = -1
		if place, ok := exact[column]; ok {
			places[i], taken[place] = place, true
		}
	}
	for i, name := range slices.Backward(h.names) {
		if !taken[i] {
			folded[fold(name)] = i
		}
	}
	for i, column := range columns {
		if place, ok := folded[fold(column)]; ok && places[i] < 0 && !taken[place] {
			places[i], taken[place] = place, true
		}
	}
	return places
}

// require is find for columns that must each be there once.
func (h header) require(columns ...string) ([]int, error) {
	places, copies := h.find(columns...), map[string]int{}
	for _, name := range h.names {
		copies[name]++
	}
	for i, place := range places {
		if place < 0 {
			return nil, h.lacks(columns[i], columns...)
		}
		if copies[h.names[place]] > 1 {
			return nil, fmt.Errorf("line %d: two columns are called %s", h.line, quote(h.names[place]))
		}
	}
	return places, nil
}

// findHeader reads each of the first lines with each separator. The header is the
// reading that has most of the wanted columns, then the widest, then the first.
func findHeader(head []byte, starts []int, wanted []string) (header, error) {
	keys := map[string]bool{}
	for _, name := range wanted {
		keys[fold(name)] = true
	}
	var best header
	var tooWide error
	most, lines := 0, bufio.NewReader(nil)
	for i, start := range starts {
		for _, separator := range separators {
			lines.Reset(bytes.NewReader(head[start:]))
			cells, _, err := (&splitter{lines: lines, separator: separator, read: i}).row()
			if errors.Is(err, errTooWide) {
				tooWide = cmp.Or(tooWide, err)
			}
			if err != nil {
				continue
			}
			cells = cells[:countFilled(cells)]
			found := map[string]bool{}
			for _, cell := range cells {
				if key := fold(cell); keys[key] {
					found[key] = true
				}
			}
			if len(found) > most || len(found) == most && len(cells) > len(best.names) {
				best, most = header{cells, i + 1, separator}, len(found)
			}
		}
	}
	if most == 0 && tooWide != nil {
		return header{}, tooWide
	}
	if len(best.names) == 0 {
		return header{}, errors.New("the table is empty")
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
		return nil, nil, fmt.Errorf("line %d: has a NUL byte; save the table as CSV in UTF-8, or set data.encoding", bytes.Count(head[:at], []byte{'\n'})+1)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, starts, err
}

// lacks is the error for a column that the header does not have. It suggests none that is wanted too.
func (h header) lacks(column string, wanted ...string) error {
	others := slices.DeleteFunc(slices.Clone(h.names), func(name string) bool { return slices.Contains(wanted, name) })
	if len(others) == 0 {
		return fmt.Errorf("has no column %s", quote(column))
	}
	const longestCompared = 256 // bytes; the distance takes quadratic time
	short := func(name string) string { return fold(name[:min(len(name), longestCompared)]) }
	nearest, least, numbers := "", -1, 0
	for _, name := range others {
		if _, ok := parseDecimal(name); ok {
			numbers++
		}
		if distance := levenshtein.ComputeDistance(short(column), short(name)); name != "" && (least < 0 || distance < least) {
			nearest, least = name, distance
		}
	}
	if _, isNumber := parseDecimal(nearest); isNumber && numbers >= len(others)-1 || least > 2 && numbers > len(others)/2 {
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

// checkNames refuses a header whose columns cannot be told apart. Unnamed ones,
// such as the row names that pandas and R write, are left out.
func (h header) checkNames() error {
	if len(h.names) == 1 {
		return errors.New("has only one column; separate columns with commas, semicolons, tabs or bars")
	}
	seen := map[string]bool{}
	for _, name := range h.names {
		if seen[name] && name != "" {
			return fmt.Errorf("line %d: two columns are called %s", h.line, quote(name))
		}
		seen[name] = true
	}
	return nil
}

var digitRuns = pattern{source: `\d+`}

// sortKey orders columns by their folded names, with x2 before x10.
func sortKey(name string) string {
	return digitRuns.compiled().ReplaceAllStringFunc(fold(name), func(digits string) string {
		return strings.Repeat("0", max(20-len(digits), 0)) + digits
	}) + "\x00" + name
}
