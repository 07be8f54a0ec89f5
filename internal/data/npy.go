package data

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

const npyMagic = "\x93NUMPY"

type npyReader struct {
	layout
	file *tensorio.NPYReader
	done int // rows
}

// openNPY holds a gzipped or piped file in memory, as one in Fortran order cannot be read from start to end.
func openNPY(content *stream) (*npyReader, error) {
	whole := content.whole
	if whole == nil {
		held, err := content.readAll()
		if err != nil {
			return nil, err
		}
		whole = io.NewSectionReader(bytes.NewReader(held), 0, int64(len(held)))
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
	r := &npyReader{file: file, layout: layout{rows: dims[0], width: 1, dims: dims[1:], isBytes: file.DType() == tensor.Uint8}}
	for _, dim := range dims[1:] {
		r.width *= dim
	}
	return r, nil
}

func readNPY[T byte | float64](r *npyReader, into []T, dtype tensor.DType) error {
	to := r.file.Dims()
	from := make([]int, len(to))
	from[0], to[0] = r.done, r.done+len(into)/r.width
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

func (r *npyReader) shape() layout                    { return r.layout }
func (r *npyReader) readBytes(into []byte) error      { return readNPY(r, into, tensor.Uint8) }
func (r *npyReader) readNumbers(into []float64) error { return readNPY(r, into, tensor.Float64) }
func (r *npyReader) finish() error                    { return nil }
