package summary

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/lockstep/lockstep/tensor"
)

// MaxTensorLen is the most elements in a tensor summary: a confusion matrix of 256 classes.
const MaxTensorLen = 1 << 16

// maxRank bounds what decoding allocates before package tensor applies its own, lower limit.
const maxRank = 64

// TensorValue returns the Value that holds a copy of t.
func TensorValue(t tensor.Tensor) (Value, error) {
	switch {
	case !t.Valid():
		return Value{}, errNoTensor
	case t.Len() > MaxTensorLen:
		return Value{}, fmt.Errorf("shape %v has %d elements, over the limit of %d; a histogram takes any number", t.Dims(), t.Len(), MaxTensorLen)
	}
	b := binary.AppendUvarint(appendString(nil, t.DType().String()), uint64(t.Rank()))
	for _, dim := range t.Dims() {
		b = binary.AppendUvarint(b, uint64(dim))
	}
	head := len(b)
	b = append(b, t.Bytes()...)
	unifyNaNs(t.DType(), b[head:])
	return Value{kind: KindTensor, data: string(b)}, nil
}

var errNoTensor = errors.New("the tensor is the zero Tensor")

// Tensor returns a copy of the tensor that v holds, or the zero Tensor if v is not one.
func (v Value) Tensor() tensor.Tensor {
	if v.kind != KindTensor {
		return tensor.Tensor{}
	}
	t, _ := decodeTensor([]byte(v.data)) // it was checked when v was made
	return t
}

// decodeTensor may share data.
func decodeTensor(data []byte) (tensor.Tensor, error) {
	in := fieldReader{rest: data}
	name := in.string()
	dims := make([]int, in.number(maxRank))
	for i := range dims {
		dims[i] = int(in.number(math.MaxInt))
	}
	dtype, err := tensor.ParseDType(name)
	if in.bad || err != nil {
		return tensor.Tensor{}, errors.New("the tensor is malformed")
	}
	return tensor.FromBytes(dtype, in.rest, dims...)
}

// floatLayouts give the bytes of a float, or of a part of a complex number, and its bits for infinity and NaN.
var floatLayouts = map[tensor.DType]struct {
	size          int
	infinity, nan uint64
}{
	tensor.Float16:    {2, 0x7c00, 0x7e00},
	tensor.BFloat16:   {2, 0x7f80, 0x7fc0},
	tensor.Float32:    {4, 0x7f800000, 0x7fc00000},
	tensor.Complex64:  {4, 0x7f800000, 0x7fc00000},
	tensor.Float64:    {8, 0x7ff0000000000000, nanBits},
	tensor.Complex128: {8, 0x7ff0000000000000, nanBits},
}

func unifyNaNs(dtype tensor.DType, data []byte) {
	layout, ok := floatLayouts[dtype]
	if !ok {
		return
	}
	sign := uint64(1) << (8*layout.size - 1)
	nan := binary.LittleEndian.AppendUint64(nil, layout.nan)[:layout.size]
	var word [8]byte
	for ; len(data) > 0; data = data[layout.size:] {
		copy(word[:], data[:layout.size])
		if binary.LittleEndian.Uint64(word[:])&^sign > layout.infinity {
			copy(data, nan)
		}
	}
}

// reduceTensors widens first, so that counts do not wrap and a mean of integers keeps its fraction.
func reduceTensors(records []Record, divisor float64) (Value, error) {
	first, wide := records[0].Value.Tensor(), tensor.Float64
	if first.DType().IsComplex() {
		wide = tensor.Complex128
	}
	for _, record := range records[1:] {
		if t := record.Value.Tensor(); t.DType() != first.DType() || !t.SameDims(first) {
			return Value{}, fmt.Errorf("replica %d has %v, but replica %d has %v", records[0].Replica, records[0].Value, record.Replica, record.Value)
		}
	}
	var failure error
	sum := alongTree(records, func(v Value) []float64 {
		t, err := tensor.Cast(v.Tensor(), wide)
		if err != nil {
			failure = err
			return nil
		}
		// Real and imaginary parts are taken apart, as Go's complex division differs between CPUs.
		data := t.Bytes()
		parts := make([]float64, len(data)/8)
		for i := range parts {
			parts[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
		}
		return parts
	}, func(a, b []float64) []float64 {
		for i := range min(len(a), len(b)) {
			a[i] += b[i]
		}
		return a
	})
	data := make([]byte, 0, 8*len(sum))
	for _, part := range sum {
		data = appendFloat(data, part/divisor)
	}
	t, err := tensor.FromBytes(wide, data, first.Dims()...)
	if err = errors.Join(failure, err); err != nil {
		return Value{}, err
	}
	return TensorValue(t)
}
