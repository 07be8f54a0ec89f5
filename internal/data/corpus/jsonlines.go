package corpus

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"
)

// maxLineBytes bounds a line of JSON, which is held whole. A long book has a few MiB.
const maxLineBytes = 256 << 20

var byteOrderMark = []byte("\xef\xbb\xbf")

type record struct {
	Text *string `json:"text"`
}

// eachRecord hands use the text of each line that is not blank.
func eachRecord(file io.Reader, use func(text string) error) error {
	lines, number := bufio.NewScanner(file), 1
	lines.Buffer(nil, maxLineBytes+len("\n"))
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), byteOrderMark))
		if len(line) == 0 {
			continue
		}
		text, err := textOf(line)
		if err != nil { // A file that is cut short ends in half a line.
			return cmp.Or(lines.Err(), fmt.Errorf("line %d %w", number, err))
		}
		if err := use(text); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d MiB, the limit", number, maxLineBytes>>20)
	}
	return lines.Err()
}

func textOf(line []byte) (string, error) {
	if !utf8.Valid(line) {
		return "", errors.New("is not UTF-8")
	}
	var r record
	if json.Unmarshal(line, &r) == nil && r.Text != nil {
		return *r.Text, nil
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(line, &fields) != nil {
		return "", errors.New(`is not a whole JSON object: JSON Lines has one on each line, as in {"text": "Once upon a time"}`)
	}
	if text, ok := fields["text"]; ok {
		return "", fmt.Errorf(`has the "text" %.40s, which is not a string`, text)
	}
	const shown = 10
	names := slices.Sorted(maps.Keys(fields))
	return "", fmt.Errorf(`has no field "text", only %.40q`, names[:min(len(names), shown)])
}
