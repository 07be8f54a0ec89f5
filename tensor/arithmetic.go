package tensor

import (
	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/compute/vector"
)

// Add returns a + b, broadcast together. They have one dtype, which is not Bool.
func Add(a, b Tensor) (Tensor, error) { return addition.apply("Add", &a, &b) }

// AddInto writes [Add]'s result into dst, to whose shape a and b are broadcast.
func AddInto(dst, a, b Tensor) error { return addition.into("AddInto", &dst, &a, &b) }

// Subtract returns a - b, for operands as in [Add].
func Subtract(a, b Tensor) (Tensor, error) { return subtraction.apply("Subtract", &a, &b) }

// SubtractInto writes [Subtract]'s result into dst, to whose shape a and b are broadcast.
func SubtractInto(dst, a, b Tensor) error { return subtraction.into("SubtractInto", &dst, &a, &b) }

// Multiply returns a × b entry by entry, for operands as in [Add]. Unlike Go's
// own, a complex product has the same bits on every CPU.
func Multiply(a, b Tensor) (Tensor, error) { return multiplication.apply("Multiply", &a, &b) }

// MultiplyInto writes [Multiply]'s result into dst, to whose shape a and b are broadcast.
func MultiplyInto(dst, a, b Tensor) error { return multiplication.into("MultiplyInto", &dst, &a, &b) }

// Divide returns a ÷ b, for operands as in [Add]. Integers are truncated towards
// zero, as in Go, and an integer divisor of zero is an error.
func Divide(a, b Tensor) (Tensor, error) { return division.apply("Divide", &a, &b) }

// DivideInto writes [Divide]'s result into dst, to whose shape a and b are broadcast.
func DivideInto(dst, a, b Tensor) error { return division.into("DivideInto", &dst, &a, &b) }

// Pow returns a to the power b, broadcast together. They have one float dtype.
func Pow(a, b Tensor) (Tensor, error) { return exponentiation.apply("Pow", &a, &b) }

// PowInto writes [Pow]'s result into dst, to whose shape a and b are broadcast.
func PowInto(dst, a, b Tensor) error { return exponentiation.into("PowInto", &dst, &a, &b) }

// Minimum returns the smaller of a and b, broadcast together. NaN wins over any
// number, -0 is below +0 and false is below true. Complex numbers have no
// order, and are an error.
func Minimum(a, b Tensor) (Tensor, error) { return minimum.apply("Minimum", &a, &b) }

// MinimumInto writes [Minimum]'s result into dst, to whose shape a and b are broadcast.
func MinimumInto(dst, a, b Tensor) error { return minimum.into("MinimumInto", &dst, &a, &b) }

// Maximum is [Minimum] for the larger of a and b.
func Maximum(a, b Tensor) (Tensor, error) { return maximum.apply("Maximum", &a, &b) }

// MaximumInto writes [Maximum]'s result into dst, to whose shape a and b are broadcast.
func MaximumInto(dst, a, b Tensor) error { return maximum.into("MaximumInto", &dst, &a, &b) }

var (
	addition = binaryOp{
		float32: vector.Add, float64: addLoop[float64],
		int8: addLoop[int8], int16: addLoop[int16], int32: addLoop[int32], int64: addLoop[int64],
		uint8: addLoop[uint8], uint16: addLoop[uint16], uint32: addLoop[uint32], uint64: addLoop[uint64],
		complex64: addLoop[complex64], complex128: addLoop[complex128],
	}
	subtraction = binaryOp{
		float32: vector.Subtract, float64: subtractLoop[float64],
		int8: subtractLoop[int8], int16: subtractLoop[int16], int32: subtractLoop[int32], int64: subtractLoop[int64],
		uint8: subtractLoop[uint8], uint16: subtractLoop[uint16], uint32: subtractLoop[uint32], uint64: subtractLoop[uint64],
		complex64: subtractLoop[complex64], complex128: subtractLoop[complex128],
	}
	multiplication = binaryOp{
		float32: vector.Multiply, float64: multiplyLoop[float64],
		int8: multiplyLoop[int8], int16: multiplyLoop[int16], int32: multiplyLoop[int32], int64: multiplyLoop[int64],
		uint8: multiplyLoop[uint8], uint16: multiplyLoop[uint16], uint32: multiplyLoop[uint32], uint64: multiplyLoop[uint64],
		complex64: complexLoop[complex64](complexProduct), complex128: complexLoop[complex128](complexProduct),
	}
	division = binaryOp{
		float32: vector.Divide, float64: divideLoop[float64],
		int8: divideLoop[int8], int16: divideLoop[int16], int32: divideLoop[int32], int64: divideLoop[int64],
		uint8: divideLoop[uint8], uint16: divideLoop[uint16], uint32: divideLoop[uint32], uint64: divideLoop[uint64],
		complex64: complexLoop[complex64](complexQuotient), complex128: complexLoop[complex128](complexQuotient),
		divides: true,
	}
	minimum = binaryOp{
		float32: minLoop[float32], float64: minLoop[float64],
		int8: minLoop[int8], int16: minLoop[int16], int32: minLoop[int32], int64: minLoop[int64],
		uint8: minLoop[uint8], uint16: minLoop[uint16], uint32: minLoop[uint32], uint64: minLoop[uint64],
		bool: minLoop[uint8],
	}
	maximum = binaryOp{
		float32: maxLoop[float32], float64: maxLoop[float64],
		int8: maxLoop[int8], int16: maxLoop[int16], int32: maxLoop[int32], int64: maxLoop[int64],
		uint8: maxLoop[uint8], uint16: maxLoop[uint16], uint32: maxLoop[uint32], uint64: maxLoop[uint64],
		bool: maxLoop[uint8],
	}
	exponentiation = binaryOp{float32: powLoop[float32], float64: powLoop[float64]}
)

type ordered interface{ integer | float32 | float64 }

func addLoop[T ordered | complex64 | complex128](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

func subtractLoop[T ordered | complex64 | complex128](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

func multiplyLoop[T ordered](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

func divideLoop[T ordered](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] / b[i]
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

func powLoop[T float32 | float64](dst, a, b []T) {
	for i := range dst {
		dst[i] = T(detmath.Pow(float64(a[i]), float64(b[i])))
	}
}
