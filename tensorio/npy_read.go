package tensorio

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

// Runs of a part that start at most nearbyBytes apart are read windowBytes at a
// time, gaps included: a disk reads whole pages anyway, and each call has its cost.
const (
	nearbyBytes = 4 << 10
	windowBytes = 256 << 10
)

// ReadNPY reads the NPY file of size bytes in r: version 1, 2 or 3, in C or
// Fortran order and either byte order. The result is contiguous.
func ReadNPY(r io.ReaderAt, size int64) (tensor.Tensor, error) {
	file, err := OpenNPY(r, size)
	if err != nil {
		return tensor.Tensor{}, err
	}
	return file.Part(make([]int, len(file.header.dims)), file.header.dims)
}

// An NPYReader reads parts of an NPY file. It is safe for concurrent use.
type NPYReader struct {
	file   io.ReaderAt
	header npyHeader
}

// OpenNPY reads only the header of the file of size bytes in r, and checks it against that size.
func OpenNPY(r io.ReaderAt, size int64) (*NPYReader, error) {
	header, err := readNPYHeader(io.NewSectionReader(r, 0, max(size, 0)), size)
	if err != nil {
		return nil, fmt.Errorf("npy: %w", err)
	}
	return &NPYReader{r, header}, nil
}

// DType returns the type of the array's elements.
func (r *NPYReader) DType() tensor.DType { return r.header.dtype }

// Dims returns a copy of the array's dimensions.
func (r *NPYReader) Dims() []int { return slices.Clone(r.header.dims) }

// Part reads NumPy's array[from[0]:to[0], from[1]:to[1], …] into a new, contiguous
// tensor. It reads those elements alone, and any gaps under 4 KiB between them.
func (r *NPYReader) Part(from, to []int) (tensor.Tensor, error) {
	h := r.header
	inside := len(from) == len(h.dims) && len(to) == len(h.dims)
	dims := make([]int, len(h.dims))
	for axis := 0; inside && axis < len(dims); axis++ {
		inside = 0 <= from[axis] && from[axis] <= to[axis] && to[axis] <= h.dims[axis]
		dims[axis] = to[axis] - from[axis]
	}
	if !inside {
		return tensor.Tensor{}, fmt.Errorf("npy: the part from %v to %v is not within shape %v", from, to, h.dims)
	}
	t, err := h.decode(dims, func(data []byte) error { return r.gather(data, h.asStored(from), h.asStored(dims)) })
	if err != nil {
		return tensor.Tensor{}, fmt.Errorf("npy: %w", err)
	}
	return t, nil
}

// gather fills data with a part, whose axes are in the file's order, one contiguous run at a time.
func (r *NPYReader) gather(data []byte, from, dims []int) error {
	whole := r.header.asStored(r.header.dims)
	strides := make([]int64, len(dims))
	stride, first := int64(r.header.dtype.Size()), r.header.start
	run, outer := stride, len(dims) // the axes before outer lead from run to run
	for axis := len(dims) - 1; axis >= 0; axis-- {
		if run == stride {
			run, outer = run*int64(dims[axis]), axis
		}
		strides[axis], first = stride, first+int64(from[axis])*stride
		stride *= int64(whole[axis])
	}
	if outer == 0 {
		return r.readAt(data, first)
	}
	// The last of the outer axes is a line of runs, which are evenly spaced.
	count, spacing := dims[outer-1], strides[outer-1]
	var window []byte
	if spacing <= nearbyBytes && count > 1 {
		window = make([]byte, min(int64(count), windowBytes/spacing)*spacing)
	}
	for line := 0; len(data) > 0; line++ {
		offset := first
		for axis, rest := outer-2, line; axis >= 0; axis, rest = axis-1, rest/dims[axis] {
			offset += int64(rest%dims[axis]) * strides[axis]
		}
		if err := r.readRuns(data[:int64(count)*run], offset, run, spacing, window); err != nil {
			return err
		}
		data = data[int64(count)*run:]
	}
	return nil
}

// readRuns fills data with evenly spaced runs, several at a time if there is a window.
func (r *NPYReader) readRuns(data []byte, offset, run, spacing int64, window []byte) error {
	for len(data) > 0 {
		runs, span := int64(1), data[:run]
		if window != nil {
			runs = min(int64(len(data))/run, int64(len(window))/spacing)
			span = window[:(runs-1)*spacing+run]
		}
		if err := r.readAt(span, offset); err != nil {
			return err
		}
		for i := int64(0); window != nil && i < runs; i++ {
			copy(data[i*run:][:run], span[i*spacing:])
		}
		data, offset = data[runs*run:], offset+runs*spacing
	}
	return nil
}

func (r *NPYReader) readAt(data []byte, offset int64) error {
	n, err := r.file.ReadAt(data, offset)
	switch {
	case n == len(data):
		return nil
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}

// asStored puts per-axis values in the file's order: a Fortran array is its transpose in C order.
func (h npyHeader) asStored(values []int) []int {
	values = slices.Clone(values)
	if h.fortran {
		slices.Reverse(values)
	}
	return values
}

// decode returns a tensor of dims, whose bytes fill supplies as the file has them.
func (h npyHeader) decode(dims []int, fill func(data []byte) error) (tensor.Tensor, error) {
	t, err := tensor.Zeros(h.dtype, h.asStored(dims)...)
	if err != nil {
		return tensor.Tensor{}, err
	}
	data := t.Bytes()
	if len(data) > 0 {
		if err := fill(data); err != nil {
			return tensor.Tensor{}, err
		}
	}
	if err := checkBools(h.dtype, data); err != nil {
		return tensor.Tensor{}, err
	}
	if h.bigEndian {
		width := h.dtype.Size()
		if h.dtype.IsComplex() {
			width /= 2
		}
		for number := range slices.Chunk(data, width) {
			slices.Reverse(number)
		}
	}
	axes := make([]int, len(dims))
	for axis := range axes {
		axes[axis] = axis
	}
	t, err = t.Permute(h.asStored(axes)...)
	return t.Contiguous(), err
}
