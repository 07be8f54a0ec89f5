package models

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/internal/weightless"
	"github.com/lockstep/lockstep/tensor"
)

// blockLength is how many of a weight's entries are read at once.
const blockLength = 1 << 16

var floatTypes = []tensor.DType{tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float64}

// SetWeights is [Model.LoadWeights] for tensors in memory.
func (m *Model) SetWeights(tensors map[string]tensor.Tensor) error {
	var stored []safetensors.Stored
	for name, t := range tensors {
		data := t.Bytes()
		stored = append(stored, safetensors.Stored{
			Name: name, DType: t.DType(), Shape: t.Dims(), Data: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))),
		})
	}
	return m.LoadWeights(stored)
}

// LoadWeights copies in tensors that must be exactly the network's. It ignores the count of
// batches that PyTorch saves beside running statistics, which a fixed momentum does not need.
func (m *Model) LoadWeights(tensors []safetensors.Stored) error {
	ignored := map[string]bool{}
	for _, buffer := range m.Buffers {
		layer, isMean := strings.CutSuffix(buffer.Name, "running_mean")
		if count := layer + "num_batches_tracked"; isMean && !m.Weights[count].Valid() {
			ignored[count] = true
		}
	}
	return CopyWeights(m.Weights, slices.DeleteFunc(slices.Clone(tensors), func(s safetensors.Stored) bool { return ignored[s.Name] }))
}

// CopyWeights fills weights from tensors of any float type, which must have exactly their names and shapes.
// For a blank weight it only checks the values.
func CopyWeights(weights map[string]tensor.Tensor, tensors []safetensors.Stored) error {
	byName := map[string]safetensors.Stored{}
	for _, stored := range tensors {
		byName[stored.Name] = stored
	}
	block := make([]byte, blockLength*tensor.Float64.Size())
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		if err := copyWeight(weights[name], byName[name], block); err != nil {
			return fmt.Errorf("tensor %q %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if !weights[name].Valid() {
			return fmt.Errorf("tensor %q is no weight of this model; check the keys under [model]", name)
		}
	}
	return nil
}

func copyWeight(weight tensor.Tensor, stored safetensors.Stored, block []byte) error {
	switch shape := weight.Dims(); {
	case !stored.DType.Valid():
		return fmt.Errorf("is missing, and the model needs one of shape %v", shape)
	case !slices.Equal(stored.Shape, shape):
		return fmt.Errorf("has shape %v, but the model needs %v", stored.Shape, shape)
	case !slices.Contains(floatTypes, stored.DType):
		return fmt.Errorf("is %v, but weights are floats", stored.DType)
	}
	blank, data := weightless.IsBlank(weight), io.NewSectionReader(stored.Data, 0, stored.Data.Size())
	for part := range slices.Chunk(weight.Bytes(), blockLength*tensor.Float32.Size()) {
		values, err := readFloats(data, stored.DType, len(part)/tensor.Float32.Size(), block)
		if err != nil {
			return err
		}
		if !blank {
			copy(part, values.Bytes())
		}
	}
	return nil
}

// readFloats returns the next entries of r as finite float32, which may lie in block.
func readFloats(r io.Reader, dtype tensor.DType, length int, block []byte) (tensor.Tensor, error) {
	block = block[:length*dtype.Size()]
	if _, err := io.ReadFull(r, block); err != nil {
		return tensor.Tensor{}, fmt.Errorf("cannot be read: %w", err)
	}
	values, err := tensor.FromBytes(dtype, block, length)
	if err == nil && dtype != tensor.Float32 {
		values, err = tensor.Cast(values, tensor.Float32)
	}
	if err == nil && !tensor.AllFinite(values) {
		err = errors.New("holds a value that is not a finite float32")
	}
	return values, err
}
