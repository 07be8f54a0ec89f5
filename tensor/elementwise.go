package tensor

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/kernel"
)

// AddInto writes a + b into dst. Both are broadcast to dst's shape, and all
// three have one dtype, which is not Bool.
func AddInto(dst, a, b Tensor) error { return addition.into(&dst, &a, &b) }

// MinimumInto writes the smaller of a and b into dst, broadcasting as
// [AddInto] does. NaN wins over any number, -0 is below +0 and false is below
// true. Complex numbers have no order, and are an error.
func MinimumInto(dst, a, b Tensor) error { return minimum.into(&dst, &a, &b) }

// MaximumInto is [MinimumInto] for the larger of a and b.
func MaximumInto(dst, a, b Tensor) error { return maximum.into(&dst, &a, &b) }

// A binaryOp is an elementwise operation: a loop over dense slices for each
// dtype that it is defined on. Broadcasting and strides are dealt with once,
// in binaryRuns.
type binaryOp struct {
	name       string
	float32    func(dst, a, b []float32) // serves the 16-bit floats too
	float64    func(dst, a, b []float64)
	int8       func(dst, a, b []int8)
	int16      func(dst, a, b []int16)
	int32      func(dst, a, b []int32)
	int64      func(dst, a, b []int64)
	uint8      func(dst, a, b []uint8)
	uint16     func(dst, a, b []uint16)
	uint32     func(dst, a, b []uint32)
	uint64     func(dst, a, b []uint64)
	bool       func(dst, a, b []uint8)
	complex64  func(dst, a, b []complex64)
	complex128 func(dst, a, b []complex128)
}

var (
	addition = binaryOp{
		name: "AddInto", float32: kernel.Add, float64: addLoop[float64],
		int8: addLoop[int8], int16: addLoop[int16], int32: addLoop[int32], int64: addLoop[int64],
		uint8: addLoop[uint8], uint16: addLoop[uint16], uint32: addLoop[uint32], uint64: addLoop[uint64],
		complex64: addLoop[complex64], complex128: addLoop[complex128],
	}
	minimum = binaryOp{
		name: "MinimumInto", float32: minLoop[float32], float64: minLoop[float64],
		int8: minLoop[int8], int16: minLoop[int16], int32: minLoop[int32], int64: minLoop[int64],
		uint8: minLoop[uint8], uint16: minLoop[uint16], uint32: minLoop[uint32], uint64: minLoop[uint64],
		bool: minLoop[uint8],
	}
	maximum = binaryOp{
		name: "MaximumInto", float32: maxLoop[float32], float64: maxLoop[float64],
		int8: maxLoop[int8], int16: maxLoop[int16], int32: maxLoop[int32], int64: maxLoop[int64],
		uint8: maxLoop[uint8], uint16: maxLoop[uint16], uint32: maxLoop[uint32], uint64: maxLoop[uint64],
		bool: maxLoop[uint8],
	}
)

type ordered interface{ integer | float32 | float64 }

func addLoop[T ordered | complex64 | complex128](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

func minLoop[T ordered](dst, a, b []T) {
	for i := range dst {
		dst[i] = min(a[i], b[i])
	}
}

func maxLoop[T ordered](dst, a, b []T) {
	for i := range dst {
		dst[i] = max(a[i], b[i])
	}
}

func (op *binaryOp) into(dst, a, b *Tensor) error {
	if err := dst.checkWritable(op.name); err != nil {
		return err
	}
	if !a.Valid() || !b.Valid() {
		return errNone(op.name)
	}
	if a.dtype != b.dtype {
		return fmt.Errorf("tensor: %s: dtypes differ: %s and %s", op.name, a.typeText(), b.typeText())
	}
	if _, _, ok := jointDims(a.dims[:a.rank], b.dims[:b.rank]); !ok {
		return errNoBroadcast(op.name, a.dims[:a.rank], b.dims[:b.rank])
	}
	x, err := a.operandFor(op.name, dst)
	if err != nil {
		return err
	}
	y, err := b.operandFor(op.name, dst)
	if err != nil {
		return err
	}
	if !op.run(dst, &x, &y) {
		return fmt.Errorf("tensor: %s: not defined for %s", op.name, dst.dtype)
	}
	return nil
}

// run applies op to tensors of one shape, and reports whether it is defined on their dtype.
func (op *binaryOp) run(dst, a, b *Tensor) bool {
	switch dst.dtype {
	case Float16:
		return halfRuns(op.float32, NewF16, dst, a, b)
	case BFloat16:
		return halfRuns(op.float32, NewBF16, dst, a, b)
	case Float32:
		return binaryRuns(op.float32, dst, a, b)
	case Float64:
		return binaryRuns(op.float64, dst, a, b)
	case Int8:
		return binaryRuns(op.int8, dst, a, b)
	case Int16:
		return binaryRuns(op.int16, dst, a, b)
	case Int32:
		return binaryRuns(op.int32, dst, a, b)
	case Int64:
		return binaryRuns(op.int64, dst, a, b)
	case Uint8:
		return binaryRuns(op.uint8, dst, a, b)
	case Uint16:
		return binaryRuns(op.uint16, dst, a, b)
	case Uint32:
		return binaryRuns(op.uint32, dst, a, b)
	case Uint64:
		return binaryRuns(op.uint64, dst, a, b)
	case Bool:
		return binaryRuns(op.bool, dst, a, b)
	case Complex64:
		return binaryRuns(op.complex64, dst, a, b)
	default:
		return binaryRuns(op.complex128, dst, a, b)
	}
}
