package summary

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// Kind says what a [Value] holds. Its numbers are stored in runs, and never change.
type Kind uint8

// KindScalar is one float64. The zero Kind belongs to the zero Value.
const KindScalar Kind = 1

// String returns the kind's name, such as "scalar".
func (k Kind) String() string {
	if k == KindScalar {
		return "scalar"
	}
	return fmt.Sprintf("Kind(%d)", uint8(k))
}

// nanBits stands for every NaN, as CPUs differ in the bits that they give one.
const nanBits = 0x7ff8000000000000

// Value is what a summary holds at one step. It is immutable, and two Values are == when their bits are.
type Value struct {
	kind Kind
	bits uint64
}

// ScalarValue returns the Value that holds v.
func ScalarValue(v float64) Value {
	if math.IsNaN(v) {
		return Value{kind: KindScalar, bits: nanBits}
	}
	return Value{kind: KindScalar, bits: math.Float64bits(v)}
}

// Kind returns what v holds.
func (v Value) Kind() Kind { return v.kind }

// Scalar returns the number that v holds, or NaN if v is not a scalar.
func (v Value) Scalar() float64 {
	if v.kind != KindScalar {
		return math.Float64frombits(nanBits)
	}
	return math.Float64frombits(v.bits)
}

// String returns the shortest text that reads back as exactly the same value.
func (v Value) String() string {
	if v.kind != KindScalar {
		return "none"
	}
	return strconv.FormatFloat(v.Scalar(), 'g', -1, 64)
}

// AppendBinary appends v's kind as one byte, then its contents. The caller keeps track of the length.
func (v Value) AppendBinary(b []byte) ([]byte, error) {
	if v.kind != KindScalar {
		return b, errors.New("summary: the value is empty")
	}
	return binary.LittleEndian.AppendUint64(append(b, byte(v.kind)), v.bits), nil
}

// UnmarshalBinary reads exactly what AppendBinary wrote.
func (v *Value) UnmarshalBinary(data []byte) error {
	if len(data) == 0 {
		return errors.New("summary: the value is empty")
	}
	kind, contents := Kind(data[0]), data[1:]
	if kind != KindScalar {
		return fmt.Errorf("summary: unknown kind %d", uint8(kind))
	}
	if len(contents) != 8 {
		return fmt.Errorf("summary: a scalar has 8 bytes, not %d", len(contents))
	}
	*v = ScalarValue(math.Float64frombits(binary.LittleEndian.Uint64(contents)))
	return nil
}
