package huggingface

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/tensor"
)

// blockSize is how many bytes of a tensor are read at once.
const blockSize = 1 << 20

// elementSizes has the dtypes that become float32 exactly.
var elementSizes = map[string]int{"F32": 4, "BF16": 2, "F16": 2}

// A storedTensor is a tensor in a file, which has not been read.
type storedTensor struct {
	entry  safetensors.Entry
	shard  string
	target string // the weight that it belongs in
	data   *io.SectionReader
}

func (s storedTensor) blame(err error) error {
	return fmt.Errorf("%s: the tensor %.200q %w", s.shard, s.entry.Name, err)
}

// check takes the shape that the configuration gives the tensor, or nil if it has no such tensor.
func (s storedTensor) check(shape []int) error {
	size := int64(elementSizes[s.entry.DType])
	switch {
	case shape == nil:
		return fmt.Errorf("is no part of the Llama that %s describes", configName)
	case size == 0:
		return fmt.Errorf("has the dtype %.20q, which is not supported: save the model as float32, bfloat16 or float16", s.entry.DType)
	case !slices.Equal(s.entry.Shape, shape):
		return fmt.Errorf("has the shape %.100s, but %s calls for %v", fmt.Sprint(s.entry.Shape), configName, shape)
	}
	for _, dim := range shape {
		size *= int64(dim)
	}
	if size != s.entry.Size() {
		return fmt.Errorf("needs %d bytes, but has %d", size, s.entry.Size())
	}
	return nil
}

func (s storedTensor) read(values []float32, block []byte) error {
	return s.eachBlock(values, block, s.decode)
}

// compare checks a second copy of tied weights against the first.
func (s storedTensor) compare(values []float32, block []byte) error {
	scratch := make([]float32, min(len(values), len(block)))
	return s.eachBlock(values, block, func(part []float32, data []byte) error {
		if err := s.decode(scratch[:len(part)], data); err != nil {
			return err
		}
		if !slices.Equal(part, scratch[:len(part)]) {
			return fmt.Errorf("differs from the tensor that it is tied to: set tie_word_embeddings to false in %s", configName)
		}
		return nil
	})
}

// eachBlock gives use each part of values with the file's bytes for it.
func (s storedTensor) eachBlock(values []float32, block []byte, use func(part []float32, data []byte) error) error {
	size := elementSizes[s.entry.DType]
	for part := range slices.Chunk(values, len(block)/size) {
		data := block[:len(part)*size]
		if _, err := io.ReadFull(s.data, data); err != nil {
			return fmt.Errorf("cannot be read: %w", err)
		}
		if err := use(part, data); err != nil {
			return err
		}
	}
	return nil
}

func (s storedTensor) decode(values []float32, data []byte) error {
	switch s.entry.DType {
	case "F32":
		for i := range values {
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
		}
	case "BF16":
		for i := range values {
			values[i] = tensor.BF16(binary.LittleEndian.Uint16(data[2*i:])).Float32()
		}
	case "F16":
		for i := range values {
			values[i] = tensor.F16(binary.LittleEndian.Uint16(data[2*i:])).Float32()
		}
	}
	for _, value := range values {
		if !(value >= -math.MaxFloat32 && value <= math.MaxFloat32) {
			return fmt.Errorf("holds %v, and weights must be finite", value)
		}
	}
	return nil
}
