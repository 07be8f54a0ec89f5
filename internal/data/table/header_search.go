package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
)

var separators = []byte{',', ';', '\t', '|'}

// A headerSearch looks for the header and the separator in a file's first lines.
type headerSearch struct {
	head    string
	starts  []int // of each line
	quoting bool
}

func newHeaderSearch(text string, quoting bool) headerSearch {
	search, end := headerSearch{quoting: quoting}, 0
	for line := range strings.Lines(text) {
		if len(search.starts) == headerSearchLines || end >= headerSearchBytes {
			break
		}
		search.starts, end = append(search.starts, end), end+len(line)
	}
	search.head = text[:end]
	return search
}

// from returns a splitter that stands at a line, which counts from 0.
func (s headerSearch) from(line int, separator byte) *splitter {
	return &splitter{dialect: dialect{separator, s.quoting}, rest: s.head[s.starts[line]:], read: line}
}

func (s headerSearch) find(landmarks []string) (h header, err error) {
	if len(landmarks) == 0 {
		h, err = s.byShape()
	} else {
		h, err = s.byLandmarks(landmarks)
	}
	if err != nil {
		return header{}, err
	}
	start := s.starts[h.line-1]
	line, _, _ := strings.Cut(s.head[start:], "\n")
	h.hasTitle, h.isSpaced = strings.Trim(s.head[:start], " \n"+string(separators)) != "", strings.Contains(line, string(rune(h.separator))+" ")
	if h.isData = s.looksLikeData(h); s.hasRowNames(h) {
		h.names = append([]string{""}, h.names...)
	}
	return h, nil
}

// byLandmarks reads each line with each separator. The header is the
// reading that has most of the landmarks, then the widest, then the first.
func (s headerSearch) byLandmarks(landmarks []string) (header, error) {
	keys := map[string]bool{}
	for _, name := range landmarks {
		keys[cell.Fold(name)] = true
	}
	var best header
	var fault error // which may have hidden the header
	most := 0
	for i := range s.starts {
		for _, separator := range separators {
			rows := s.from(i, separator)
			cells, _, err := rows.row()
			if errors.Is(err, errTooWide) || i == 0 && separator == ',' {
				fault = cmp.Or(fault, err)
			}
			if err != nil {
				continue
			}
			cells = cells[:countFilled(cells)]
			found := map[string]bool{}
			for _, name := range cells {
				if key := cell.Fold(name); keys[key] {
					found[key] = true
				}
			}
			if len(found) > most || len(found) == most && len(cells) > len(best.names) {
				best, most = header{dialect: rows.dialect, names: cells, line: i + 1}, len(found)
			}
		}
	}
	if most == 0 && fault != nil {
		return header{}, fault
	}
	if len(best.names) == 0 {
		return header{}, errEmpty
	}
	return best, nil
}

// A lineShape is what one separator makes of a line.
type lineShape struct{ cells, filled int }

// byShape finds a header none of whose names is known: the first line that is
// as wide as the rows are, under the separator that gives most lines one width.
func (s headerSearch) byShape() (header, error) {
	var shapes []lineShape
	var separator byte
	var usual lineShape
	most := 0
	for _, candidate := range separators {
		all := make([]lineShape, len(s.starts))
		for i := range all {
			cells, _, _ := s.from(i, candidate).row() // A line that cannot be read has no cells.
			all[i] = lineShape{len(cells), countFilled(cells)}
		}
		// A tie goes against the comma, which may be a decimal mark.
		if shape, lines := usualShape(all); lines > most || lines == most && separator == ',' {
			shapes, separator, usual, most = all, candidate, shape, lines
		}
	}
	for i, shape := range shapes {
		if most == 0 || shape.filled < usual.filled-1 || shape.filled > usual.cells {
			continue
		}
		rows := s.from(i, separator)
		cells, _, _ := rows.row()
		h := header{dialect: rows.dialect, names: cells[:shape.filled], line: i + 1}
		if shape.filled >= usual.filled || s.hasRowNames(h) {
			return h, h.checkNotNumbers()
		}
	}
	return s.byLandmarks(nil) // whose caller says what is wrong with the table
}

// usualShape returns the commonest number of cells above one, the most that such a line fills, and how many lines have it.
func usualShape(shapes []lineShape) (usual lineShape, most int) {
	lines, filled := map[int]int{}, map[int]int{}
	for _, s := range shapes {
		if s.filled < 2 {
			continue
		}
		lines[s.cells], filled[s.cells] = lines[s.cells]+1, max(filled[s.cells], s.filled)
		if lines[s.cells] >= most {
			usual, most = lineShape{s.cells, filled[s.cells]}, lines[s.cells]
		}
	}
	return usual, most
}

// numbersIn returns how many of the names are numbers, or 0 if those count up as years and pandas's default names do.
func numbersIn(names []string) int {
	var numbers []float64
	for _, name := range names {
		if label := cell.NewLabel(name); label.IsNumber {
			numbers = append(numbers, label.Number)
		}
	}
	counting := len(numbers) > 1
	for i, number := range numbers {
		counting = counting && number == numbers[0]+float64(i)
	}
	if counting {
		return 0
	}
	return len(numbers)
}

func (h header) checkNotNumbers() error {
	if 2*numbersIn(h.names) < len(h.names) {
		return nil
	}
	return fmt.Errorf("line %d: holds numbers, so there seems to be no header; if it is the header, name one of its columns in data.columns", h.line)
}

// looksLikeData reports whether half of a header's cells are numbers or dates, or come again in their own columns.
func (s headerSearch) looksLikeData(h header) bool {
	likeData := make([]bool, len(h.names))
	hasNumbers := numbersIn(h.names) > 0
	for i, name := range h.names {
		label := cell.NewLabel(name)
		likeData[i] = label.IsNumber && hasNumbers || !label.IsNumber && cell.ParseDate(name, 0).Valid()
	}
	rows := s.from(h.line-1, h.separator)
	_, _, err := rows.row()
	for cells := []string(nil); err == nil; cells, _, err = rows.row() {
		if len(cells) == len(h.names) && !slices.Equal(cells, h.names) { // which would be the header of a second table
			for i, name := range h.names {
				likeData[i] = likeData[i] || name != "" && cells[i] == name
			}
		}
	}
	return 2*len(slices.DeleteFunc(likeData, func(is bool) bool { return !is })) >= len(h.names)
}

// hasRowNames tells a table from R's write.table, whose rows begin with a quoted
// name or a count that the header has no cell for.
func (s headerSearch) hasRowNames(h header) bool {
	rows := s.from(h.line-1, h.separator)
	if cells, _, err := rows.row(); err != nil || len(cells) != len(h.names) {
		return false
	}
	for row := 1; ; row++ {
		isQuoted := strings.HasPrefix(rows.rest, `"`)
		cells, _, err := rows.row()
		if err != nil || countFilled(cells) == 0 {
			return row > 2
		}
		if len(cells) != len(h.names)+1 || row == 1 && countFilled(cells) < len(cells) || !isQuoted && cells[0] != strconv.Itoa(row) {
			return false
		}
	}
}
