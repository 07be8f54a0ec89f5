package tensor

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"
)

const (
	// MaxRank is the most axes that a tensor can have. It lets a Tensor hold
	// its dimensions inline, so that views allocate nothing.
	MaxRank = 8

	// MaxBytes is the most memory that is allocated for one tensor: 16 GiB,
	// or four billion float32 weights. Go cannot recover from a failed
	// allocation, so an absurd shape has to be refused beforehand.
	MaxBytes = 16 << 30
)

// ErrTooLarge is wrapped by the error for a shape whose size overflows an int,
// or that needs more than [MaxBytes] of new memory.
var ErrTooLarge = errors.New("too large")

// Tensor is an n-dimensional array, or a view of one. The zero Tensor is "none".
type Tensor struct {
	dtype   DType
	rank    int
	dims    [MaxRank]int // zero from rank on, so that shapes compare with ==
	strides [MaxRank]int // in elements; never negative, and 0 along a broadcast axis
	data    []byte       // aligned; exactly from the first element to the end of the last
}

// Zeros returns a new tensor of zeros. With no dims it has rank 0.
func Zeros(d DType, dims ...int) (Tensor, error) {
	return allocate("Zeros", d, dims)
}

// FromSlice returns a tensor that shares data, in row-major order. With no
// dims it is a vector.
func FromSlice[T Element](data []T, dims ...int) (Tensor, error) {
	if len(dims) == 0 {
		dims = []int{len(data)}
	}
	t, err := rowMajor("FromSlice", DTypeOf[T](), dims)
	if err != nil {
		return Tensor{}, err
	}
	if t.Len() != len(data) {
		return Tensor{}, fmt.Errorf("tensor: FromSlice: shape %s needs %d elements, got %d", t.shapeText(), t.Len(), len(data))
	}
	t.data = sliceBytes(data)
	return t, nil
}

// FromBytes returns a tensor of the row-major, little-endian elements in data.
// It shares data unless that is misaligned for d. With no dims it has rank 0.
func FromBytes(d DType, data []byte, dims ...int) (Tensor, error) {
	t, err := rowMajor("FromBytes", d, dims)
	if err != nil {
		return Tensor{}, err
	}
	if t.byteLen() != len(data) {
		return Tensor{}, fmt.Errorf("tensor: FromBytes: %s needs %d bytes, got %d", t.typeText(), t.byteLen(), len(data))
	}
	if d == Bool {
		if i := slices.IndexFunc(data, func(b byte) bool { return b > 1 }); i >= 0 {
			return Tensor{}, fmt.Errorf("tensor: FromBytes: byte %d is %d, but a bool is 0 or 1", i, data[i])
		}
	}
	t.data = slices.Clip(data)
	if startOf(data)%uintptr(min(d.Size(), 8)) != 0 {
		t.data = alignedBytes(len(data))
		copy(t.data, data)
	}
	return t, nil
}

// Scalar returns a new tensor of rank 0 that holds v.
func Scalar[T Element](v T) Tensor {
	return Tensor{dtype: DTypeOf[T](), data: sliceBytes([]T{v})}
}

// Valid reports whether t is a tensor, and not the zero Tensor.
func (t Tensor) Valid() bool { return t.dtype != 0 }

// DType returns the type of t's elements.
func (t Tensor) DType() DType { return t.dtype }

// Rank returns the number of axes.
func (t Tensor) Rank() int { return t.rank }

// Dim returns the length of an axis, or 0 if t has no such axis. A negative
// axis counts from the end, here and everywhere.
func (t Tensor) Dim(axis int) int {
	axis, ok := t.resolveAxis(axis)
	if !ok {
		return 0
	}
	return t.dims[axis]
}

// Dims returns a copy of the dimensions.
func (t Tensor) Dims() []int {
	dims := t.dims // inlined, this stays on the caller's stack
	return dims[:t.rank:t.rank]
}

// SameDims reports whether t and other have the same dimensions.
func (t Tensor) SameDims(other Tensor) bool { return t.rank == other.rank && t.dims == other.dims }

// Len returns the number of elements: 1 at rank 0, and 0 for the zero Tensor.
func (t Tensor) Len() int {
	if t.dtype == 0 {
		return 0
	}
	n := 1
	for _, dim := range t.dims[:t.rank] {
		n *= dim
	}
	return n
}

