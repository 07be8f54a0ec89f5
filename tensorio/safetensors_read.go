package tensorio

import (
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/tensor"
)

// ReadSafetensors reads the file of size bytes in r. Each tensor gets memory of its own.
func ReadSafetensors(r io.ReaderAt, size int64) (Safetensors, error) {
	contents, err := readSafetensors(io.NewSectionReader(r, 0, max(size, 0)))
	if err != nil {
		return Safetensors{}, fmt.Errorf("safetensors: %w", err)
	}
	return contents, nil
}

func readSafetensors(file *io.SectionReader) (Safetensors, error) {
	header, err := safetensors.ReadHeader(file)
	if err != nil {
		return Safetensors{}, err
	}
	dtypes := make([]tensor.DType, len(header.Entries))
	for i, entry := range header.Entries {
		if dtypes[i], err = checkEntry(entry); err != nil {
			return Safetensors{}, fmt.Errorf("header: tensor %q: %w", entry.Name, err)
		}
	}
	tensors := make(map[string]tensor.Tensor, len(header.Entries))
	for i, entry := range header.Entries {
		if tensors[entry.Name], err = readEntry(header.Data(entry), dtypes[i], entry.Shape); err != nil {
			return Safetensors{}, fmt.Errorf("tensor %q: %w", entry.Name, err)
		}
	}
	return Safetensors{Tensors: tensors, Metadata: header.Metadata}, nil
}

// checkEntry returns the dtype of an entry whose shape agrees with its byte range.
func checkEntry(entry safetensors.Entry) (tensor.DType, error) {
	dtype, known := safetensors.ParseDType(entry.DType)
	if !known {
		return 0, fmt.Errorf("dtype %.20q is not supported", entry.DType)
	}
	size, err := byteSize(dtype, entry.Shape)
	if err != nil {
		return 0, err
	}
	if int64(size) != entry.Size() {
		return 0, fmt.Errorf("%v of shape %v needs %d bytes, but has %d", dtype, entry.Shape, size, entry.Size())
	}
	return dtype, nil
}

func readEntry(r io.Reader, dtype tensor.DType, dims []int) (tensor.Tensor, error) {
	t, err := tensor.Zeros(dtype, dims...)
	if err != nil {
		return tensor.Tensor{}, err
	}
	if _, err := io.ReadFull(r, t.Bytes()); err != nil {
		return tensor.Tensor{}, err
	}
	return t, checkBools(dtype, t.Bytes())
}
