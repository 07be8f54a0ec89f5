package data

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

// Limits on one file. Every worker holds all the data in memory, and these keep
// a wrong header or a gzip that swells from taking it all.
const (
	// maxFileBytes bounds a file after decompression, and an array as it is held.
	maxFileBytes = 4 << 30
	// maxRows keeps row numbers well within an int32.
	maxRows = 1 << 28
	// maxCells bounds a table, whose cells take 12 bytes each while it loads.
	maxCells = 1 << 29
	// maxRowBytes stops a quote that never closes from swallowing a table.
	maxRowBytes = 16 << 20
	// maxClasses is above the largest common benchmarks, and below a column of identifiers.
	maxClasses = 100_000
)

// maxDeflateRatio is the most that the deflate format can shrink anything.
const maxDeflateRatio = 1032

var errTooLarge = fmt.Errorf("holds more than %d GiB, the limit for a data file", maxFileBytes>>30)

// A File is an input, gzipped or not. The zero File is none.
type File struct {
	Name    string // for messages
	Content *io.SectionReader
}

func (f File) given() bool { return f.Content != nil }

// A stream is a file's content after decompression.
type stream struct {
	from      io.Reader
	remaining int64 // until the limit
	atMost    int64 // what a file of this size could hold
}

// open starts reading from the beginning. Gzip is told by content, as browsers
// unpack a download and leave its name.
func (f File) open() (*stream, error) {
	size := f.Content.Size()
	raw := bufio.NewReaderSize(io.NewSectionReader(f.Content, 0, size), 256<<10)
	s := &stream{from: raw, remaining: maxFileBytes, atMost: size}
	magic, err := raw.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(magic) == "\x1f\x8b" {
		if s.from, err = gzip.NewReader(raw); err != nil {
			return nil, explain(err)
		}
		s.atMost *= maxDeflateRatio
	}
	return s, nil
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.from.Read(p)
	if s.remaining -= int64(n); s.remaining < 0 {
		return 0, errTooLarge
	}
	return n, explain(err)
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the gzip file is cut short")
	}
	return err
}
