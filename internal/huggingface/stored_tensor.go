package huggingface

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/tensor"
)

// blockLength is how many entries of a tensor are read at once.
const blockLength = 1 << 18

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

// A blockReader reads tensors in blocks, so that it needs little memory of its own.
type blockReader struct {
	data          []byte
	values, other []float32
}

func newBlockReader() blockReader {
	return blockReader{make([]byte, 4*blockLength), make([]float32, blockLength), make([]float32, blockLength)}
}

// read checks a tensor's values, and copies them into weight unless that is nil.
func (r blockReader) read(s storedTensor, weight []float32) error {
	for from := 0; from < s.length(); from += blockLength {
		values, err := r.block(s, from, r.values)
		if err != nil {
			return err
		}
		if weight != nil {
			copy(weight[from:], values)
		}
	}
	return nil
}

// compare checks a second copy of tied weights against the first.
func (r blockReader) compare(first, second storedTensor) error {
	for from := 0; from < first.length(); from += blockLength {
		want, firstErr := r.block(first, from, r.values)
		got, secondErr := r.block(second, from, r.other)
		if err := cmp.Or(firstErr, secondErr); err != nil {
			return err
		}
		if !slices.Equal(want, got) {
			return fmt.Errorf("differs from the tensor that it is tied to: set tie_word_embeddings to false in %s", configName)
		}
	}
	return nil
}

// block decodes the block that starts at an entry into values, and returns the part that it has filled.
func (r blockReader) block(s storedTensor, from int, values []float32) ([]float32, error) {
	size := elementSizes[s.entry.DType]
	values = values[:min(len(values), s.length()-from)]
	data := r.data[:len(values)*size]
	if _, err := io.ReadFull(io.NewSectionReader(s.data, int64(from)*int64(size), int64(len(data))), data); err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	return values, s.decode(values, data)
}

func (s storedTensor) length() int { return int(s.entry.Size()) / elementSizes[s.entry.DType] }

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
