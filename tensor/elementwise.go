package tensor

import "fmt"

// A binaryOp is an elementwise operation: a loop over dense slices for each
// dtype that it is defined on. Broadcasting and strides are dealt with once,
// in binaryRuns.
type binaryOp struct {
	divides    bool                      // an integer zero in b is an error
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

// apply returns the result of op in a new tensor of the broadcast shape.
func (op *binaryOp) apply(name string, a, b *Tensor) (Tensor, error) {
	dims, rank, err := jointShape(name, a, b)
	if err != nil {
		return Tensor{}, err
	}
	dst, err := allocate(name, a.dtype, dims[:rank])
	if err == nil {
		err = op.into(name, &dst, a, b)
	}
	if err != nil {
		return Tensor{}, err
	}
	return dst, nil
}

// jointShape checks that two operands go together, and returns their broadcast shape.
func jointShape(name string, a, b *Tensor) (dims [MaxRank]int, rank int, err error) {
	if !a.Valid() || !b.Valid() {
		return dims, 0, errNone(name)
	}
	if a.dtype != b.dtype {
		return dims, 0, fmt.Errorf("tensor: %s: dtypes differ: %s and %s", name, a.typeText(), b.typeText())
	}
	dims, rank, ok := jointDims(a.dims[:a.rank], b.dims[:b.rank])
	if !ok {
		return dims, 0, errNoBroadcast(name, a.dims[:a.rank], b.dims[:b.rank])
	}
	return dims, rank, nil
}

func errUndefined(name string, d DType) error {
	return fmt.Errorf("tensor: %s: not defined for %s", name, d)
}

func (op *binaryOp) into(name string, dst, a, b *Tensor) error {
	if err := dst.checkWritable(name); err != nil {
		return err
	}
	if _, _, err := jointShape(name, a, b); err != nil {
		return err
	}
	x, err := a.operandFor(name, dst)
	if err != nil {
		return err
	}
	y, err := b.operandFor(name, dst)
	if err != nil {
		return err
	}
	if op.divides && dst.dtype.IsInteger() && dst.Len() > 0 {
		if index, found := b.find(isZero); found {
			return fmt.Errorf("tensor: %s: integer division by zero, at index %s of %s", name, dimsText(index), b.typeText())
		}
	}
	if !op.run(dst, &x, &y) {
		return errUndefined(name, dst.dtype)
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
