package tensorio

import (
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/tensor"
)

// ReadSafetensors reads the file of size bytes in r. Each tensor gets memory of its own.
func ReadSafetensors(r io.ReaderAt, size int64) (Safetensors, error) {
	listed, metadata, err := safetensors.List(io.NewSectionReader(r, 0, max(size, 0)))
	if err != nil {
		return Safetensors{}, err
	}
	tensors := make(map[string]tensor.Tensor, len(listed))
	for _, stored := range listed {
		if tensors[stored.Name], err = readEntry(stored.Data, stored.DType, stored.Shape); err != nil {
			return Safetensors{}, fmt.Errorf("safetensors: tensor %q: %w", stored.Name, err)
		}
	}
	return Safetensors{Tensors: tensors, Metadata: metadata}, nil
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
