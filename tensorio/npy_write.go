package tensorio

import (
	"errors"
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/tensor"
)

// WriteNPY writes t as an NPY file, little-endian and in C order.
func WriteNPY(w io.Writer, t tensor.Tensor) error {
	file, err := NewNPYWriter(w, t.DType(), t.Dims()...)
	if err != nil {
		return err
	}
	return file.Append(t)
}

// An NPYWriter writes one array piece by piece, and holds none of it.
type NPYWriter struct {
	w       io.Writer
	dtype   tensor.DType
	missing int // elements
	err     error
}

// NewNPYWriter writes the header of an array, which may be larger than a tensor can be.
func NewNPYWriter(w io.Writer, dtype tensor.DType, dims ...int) (*NPYWriter, error) {
	if !dtype.Valid() {
		return nil, errors.New("npy: cannot write the zero Tensor, or an invalid dtype")
	}
	size, err := safetensors.ByteSize(dtype, dims)
	if err != nil {
		return nil, fmt.Errorf("npy: %w", err)
	}
	if _, err := w.Write(encodeNPYHeader(dtype, dims)); err != nil {
		return nil, err
	}
	return &NPYWriter{w: w, dtype: dtype, missing: size / dtype.Size()}, nil
}

// Append writes the elements of piece, whatever its shape, as the array's next in row-major order.
func (w *NPYWriter) Append(piece tensor.Tensor) error {
	switch {
	case w.err != nil:
	case piece.DType() != w.dtype:
		return fmt.Errorf("npy: cannot append %v to an array of %v", piece.DType(), w.dtype)
	case piece.Len() > w.missing:
		return fmt.Errorf("npy: cannot append %d elements to an array that lacks only %d", piece.Len(), w.missing)
	default:
		w.err = writeElements(w.w, piece)
		w.missing -= piece.Len()
	}
	return w.err
}

// Close returns an error unless the array is whole. It leaves the underlying writer open.
func (w *NPYWriter) Close() error {
	if w.err == nil && w.missing > 0 {
		return fmt.Errorf("npy: the array lacks its last %d elements", w.missing)
	}
	return w.err
}
