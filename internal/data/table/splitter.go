package table

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"strings"
	"unsafe"
)

var errTooWide = fmt.Errorf("has more than %d cells, the limit on columns", maxColumns)

// An openQuoteError is the fault of a quote that does not close, or not at the end of a cell.
type openQuoteError struct {
	line int
	// atEnd says that the text has run out, so more of it might close the quote.
	atEnd bool
}

func (e openQuoteError) Error() string {
	return fmt.Sprintf("line %d: a quote is left open; close it, or set data.quoting = false if the file's quotes are plain text", e.line)
}

// A dialect is how a CSV file sets its cells apart.
type dialect struct {
	separator byte
	quoting   bool
}

// quotesSimply reports whether separators and line ends alone divide a text: any quotes stand
// right around cells that hold neither, and no further quote. R and pyarrow write every word so.
func (d dialect) quotesSimply(text string) bool {
	isEdge := func(at int) bool { return at < 0 || at == len(text) || text[at] == d.separator || text[at] == '\n' }
	for at := 0; d.quoting; at++ {
		gap := strings.IndexByte(text[at:], '"')
		if gap < 0 {
			break
		}
		if at += gap; !isEdge(at - 1) {
			return false
		}
		for at++; !isEdge(at) && text[at] != '"'; {
			at++
		}
		if isEdge(at) || !isEdge(at+1) {
			return false
		}
	}
	return true
}

// bare returns a cell of a text that quotes simply.
func (d dialect) bare(cell string) string {
	if d.quoting && strings.HasPrefix(cell, `"`) {
		cell = cell[1 : len(cell)-1]
	}
	return trim(cell)
}

// A splitter cuts text into rows of trimmed cells. Unlike encoding/csv it takes
// spaces around a quoted cell and quotes within a plain one (5" disk), yet
// refuses a quote that is left open.
type splitter struct {
	dialect
	rest string
	read int // lines so far

	// These are of the latest row.
	cells     []string
	hasQuoted bool
	longCell  string // the last quoted cell that spans lines
	opened    int    // the line on which that one begins
}

// row returns the next row, which is valid until the next call, and its first line.
func (s *splitter) row() (cells []string, line int, err error) {
	if s.rest == "" {
		return nil, 0, io.EOF
	}
	before := len(s.rest)
	rest := s.readLine()
	s.cells, s.hasQuoted, s.longCell, line = s.cells[:0], false, "", s.read
	for more := true; more; {
		end := 0
		for end < len(rest) && rest[end] != s.separator {
			end++
		}
		cell := trim(rest[:end])
		if cell != "" && cell[0] == '"' && s.quoting {
			inner, after, ok, err := s.quoted(rest[strings.IndexByte(rest, '"')+1:])
			if err != nil {
				return nil, 0, err
			}
			if ok {
				cell, rest, end, s.hasQuoted = trim(inner), after, 0, true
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
	if before-len(s.rest) > maxRowBytes {
		return nil, 0, rowTooLong(line)
	}
	return s.cells, line, nil
}

func isVisible(c byte) bool { return c-'!' <= '~'-'!' }

// isTrimmed spares most cells a call to trim them.
func isTrimmed(cell string) bool {
	return cell != "" && isVisible(cell[0]) && isVisible(cell[len(cell)-1])
}

func trim(cell string) string {
	if isTrimmed(cell) {
		return cell
	}
	return strings.TrimSpace(cell)
}

func (s *splitter) readLine() (line string) {
	line, s.rest, _ = strings.Cut(s.rest, "\n")
	s.read++
	return line
}

// quoted reads on from an opening quote, and returns what is left of the line from the next separator.
// It is not ok for a plain cell that merely begins with a quotation.
func (s *splitter) quoted(rest string) (cell, after string, ok bool, err error) {
	var held []byte
	start := s.read
	for {
		part, tail, found := strings.Cut(rest, `"`)
		switch {
		case !found && s.rest == "":
			return "", "", false, openQuoteError{start, true}
		case !found:
			held, rest = append(append(held, part...), '\n'), s.readLine()
			continue
		case strings.HasPrefix(tail, `"`):
			held, rest = append(append(held, part...), '"'), tail[1:]
			continue
		}
		gap := len(tail)
		if at := strings.IndexByte(tail, s.separator); at >= 0 {
			gap = at
		}
		switch closes := strings.TrimSpace(tail[:gap]) == ""; {
		case !closes && s.read > start:
			return "", "", false, openQuoteError{start, false}
		case !closes:
			return "", "", false, nil
		}
		if cell = string(held) + part; s.read > start {
			s.longCell, s.opened = cell, start
		}
		return cell, tail[gap:], true, nil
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

// findAll writes each place of a byte in a line, and returns how many there are. Places needs room for 64 more than are wanted, and it stops beyond those.
// It marks 64 bytes at a time, as a branch for each byte would be guessed wrong at every cell.
func findAll(places []int32, line string, c byte) (n int) {
	const ones, lowBits, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0102040810204080
	bytes, pattern := unsafe.Slice(unsafe.StringData(line), len(line)), ones*uint64(c)
	mark := func(word []byte) uint64 {
		x := binary.LittleEndian.Uint64(word) ^ pattern
		zeros := ^((x&lowBits + lowBits) | x | lowBits) // has the top bit of each byte that is 0
		return zeros >> 7 * gather >> 56
	}
	for at := 0; at < len(bytes) && n+64 <= len(places); at += 64 {
		var last [64]byte // No separator is 0.
		w := &last
		if len(bytes)-at >= 64 {
			w = (*[64]byte)(bytes[at:])
		} else {
			copy(last[:], bytes[at:])
		}
		marks := mark(w[0:]) | mark(w[8:])<<8 | mark(w[16:])<<16 | mark(w[24:])<<24 | mark(w[32:])<<32 | mark(w[40:])<<40 | mark(w[48:])<<48 | mark(w[56:])<<56
		for ; marks != 0; marks &= marks - 1 {
			places[n] = int32(at + bits.TrailingZeros64(marks))
			n++
		}
	}
	return n
}
