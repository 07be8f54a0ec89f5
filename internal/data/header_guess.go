package data

import (
	"bufio"
	"bytes"
	"fmt"
)

// A lineShape is what one separator makes of a line.
type lineShape struct{ cells, filled int }

// guessHeader finds a header none of whose names is known: the first line that is
// as wide as the rows are, under the separator that gives most lines one width.
func guessHeader(head []byte, starts []int) (header, error) {
	var shapes []lineShape
	var separator byte
	var usual lineShape
	most := 0
	for _, candidate := range separators {
		all := make([]lineShape, len(starts))
		for i, start := range starts {
			cells := splitLine(head[start:], candidate)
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
		h := header{splitLine(head[starts[i]:], separator)[:shape.filled], i + 1, separator}
		if shape.filled >= usual.filled || hasRowNames(head[starts[i]:], h) {
			return h, h.checkNotData()
		}
	}
	return findHeader(head, starts, nil) // whose caller says what is wrong with the table
}

// splitLine returns no cells for a line that cannot be read.
func splitLine(text []byte, separator byte) []string {
	cells, _, _ := (&splitter{lines: bufio.NewReader(bytes.NewReader(text)), separator: separator}).row()
	return cells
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

// checkNotData refuses a line of numbers, unless they count up as years and pandas's default names do.
func (h header) checkNotData() error {
	var numbers []float64
	for _, name := range h.names {
		if c := newClass(name); c.isNumber {
			numbers = append(numbers, c.number)
		}
	}
	counting := len(numbers) > 1
	for i, number := range numbers {
		counting = counting && number == numbers[0]+float64(i)
	}
	if counting || 2*len(numbers) < len(h.names) {
		return nil
	}
	return fmt.Errorf("line %d: holds numbers, where a header should name the columns; if it is the header, name one of its columns in data.columns", h.line)
}
