package safetensors

import (
	"fmt"
	"io"
	"math"

	"github.com/lockstep/lockstep/tensor"
)

// A Stored is a tensor that has not been read. Its dtype and shape agree with the size of its data.
type Stored struct {
	Name  string
	DType tensor.DType
	Shape []int
	Data  *io.SectionReader
}

// List returns a file's tensors in the order of their data, and its metadata. It reads only the header.
func List(file *io.SectionReader) ([]Stored, map[string]string, error) {
	header, err := ReadHeader(file)
	if err != nil {
		return nil, nil, fmt.Errorf("safetensors: %w", err)
	}
	tensors := make([]Stored, len(header.Entries))
	for i, entry := range header.Entries {
		dtype, err := checkEntry(entry)
		if err != nil {
			return nil, nil, fmt.Errorf("safetensors: header: tensor %q: %w", entry.Name, err)
		}
		tensors[i] = Stored{entry.Name, dtype, entry.Shape, header.Data(entry)}
	}
	return tensors, header.Metadata, nil
}

// checkEntry returns the dtype of an entry whose shape agrees with its byte range.
func checkEntry(entry Entry) (tensor.DType, error) {
	dtype, known := ParseDType(entry.DType)
	if !known {
		return 0, fmt.Errorf("dtype %.20q is not supported", entry.DType)
	}
	size, err := ByteSize(dtype, entry.Shape)
	if err != nil {
		return 0, err
	}
	if int64(size) != entry.Size() {
		return 0, fmt.Errorf("%v of shape %v needs %d bytes, but has %d", dtype, entry.Shape, size, entry.Size())
	}
	return dtype, nil
}

// ByteSize is the size of an array in a file, which may be more than one tensor can hold.
func ByteSize(dtype tensor.DType, dims []int) (int, error) {
	if len(dims) > tensor.MaxRank {
		return 0, fmt.Errorf("rank %d is over the limit of %d", len(dims), tensor.MaxRank)
	}
	size := dtype.Size()
	for _, dim := range dims {
		if dim < 0 || dim > 0 && size > math.MaxInt/dim {
			return 0, fmt.Errorf("shape %v is not possible", dims)
		}
		size *= dim
	}
	return size, nil
}
