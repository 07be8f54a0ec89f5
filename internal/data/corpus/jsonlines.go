package corpus

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"
)

// maxLineBytes bounds a line of JSON, which is held whole. A long book has a few MiB.
const maxLineBytes = 64 << 20

var byteOrderMark = []byte("\xef\xbb\xbf")

type record struct {
	Text *string `json:"text"`
}

// eachRecord hands use the text of each line that is not blank.
func eachRecord(file *bufio.Reader, use func(text string) error) error {
	var line []byte
	for number, last := 1, false; !last; number++ {
		var err error
		line, err = readLine(file, line[:0])
		if len(line) > maxLineBytes {
			return fmt.Errorf("line %d is longer than %d MiB, the limit", number, maxLineBytes>>20)
		}
		if last = errors.Is(err, io.EOF); err != nil && !last {
			return err
		}
		object := bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark))
		if len(object) == 0 {
			continue
		}
		text, err := textOf(object)
		if err != nil {
			return fmt.Errorf("line %d %w", number, err)
		}
		if err := use(text); err != nil {
			return err
		}
	}
	return nil
}

// readLine stops past the limit. A bufio.Scanner would search a long line from its start again after each read.
func readLine(file *bufio.Reader, line []byte) ([]byte, error) {
	for {
		part, err := file.ReadSlice('\n')
		if line = append(line, part...); !errors.Is(err, bufio.ErrBufferFull) || len(line) > maxLineBytes {
			return line, err
		}
	}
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
