// Package stream opens a data file, gzipped or not, for the readers of its format.
package stream

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/lockstep/lockstep/internal/data/cache"
)

// maxDeflateRatio is the most that the deflate format can shrink anything.
const maxDeflateRatio = 1032

// A File is a data file.
type File struct {
	Name string // for messages
	// Content is an [io.SectionReader] if the file can be opened more than once.
	Content io.Reader
}

// Explain puts the file's name before an error, if there is one.
func (f File) Explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", f.Name, err)
}

// sectionOf returns a new reader of what is left of content, or nil if that cannot be read in any order.
func sectionOf(content io.Reader) *io.SectionReader {
	if section, ok := content.(*io.SectionReader); ok {
		return io.NewSectionReader(section, 0, section.Size())
	}
	at, ok := content.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil
	}
	here, hereErr := at.Seek(0, io.SeekCurrent) // a pipe cannot
	end, endErr := at.Seek(0, io.SeekEnd)
	if _, err := at.Seek(here, io.SeekStart); errors.Join(hereErr, endErr, err) != nil || end <= here {
		return nil
	}
	return io.NewSectionReader(at, here, end-here)
}

// A Stream is a file's content after decompression.
type Stream struct {
	from  *bufio.Reader
	whole *io.SectionReader // the same bytes, if they can be read in any order
	// AtMost is what a file of this size could hold.
	AtMost int64
	// IsPipe says that a read may wait for as long as the writer likes.
	IsPipe bool
}

// Open starts reading. Gzip is told by content, as browsers unpack a download and leave its name.
func (f File) Open() (*Stream, error) {
	s := &Stream{whole: sectionOf(f.Content), AtMost: math.MaxInt64 / maxDeflateRatio}
	content := f.Content
	if s.IsPipe = s.whole == nil; !s.IsPipe {
		content, s.AtMost = sectionOf(s.whole), min(s.AtMost, s.whole.Size())
	}
	s.from = bufio.NewReaderSize(content, 64<<10)
	magic, err := s.from.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(s.from)
		if err != nil {
			return nil, explain(err)
		}
		s.from, s.whole, s.AtMost = bufio.NewReaderSize(unpacked, 64<<10), nil, s.AtMost*maxDeflateRatio
	}
	return s, nil
}

// Start returns up to so many of the next bytes, and leaves them to be read.
func (s *Stream) Start(most int) []byte {
	start, _ := s.from.Peek(most) // reading meets any error again
	return start
}

// StartsWith reports whether these bytes come next.
func (s *Stream) StartsWith(magic string) bool { return string(s.Start(len(magic))) == magic }

func (s *Stream) Read(p []byte) (int, error) {
	n, err := s.from.Read(p)
	return n, explain(err)
}

// Whole is for a format that is not read from start to end. It takes a stream that has not been read.
// A large gzipped or piped file is copied to the disk first.
func (s *Stream) Whole() (*io.SectionReader, error) {
	if s.whole != nil {
		return s.whole, nil
	}
	const mostHeld = 16 << 20
	held, err := io.ReadAll(io.LimitReader(s, mostHeld))
	if err != nil || len(held) < mostHeld {
		return io.NewSectionReader(bytes.NewReader(held), 0, int64(len(held))), err
	}
	return cache.Spool(io.MultiReader(bytes.NewReader(held), s))
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the gzip file is cut short")
	}
	return err
}
