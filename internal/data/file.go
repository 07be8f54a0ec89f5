package data

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// Limits on one file. Every worker holds all the data in memory, and these keep
// a wrong header or a gzip that swells from taking it all.
const (
	// maxFileBytes bounds a file after decompression, and an array as it is held.
	maxFileBytes = 4 << 30
	// maxRows keeps row numbers well within an int32.
	maxRows = 1 << 28
	// maxCells bounds a table, whose cells take 4 bytes each.
	maxCells = 1 << 30
	// maxColumns keeps one row of separators from taking a hundred times its size.
	maxColumns = 1 << 20
	// maxRowBytes stops a quote that never closes from swallowing a table.
	maxRowBytes = 16 << 20
	// maxClasses is above the largest common benchmarks, and below a column of identifiers.
	maxClasses = 100_000
	// maxTargets bounds the values in a row of a label file.
	maxTargets = 100_000
	// maxClassesInAll bounds the classes of a label file's targets, as one large index makes many.
	maxClassesInAll = 10 * maxClasses
	// maxLabels bounds a label file, whose values take 8 bytes each while it is read.
	maxLabels = 1 << 29
	// maxIDBytes keeps a table's different IDs, which are saved with the model, within a safetensors header.
	maxIDBytes = 90_000_000
)

// maxDeflateRatio is the most that the deflate format can shrink anything.
const maxDeflateRatio = 1032

var errTooLarge = fmt.Errorf("holds more than %d GiB, the limit for a data file", maxFileBytes>>30)

// CheckFileSize refuses, unread, a file that is past the limit. It leaves other faults to whoever opens the file.
func CheckFileSize(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return errTooLarge
	}
	return nil
}

// A File is an input, gzipped or not. The zero File is none.
type File struct {
	Name    string // for messages
	Content *io.SectionReader
}

func (f File) given() bool { return f.Content != nil }

// isArray tells NPY and IDX files by their first bytes. It leaves any fault to the file's reader.
func (f File) isArray() bool {
	content, err := f.open()
	return err == nil && content.isArray()
}

func (s *stream) isArray() bool { return s.startsWith(npyMagic) || s.startsWith("\x00\x00") }

// A stream is a file's content after decompression.
type stream struct {
	from      *bufio.Reader
	whole     *io.SectionReader // the same bytes, if they can be read in any order
	packed    *io.SectionReader // the gzip that they come from, if it can be read again
	remaining int64             // until the limit
	atMost    int64             // what a file of this size could hold
}

// open starts reading from the beginning.
func (f File) open() (*stream, error) {
	s, err := newStream(io.NewSectionReader(f.Content, 0, f.Content.Size()))
	if err == nil {
		s.remaining = maxFileBytes
	}
	return s, err
}

// newStream sets no limit. Gzip is told by content, as browsers unpack a download and leave its name.
func newStream(content io.Reader) (*stream, error) {
	raw := bufio.NewReaderSize(content, 256<<10)
	s := &stream{from: raw, remaining: math.MaxInt64, atMost: math.MaxInt64 / maxDeflateRatio}
	if at, ok := content.(interface {
		io.ReaderAt
		io.Seeker
	}); ok {
		if here, err := at.Seek(0, io.SeekCurrent); err == nil { // a pipe cannot
			if end, err := at.Seek(0, io.SeekEnd); err == nil {
				s.whole, s.atMost = io.NewSectionReader(at, here, end-here), min(s.atMost, end-here)
			}
			if _, err := at.Seek(here, io.SeekStart); err != nil {
				return nil, err
			}
		}
	}
	magic, err := raw.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(raw)
		if err != nil {
			return nil, explain(err)
		}
		s.from, s.packed, s.whole, s.atMost = bufio.NewReader(unpacked), s.whole, nil, s.atMost*maxDeflateRatio
	}
	return s, nil
}

func (s *stream) startsWith(magic string) bool {
	start, _ := s.from.Peek(len(magic)) // reading meets any error again
	return string(start) == magic
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.from.Read(p)
	if s.remaining -= int64(n); s.remaining < 0 {
		return 0, errTooLarge
	}
	return n, explain(err)
}

// readAll returns the content of a stream that has not been read. A gzip file is measured
// first, so that one that swells past the limit takes no memory, and any other only its size.
func (s *stream) readAll() ([]byte, error) {
	s.remaining = min(s.remaining, maxFileBytes)
	if s.packed == nil {
		return io.ReadAll(s)
	}
	size, err := io.Copy(io.Discard, s)
	if err != nil {
		return nil, err
	}
	again, err := newStream(s.packed)
	if err != nil {
		return nil, err
	}
	held := make([]byte, size)
	_, err = io.ReadFull(again, held)
	return held, err
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the gzip file is cut short")
	}
	return err
}
