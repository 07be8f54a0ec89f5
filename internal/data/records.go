package data

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A recordReader gives the rows of a table as trimmed cells, whatever its
// encoding, line ends and separator. It knows nothing of what cells mean.
type recordReader struct {
	header
	text *textReader
	csv  *csv.Reader
}

// openRecords finds the header, which is the row that has the column, and stands after it.
func openRecords(file File, column string) (*recordReader, error) {
	text, err := openText(file)
	if err != nil {
		return nil, err
	}
	found, err := findHeader(bufio.NewReader(text), column)
	if err != nil {
		return nil, err
	}
	if text, err = openText(file); err != nil {
		return nil, err
	}
	lines := bufio.NewReaderSize(text, 64<<10)
	for range found.line - 1 { // a title need not be valid CSV
		if _, err := lines.ReadBytes('\n'); err != nil {
			return nil, err
		}
	}
	r := &recordReader{header: found, text: text, csv: newCSV(lines, found.separator)}
	_, err = r.csv.Read()
	return r, err
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = separator, -1, true
	r.TrimLeadingSpace = separator != '\t' // where it would swallow empty cells
	return r
}

// next returns the next row that is not empty, with a cell for each name in the
// header, or io.EOF. The slice is valid until the next call.
func (r *recordReader) next() (cells []string, line int, err error) {
	for {
		r.text.rowBytes = 0
		if cells, err = r.csv.Read(); err != nil {
			if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
				err = fmt.Errorf("line %d: %w", syntax.StartLine+r.line-1, syntax.Err)
			}
			return nil, 0, err
		}
		filled := trim(cells)
		if filled == 0 {
			continue
		}
		line, _ = r.csv.FieldPos(0)
		line += r.line - 1
		if len(cells) < len(r.names) || filled > len(r.names) {
			return nil, 0, fmt.Errorf("line %d: the header on line %d has %d cells, but this row has %d",
				line, r.line, len(r.names), min(len(cells), max(filled, len(r.names))))
		}
		return cells[:len(r.names)], line, nil
	}
}

// trim strips the space around cells, and returns how many there are up to the last that is not empty.
func trim(cells []string) (filled int) {
	for i, cell := range cells {
		if cells[i] = strings.TrimSpace(cell); cells[i] != "" {
			filled = i + 1
		}
	}
	return filled
}

// A textReader gives UTF-8 with every line ending in \n.
type textReader struct {
	from     io.Reader
	afterCR  bool
	lines    int
	rowBytes int // read since the caller last cleared it
}

func openText(file File) (*textReader, error) {
	content, err := file.open()
	if err != nil {
		return nil, err
	}
	return &textReader{from: transform.NewReader(content, unicode.BOMOverride(encoding.UTF8Validator))}, nil
}

func (t *textReader) Read(p []byte) (int, error) {
	n, err := t.from.Read(p)
	if t.afterCR || bytes.IndexByte(p[:n], '\r') >= 0 {
		n = t.unifyLineEnds(p[:n])
	}
	t.lines += bytes.Count(p[:n], []byte{'\n'})
	if t.rowBytes += n; t.rowBytes > maxRowBytes {
		return 0, fmt.Errorf("line %d: a row is longer than %d MiB, the limit; is a quote left open?", t.lines+1, maxRowBytes>>20)
	}
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = fmt.Errorf("line %d: not UTF-8 text; save the table as CSV in UTF-8", t.lines+1)
	}
	return n, err
}

func (t *textReader) unifyLineEnds(p []byte) (n int) {
	for _, c := range p {
		second := t.afterCR && c == '\n'
		if t.afterCR = c == '\r'; t.afterCR {
			c = '\n'
		}
		if !second {
			p[n] = c
			n++
		}
	}
	return n
}

// quote shows a user's text in a message: on one line, inert and short.
func quote(text string) string {
	const most = 60
	if len([]rune(text)) > most {
		return fmt.Sprintf("%.*q…", most, text)
	}
	return fmt.Sprintf("%q", text)
}
