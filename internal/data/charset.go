package data

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A textReader gives UTF-8 with every line ending in \n.
type textReader struct {
	from     io.Reader
	afterCR  bool
	lines    int
	rowBytes int // read since the caller last cleared it
}

// newTextReader takes an encoding that checkEncoding accepts. A byte order mark overrules it.
func newTextReader(content io.Reader, name string) *textReader {
	decoder := encoding.UTF8Validator
	if named, err := findEncoding(name); err == nil && named != unicode.UTF8 {
		decoder = named.NewDecoder()
	}
	return &textReader{from: transform.NewReader(content, unicode.BOMOverride(decoder))}
}

// readAhead covers what is read beside a row: the lines of the header's search, and the buffers.
// The splitter holds a row to its exact limit, but only once a line has ended.
const readAhead = 2 * headerSearchBytes

func (t *textReader) Read(p []byte) (int, error) {
	n, err := t.from.Read(p)
	if t.afterCR || bytes.IndexByte(p[:n], '\r') >= 0 {
		n = t.unifyLineEnds(p[:n])
	}
	t.lines += bytes.Count(p[:n], []byte{'\n'})
	if t.rowBytes += n; t.rowBytes > maxRowBytes+readAhead {
		return 0, rowTooLong(t.lines + 1)
	}
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = fmt.Errorf(`line %d: not UTF-8 text; save the table in UTF-8, or set data.encoding, such as "windows-1252"`, t.lines+1)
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
