package summary

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxTextLength is the most bytes in a text summary.
const MaxTextLength = 1 << 20

// Kind says what a [Value] holds. Its numbers are stored in runs, and never change.
type Kind uint8

// The kinds. The zero Kind belongs to the zero Value.
const (
	KindScalar Kind = iota + 1
	KindHistogram
	KindText
	KindTensor
)

var kindNames = map[Kind]string{KindScalar: "scalar", KindHistogram: "histogram", KindText: "text", KindTensor: "tensor"}

// String returns the kind's name, such as "scalar".
func (k Kind) String() string {
	if name, ok := kindNames[k]; ok {
		return name
	}
	return fmt.Sprintf("Kind(%d)", uint8(k))
}

// nanBits stands for every NaN, as CPUs differ in the bits that they give one.
const nanBits = 0x7ff8000000000000

func portableBits(v float64) uint64 {
	if math.IsNaN(v) {
		return nanBits
	}
	return math.Float64bits(v)
}

// Value is what a summary holds at one step. It is immutable, and two Values are == when their bits are.
// Every NaN in it has one bit pattern.
type Value struct {
	kind Kind
	bits uint64 // of a scalar
	data string // the other kinds, encoded and known to be valid
}

// ScalarValue returns the Value that holds v.
func ScalarValue(v float64) Value { return Value{kind: KindScalar, bits: portableBits(v)} }

// TextValue returns the Value that holds text, with U+FFFD in place of what is not UTF-8.
func TextValue(text string) (Value, error) {
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) > MaxTextLength {
		return Value{}, fmt.Errorf("the text has %d bytes, over the limit of %d", len(text), MaxTextLength)
	}
	return Value{kind: KindText, data: text}, nil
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

// Text returns the text that v holds, or "" if v is not text.
func (v Value) Text() string {
	if v.kind != KindText {
		return ""
	}
	return v.data
}

// String returns one line: a scalar as the shortest text that reads back exactly, text in quotes, and
// an outline of a histogram or a tensor.
func (v Value) String() string {
	switch v.kind {
	case KindScalar:
		return strconv.FormatFloat(v.Scalar(), 'g', -1, 64)
	case KindHistogram:
		return v.Histogram().String()
	case KindText:
		return strconv.Quote(v.data)
	case KindTensor:
		t := v.Tensor()
		return fmt.Sprint(t.DType(), t.Dims())
	default:
		return "none"
	}
}

// AppendBinary appends v's kind as one byte, then its contents. The caller keeps track of the length.
func (v Value) AppendBinary(b []byte) ([]byte, error) {
	switch v.kind {
	case 0:
		return b, errors.New("summary: the value is empty")
	case KindScalar:
		return binary.LittleEndian.AppendUint64(append(b, byte(v.kind)), v.bits), nil
	default:
		return append(append(b, byte(v.kind)), v.data...), nil
	}
}

// MarshalBinary is AppendBinary to nothing.
func (v Value) MarshalBinary() ([]byte, error) { return v.AppendBinary(nil) }

// UnmarshalBinary reads exactly what AppendBinary wrote.
func (v *Value) UnmarshalBinary(data []byte) error {
	if len(data) == 0 {
		return errors.New("summary: the value is empty")
	}
	value, err := decodeValue(Kind(data[0]), data[1:])
	if err != nil {
		return fmt.Errorf("summary: %w", err)
	}
	*v = value
	return nil
}

func decodeValue(kind Kind, contents []byte) (Value, error) {
	switch kind {
	case KindScalar:
		if len(contents) != 8 {
			return Value{}, fmt.Errorf("a scalar has 8 bytes, not %d", len(contents))
		}
		return ScalarValue(math.Float64frombits(binary.LittleEndian.Uint64(contents))), nil
	case KindHistogram:
		h, err := decodeHistogram(contents)
		return h.value(), err
	case KindText:
		if !utf8.Valid(contents) {
			return Value{}, errors.New("the text is not UTF-8")
		}
		return TextValue(string(contents))
	case KindTensor:
		t, err := decodeTensor(contents)
		if err != nil {
			return Value{}, err
		}
		return TensorValue(t)
	default:
		return Value{}, fmt.Errorf("unknown kind %d", uint8(kind))
	}
}