// IsContiguous reports whether the elements lie in row-major order without gaps.
func (t Tensor) IsContiguous() bool {
	if len(t.data) == 0 {
		return t.dtype != 0
	}
	stride := 1
	for axis := t.rank - 1; axis >= 0; axis-- {
		if t.dims[axis] != 1 && t.strides[axis] != stride {
			return false
		}
		stride *= t.dims[axis]
	}
	return true
}

// Contiguous returns t if it is contiguous, and otherwise its [Tensor.Clone].
func (t Tensor) Contiguous() Tensor {
	if t.IsContiguous() {
		return t
	}
	return t.Clone()
}

// Clone returns a contiguous copy of t. A view broadcast to more than
// [MaxBytes] cannot be copied, and gives the zero Tensor.
func (t Tensor) Clone() Tensor {
	clone, _ := t.cloneFor("Clone")
	return clone
}

func (t *Tensor) cloneFor(op string) (Tensor, error) {
	clone, err := allocate(op, t.dtype, t.dims[:t.rank])
	if err != nil {
		return Tensor{}, err
	}
	copyElements(&clone, t)
	return clone, nil
}

// Bytes returns the elements of [Tensor.Contiguous], little-endian.
func (t Tensor) Bytes() []byte { return t.Contiguous().data }

// Data returns the elements of a contiguous tensor, shared with it.
func Data[T Element](t Tensor) ([]T, error) {
	if err := t.expectDType("Data", DTypeOf[T]()); err != nil {
		return nil, err
	}
	if !t.IsContiguous() {
		return nil, fmt.Errorf("tensor: Data: this view of shape %s is not contiguous; use ToSlice or Contiguous", t.shapeText())
	}
	return storage[T](&t), nil
}

// ToSlice returns a copy of the elements in row-major order.
func ToSlice[T Element](t Tensor) ([]T, error) {
	if err := t.expectDType("ToSlice", DTypeOf[T]()); err != nil {
		return nil, err
	}
	clone, err := t.cloneFor("ToSlice")
	return storage[T](&clone), err
}

// At returns the element at an index, which has one entry for each axis.
func At[T Element](t Tensor, index ...int) (T, error) {
	var zero T
	if err := t.expectDType("At", DTypeOf[T]()); err != nil {
		return zero, err
	}
	offset, inside := 0, len(index) == t.rank
	for axis := 0; inside && axis < t.rank; axis++ {
		inside = 0 <= index[axis] && index[axis] < t.dims[axis]
		offset += index[axis] * t.strides[axis]
	}
	if !inside {
		return zero, fmt.Errorf("tensor: At: index %s is outside shape %s", dimsText(index), t.shapeText())
	}
	return storage[T](&t)[offset], nil
}

func (t *Tensor) expectDType(op string, d DType) error {
	if t.dtype == 0 {
		return errNone(op)
	}
	if t.dtype != d {
		return fmt.Errorf("tensor: %s: the tensor is %s, not %s", op, t.typeText(), d)
	}
	return nil
}

func errNone(op string) error {
	return fmt.Errorf("tensor: %s: got the zero Tensor", op)
}

// allocate returns a contiguous tensor of zeros, with errors in op's name.
func allocate(op string, d DType, dims []int) (Tensor, error) {
	t, err := rowMajor(op, d, dims)
	if err == nil {
		err = t.checkAllocation(op)
	}
	if err != nil {
		return Tensor{}, err
	}
	t.data = alignedBytes(t.byteLen())
	return t, nil
}

func (t *Tensor) checkAllocation(op string) error {
	if t.byteLen() > MaxBytes {
		return fmt.Errorf("tensor: %s: %s is %w: the limit is %d GiB", op, t.typeText(), ErrTooLarge, MaxBytes>>30)
	}
	return nil
}

// byteLen is the size that t has when it is contiguous.
func (t *Tensor) byteLen() int { return t.Len() * t.dtype.Size() }

// alignedBytes returns n zero bytes that can hold elements of any dtype.
func alignedBytes(n int) []byte {
	return sliceBytes(make([]uint64, (n+7)/8))[:n:n]
}

// Every supported CPU is little-endian, so memory is already in the stored order.
func sliceBytes[T Element](data []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*int(unsafe.Sizeof(element)))
}

// storage returns the memory that t spans, to be indexed by t's strides.
func storage[T Element](t *Tensor) []T {
	if len(t.data) == 0 {
		return nil
	}
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(&t.data[0])), len(t.data)/int(unsafe.Sizeof(element)))
}

func startOf(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }
