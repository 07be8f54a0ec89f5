package data

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

var errTooWide = fmt.Errorf("has more than %d cells, the limit on columns", maxColumns)

func rowTooLong(line int) error {
	return fmt.Errorf("line %d: a row is longer than %d MiB, the limit; is a quote left open?", line, maxRowBytes>>20)
}

// A splitter cuts text into rows of trimmed cells. Unlike encoding/csv it takes
// spaces around a quoted cell and quotes within a plain one (5" disk), yet
// refuses a quote that is left open.
type splitter struct {
	lines     *bufio.Reader
	separator byte
	read      int // lines so far
	rowBytes  int // of the row so far
	cells     []string
}

// row returns the next row, which is valid until the next call, and its first line.
func (s *splitter) row() (cells []string, line int, err error) {
	s.rowBytes = 0
	rest, err := s.readLine()
	if err != nil {
		return nil, 0, err
	}
	s.cells, line = s.cells[:0], s.read
	for more := true; more; {
		end := 0
		for end < len(rest) && rest[end] != s.separator {
			end++
		}
		cell := rest[:end]
		if cell != "" && (!isVisible(cell[0]) || !isVisible(cell[end-1])) {
			cell = strings.TrimSpace(cell)
		}
		if cell != "" && cell[0] == '"' {
			inner, after, ok, err := s.quoted(rest[strings.IndexByte(rest, '"')+1:])
			if err != nil {
				return nil, 0, err
			}
			if ok {
				cell, rest, end = strings.TrimSpace(inner), after, 0
			}
		}
		if len(s.cells) == maxColumns {
			return nil, 0, fmt.Errorf("line %d: %w", line, errTooWide)
		}
		s.cells = append(s.cells, cell)
		if more = end < len(rest); more {
			rest = rest[end+1:]
		}
	}
	return s.cells, line, nil
}

// isVisible spares most cells a call to trim them.
func isVisible(c byte) bool { return c > ' ' && c <= '~' }

func (s *splitter) readLine() (string, error) {
	text, err := s.lines.ReadString('\n')
	if err != nil && (text == "" || !errors.Is(err, io.EOF)) {
		return "", err
	}
	if s.read++; strings.IndexByte(text, 0) >= 0 {
		return "", fmt.Errorf("line %d: has a NUL byte; save the table as CSV in UTF-8, or set data.encoding", s.read)
	}
	if s.rowBytes += len(text); s.rowBytes > maxRowBytes {
		return "", rowTooLong(s.read)
	}
	return strings.TrimSuffix(text, "\n"), nil
}

// quoted reads on from an opening quote, and returns what is left of the line from the next separator.
// It is not ok for a plain cell that merely begins with a quotation.
func (s *splitter) quoted(rest string) (cell, after string, ok bool, err error) {
	var held []byte
	start := s.read
	leftOpen := func() error { return fmt.Errorf("line %d: a quote is left open", start) }
	for {
		part, tail, found := strings.Cut(rest, `"`)
		switch {
		case !found:
			held = append(append(held, part...), '\n')
			if rest, err = s.readLine(); errors.Is(err, io.EOF) {
				err = leftOpen()
			}
			if err != nil {
				return "", "", false, err
			}
			continue
		case strings.HasPrefix(tail, `"`):
			held, rest = append(append(held, part...), '"'), tail[1:]
			continue
		}
		gap, _, _ := strings.Cut(tail, string(rune(s.separator)))
		if strings.TrimSpace(gap) == "" {
			return string(held) + part, tail[len(gap):], true, nil
		}
		if s.read > start {
			return "", "", false, leftOpen()
		}
		return "", "", false, nil
	}
}

// countFilled returns how many cells there are up to the last that is not empty.
func countFilled(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

// A recordReader gives the rows of a table as trimmed cells, whatever its
// encoding, line ends and separator. It knows nothing of what cells mean.
type recordReader struct {
	header
	text *textReader
	rows splitter
}

// openRecords finds the header, which is the row that has the wanted columns if there are any, and stands after it.
func openRecords(content io.Reader, encoding string, wanted []string) (*recordReader, error) {
	text := newTextReader(content, encoding)
	lines := bufio.NewReaderSize(text, 64<<10)
	head, starts, err := readHead(lines)
	if err != nil {
		return nil, err
	}
	var found header
	if len(wanted) == 0 {
		found, err = guessHeader(head, starts)
	} else {
		found, err = findHeader(head, starts, wanted)
	}
	if err != nil {
		return nil, err
	}
	head = head[starts[found.line-1]:] // a title need not be valid CSV
	if hasRowNames(head, found) {
		found.names = append([]string{""}, found.names...)
	}
	r := &recordReader{header: found, text: text}
	r.rows = splitter{lines: bufio.NewReaderSize(io.MultiReader(bytes.NewReader(head), lines), 64<<10), separator: found.separator, read: found.line - 1}
	_, _, err = r.rows.row()
	return r, err
}

// hasRowNames tells a table from R's write.table, whose rows begin with a quoted
// name or a count that the header has no cell for.
func hasRowNames(head []byte, h header) bool {
	s := splitter{lines: bufio.NewReader(bytes.NewReader(head)), separator: h.separator}
	if cells, _, err := s.row(); err != nil || len(cells) != len(h.names) {
		return false
	}
	for row := 1; ; row++ {
		first, _ := s.lines.Peek(1)
		isQuoted := string(first) == `"`
		cells, _, err := s.row()
		if err != nil || countFilled(cells) == 0 {
			return row > 2
		}
		if len(cells) != len(h.names)+1 || row == 1 && countFilled(cells) < len(cells) || !isQuoted && cells[0] != strconv.Itoa(row) {
			return false
		}
	}
}

// next returns the next row that is not empty, with a cell for each name in the
// header, or io.EOF. The slice is valid until the next call.
func (r *recordReader) next() (cells []string, line int, err error) {
	for {
		r.text.rowBytes = 0
		if cells, line, err = r.rows.row(); err != nil {
			return nil, 0, err
		}
		filled := countFilled(cells)
		if filled == 0 {
			continue
		}
		if len(cells) < len(r.names) || filled > len(r.names) {
			return nil, 0, fmt.Errorf("line %d: the header on line %d has %d cells, but this row has %d",
				line, r.line, len(r.names), min(len(cells), max(filled, len(r.names))))
		}
		return cells[:len(r.names)], line, nil
	}
}
