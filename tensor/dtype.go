package tensor

import "fmt"

// DType is the type of a tensor's elements. The zero DType is invalid.
type DType uint8

// The dtypes. Their numbers are stored and sent, so they never change.
const (
	Float16 DType = iota + 1
	BFloat16
	Float32
	Float64
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Bool
	Complex64
	Complex128
)

var dtypes = [...]struct {
	name string
	size int
}{
	Float16: {"float16", 2}, BFloat16: {"bfloat16", 2}, Float32: {"float32", 4}, Float64: {"float64", 8},
	Int8: {"int8", 1}, Int16: {"int16", 2}, Int32: {"int32", 4}, Int64: {"int64", 8},
	Uint8: {"uint8", 1}, Uint16: {"uint16", 2}, Uint32: {"uint32", 4}, Uint64: {"uint64", 8},
	Bool: {"bool", 1}, Complex64: {"complex64", 8}, Complex128: {"complex128", 16},
}

// Element is the set of Go types that a tensor can hold, one for each DType.
type Element interface {
	F16 | BF16 | float32 | float64 | integer | bool | complex64 | complex128
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Valid reports whether d is one of the dtypes.
func (d DType) Valid() bool { return d != 0 && int(d) < len(dtypes) }

// Size returns the bytes in one element, or 0 if d is invalid.
func (d DType) Size() int {
	if !d.Valid() {
		return 0
	}
	return dtypes[d].size
}

// String returns NumPy's name for d.
func (d DType) String() string {
	if !d.Valid() {
		return fmt.Sprintf("DType(%d)", uint8(d))
	}
	return dtypes[d].name
}

// IsFloat reports whether d is a real floating-point dtype.
func (d DType) IsFloat() bool { return Float16 <= d && d <= Float64 }

// IsInteger reports whether d is a signed or unsigned integer dtype.
func (d DType) IsInteger() bool { return Int8 <= d && d <= Uint64 }

// IsComplex reports whether d is a complex dtype.
func (d DType) IsComplex() bool { return d == Complex64 || d == Complex128 }

// ParseDType returns the dtype with NumPy's name, such as "float32".
func ParseDType(name string) (DType, error) {
	for d := Float16; d.Valid(); d++ {
		if dtypes[d].name == name {
			return d, nil
		}
	}
	return 0, fmt.Errorf("tensor: unknown dtype %q", name)
}

// DTypeOf returns the dtype whose elements are of type T.
func DTypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *F16:
		return Float16
	case *BF16:
		return BFloat16
	case *float32:
		return Float32
	case *float64:
		return Float64
	case *int8:
		return Int8
	case *int16:
		return Int16
	case *int32:
		return Int32
	case *int64:
		return Int64
	case *uint8:
		return Uint8
	case *uint16:
		return Uint16
	case *uint32:
		return Uint32
	case *uint64:
		return Uint64
	case *bool:
		return Bool
	case *complex64:
		return Complex64
	default:
		return Complex128
	}
}
