// Package array reads the rows of NPY and IDX files.
package array

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/stream"
)

const (
	// chunkValues is about how many of an array's values are read at a time.
	chunkValues = 1 << 18
	// MaxWidth bounds a row, which is held whole. No model has a wider first layer.
	MaxWidth = 1 << 28
	// maxTargets bounds the values in a row of a label file.
	maxTargets = 100_000
)

// A Layout has the dimensions after the first flattened into Width.
type Layout struct {
	Rows, Width int
	Dims        []int // of a row
	IsBytes     bool
}

// A format reads whole rows, in order.
type format interface {
	shape() Layout
	readBytes(into []byte) error
	readNumbers(into []float64) error
	finish() error
}

// A Reader checks the values of an IDX or NPY file, and its errors name the file.
type Reader struct {
	Layout
	file    stream.File
	format  format
	done    int // rows
	numbers []float64
	gaps    bool // NaN is a missing value, and no error
}

// Is tells NPY and IDX files by their first bytes.
func Is(content *stream.Stream) bool { return IsNPY(content) || content.StartsWith("\x00\x00") }

// Open reads the header of a file.
func Open(file stream.File) (*Reader, error) {
	content, err := file.Open()
	if err != nil {
		return nil, file.Explain(err)
	}
	return OpenStream(file, content)
}

// OpenStream is [Open] for a file that is open already.
func OpenStream(file stream.File, content *stream.Stream) (r *Reader, err error) {
	r = &Reader{file: file}
	if IsNPY(content) {
		r.format, err = openNPY(content)
	} else {
		r.format, err = openIDX(content)
	}
	if err != nil {
		return nil, file.Explain(err)
	}
	if r.Layout = r.format.shape(); r.Width > MaxWidth {
		return nil, fmt.Errorf("%s: has %d values in a row, and the limit is %d", file.Name, r.Width, MaxWidth)
	}
	return r, nil
}

// Chunk returns how many rows to read next, which is 0 at the end.
func (r *Reader) Chunk() int { return min(max(chunkValues/r.Width, 1), r.Rows-r.done) }

func (r *Reader) advance(rows int, err error) error {
	if r.done += rows; err == nil && r.done == r.Rows {
		err = r.format.finish()
	}
	return r.file.Explain(err)
}

// AppendBytes appends the next rows of an array of bytes.
func (r *Reader) AppendBytes(to []byte, rows int) ([]byte, error) {
	at := len(to)
	to = slices.Grow(to, rows*r.Width)[:at+rows*r.Width]
	return to, r.advance(rows, r.format.readBytes(to[at:]))
}

// Read returns the next rows, which are valid until the next call.
func (r *Reader) Read(rows int) ([]float64, error) {
	r.numbers = resize(r.numbers, rows*r.Width)
	err := r.format.readNumbers(r.numbers)
	if at := slices.IndexFunc(r.numbers, func(value float64) bool { return !cell.Usable(value) && (!r.gaps || !math.IsNaN(value)) }); err == nil && at >= 0 {
		err = fmt.Errorf("row %d holds %v, which is not a finite float32", r.done+at/r.Width+1, r.numbers[at])
	}
	return r.numbers, r.advance(rows, err)
}

// AppendFloats appends the next rows as they are.
func (r *Reader) AppendFloats(to []float32, rows int) ([]float32, error) {
	numbers, err := r.Read(rows)
	for _, value := range numbers {
		to = append(to, float32(value))
	}
	return to, err
}

// AnyWidth lets a label file say how many targets there are.
const AnyWidth = -1

// UseAsLabels checks that a row has a value for each target. One of several may be missing.
func (r *Reader) UseAsLabels(targets int) error {
	switch name := r.file.Name; {
	case targets == 1 && r.Width != 1:
		return fmt.Errorf("%s: has %d values in a row, but a label file has one", name, r.Width)
	case targets != AnyWidth && r.Width != targets:
		return fmt.Errorf("%s: has %s in a row, but the training labels have %d", name, cell.Count(r.Width, "value"), targets)
	case r.Width > maxTargets:
		return fmt.Errorf("%s: has %d values in a row, and the limit on targets is %d", name, r.Width, maxTargets)
	}
	r.gaps = r.Width > 1
	return nil
}

// CheckRows refuses labels that are not one row for each of an array's.
func (r *Reader) CheckRows(array string, rows int) error {
	if rows != r.Rows {
		return fmt.Errorf("%s: has %d labels, but %s has %d rows", r.file.Name, r.Rows, array, rows)
	}
	return nil
}

// resize returns n elements that hold anything, in the memory of s if they fit.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
