package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/stream"
)

// CheckEncoding refuses a value of data.encoding that is not known.
func CheckEncoding(name string) error {
	if _, err := htmlindex.Get(name); name != "" && err != nil {
		return fmt.Errorf(`data.encoding is %s, and must be a name such as "windows-1252" or "shift_jis"`, cell.Quote(name))
	}
	return nil
}

// A textReader gives whole lines of UTF-8, each ending in \n but for the last.
type textReader struct {
	from    io.Reader
	isPipe  bool
	held    []byte // the start of a line
	afterCR bool
	lines   int   // that have been returned
	err     error // from the last read
}

// newTextReader takes an encoding that CheckEncoding accepts. A byte order mark overrules it.
// UTF-8 needs no decoder, and its check is left to checkText, which can run on every core.
func newTextReader(content *stream.Stream, encoding string) *textReader {
	t := &textReader{from: content, isPipe: content.IsPipe}
	if named, err := htmlindex.Get(encoding); err == nil && named != unicode.UTF8 {
		t.from = transform.NewReader(content, unicode.BOMOverride(named.NewDecoder()))
	} else if content.StartsWith("\xef\xbb\xbf") || content.StartsWith("\xff\xfe") || content.StartsWith("\xfe\xff") {
		t.from = transform.NewReader(content, unicode.BOMOverride(transform.Nop))
	}
	return t
}

// read returns about so many bytes, or io.EOF. From a pipe it returns as soon as it has a line.
func (t *textReader) read(size int) (string, error) {
	end := 0 // of the last whole line
	for t.err == nil && (end == 0 || len(t.held) < size && !t.isPipe) {
		if len(t.held) > maxRowBytes && end == 0 {
			return "", rowTooLong(t.lines + 1)
		}
		at := len(t.held)
		t.held = slices.Grow(t.held, size)
		var n int
		n, t.err = t.from.Read(t.held[at : at+size])
		t.held = t.held[:at+t.unifyLineEnds(t.held[at:at+n])]
		if last := bytes.LastIndexByte(t.held[at:], '\n'); last >= 0 {
			end = at + last + 1
		}
	}
	if isEnd(t.err) {
		end = len(t.held)
	}
	if end == 0 {
		return "", t.err
	}
	text := string(t.held[:end])
	t.held, t.lines = t.held[:copy(t.held, t.held[end:])], t.lines+strings.Count(text, "\n")
	return text, nil
}

// unifyLineEnds turns CR LF and a lone CR into LF, and returns the new length.
func (t *textReader) unifyLineEnds(p []byte) (n int) {
	for rest := p; len(rest) > 0; {
		if t.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		var line []byte
		line, rest, t.afterCR = bytes.Cut(rest, []byte{'\r'})
		if n += copy(p[n:], line); t.afterCR {
			p[n] = '\n'
			n++
		}
	}
	return n
}

// The header is looked for in this much of a table: room for any title and notes above it.
const (
	headerSearchLines = 100
	headerSearchBytes = 1 << 20
)

// readHead returns at least the lines in which the header is looked for.
func (t *textReader) readHead(trusted bool) (string, error) {
	var head strings.Builder
	for t.lines < headerSearchLines && head.Len() < headerSearchBytes {
		more, err := t.read(blockBytes)
		if isEnd(err) {
			break
		} else if err != nil {
			return "", err
		}
		head.WriteString(more)
	}
	if strings.HasPrefix(head.String(), "\x00") {
		return "", errors.New("not a table in UTF-8 text (an IDX file takes data.train_labels in place of data.target)")
	}
	return head.String(), checkText(head.String(), 0, trusted)
}

// checkText takes text that follows so many lines. The first release let any bytes pass behind a byte order mark, so a trusted file may have those.
func checkText(text string, linesBefore int, trusted bool) error {
	lineOf := func(at int) int { return linesBefore + strings.Count(text[:at], "\n") + 1 }
	if at := strings.IndexByte(text, 0); at >= 0 {
		return fmt.Errorf("line %d: has a NUL byte; save the table as CSV in UTF-8, or set data.encoding", lineOf(at))
	}
	if trusted || utf8.ValidString(text) {
		return nil
	}
	at := 0
	for r, size := utf8.DecodeRuneInString(text); r != utf8.RuneError || size > 1; r, size = utf8.DecodeRuneInString(text[at:]) {
		at += size
	}
	return fmt.Errorf(`line %d: not UTF-8 text; save the table in UTF-8, or set data.encoding, such as "windows-1252"`, lineOf(at))
}
