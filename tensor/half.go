package tensor

import (
	"math"

	"github.com/x448/float16"
)

// F16 is the bits of an IEEE 754 half-precision number.
type F16 uint16

// BF16 is the bits of a bfloat16 number: the upper half of a float32.
type BF16 uint16

// NewF16 rounds v to the nearest F16, ties to even. Every NaN gives the same bits.
func NewF16(v float32) F16 {
	if v != v {
		return 0x7e00
	}
	return F16(float16.Fromfloat32(v))
}

// Float32 returns h exactly.
func (h F16) Float32() float32 { return float16.Float16(h).Float32() }

// NewBF16 rounds v to the nearest BF16, ties to even. Every NaN gives the same bits.
func NewBF16(v float32) BF16 {
	if v != v {
		return 0x7fc0
	}
	bits := math.Float32bits(v)
	return BF16((bits + 0x7fff + bits>>16&1) >> 16)
}

// Float32 returns h exactly.
func (h BF16) Float32() float32 { return math.Float32frombits(uint32(h) << 16) }
