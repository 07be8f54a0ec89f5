package array

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/data/stream"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

const npyMagic = "\x93NUMPY"

type npyReader struct {
	Layout
	file *tensorio.NPYReader
	done int // rows
}

// IsNPY tells the format by its first bytes.
func IsNPY(content *stream.Stream) bool { return content.StartsWith(npyMagic) }

// openNPY needs the whole file, as one in Fortran order cannot be read from start to end.
func openNPY(content *stream.Stream) (*npyReader, error) {
	whole, err := content.Whole()
	if err != nil {
		return nil, err
	}
	file, err := tensorio.OpenNPY(whole, whole.Size())
	if err != nil {
		return nil, err
	}
	dims := file.Dims()
	switch dtype := file.DType(); {
	case len(dims) == 0 || slices.Contains(dims, 0):
		return nil, errors.New("holds no rows of data")
	case dtype == tensor.Complex64 || dtype == tensor.Complex128:
		return nil, fmt.Errorf("holds %v, and a model takes real numbers", dtype)
	}
	r := &npyReader{file: file, Layout: Layout{Rows: dims[0], Width: 1, Dims: dims[1:], IsBytes: file.DType() == tensor.Uint8}}
	for _, dim := range dims[1:] {
		r.Width *= dim
	}
	return r, nil
}

func readNPY[T byte | float64](r *npyReader, into []T, dtype tensor.DType) error {
	to := r.file.Dims()
	from := make([]int, len(to))
	from[0], to[0] = r.done, r.done+len(into)/r.Width
	r.done = to[0]
	part, err := r.file.Part(from, to)
	if err == nil {
		part, err = tensor.Cast(part, dtype)
	}
	if err != nil {
		return err
	}
	values, err := tensor.Data[T](part)
	copy(into, values)
	return err
}

func (r *npyReader) shape() Layout                    { return r.Layout }
func (r *npyReader) readBytes(into []byte) error      { return readNPY(r, into, tensor.Uint8) }
func (r *npyReader) readNumbers(into []float64) error { return readNPY(r, into, tensor.Float64) }
func (r *npyReader) finish() error                    { return nil }
