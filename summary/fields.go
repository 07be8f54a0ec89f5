package summary

import (
	"encoding/binary"
	"math"
)

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendFloat(b []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(b, portableBits(v))
}

// fieldReader reads encoded fields, and remembers whether any was cut or out of range.
type fieldReader struct {
	rest []byte
	bad  bool
}

func (in *fieldReader) number(limit uint64) uint64 {
	v, n := binary.Uvarint(in.rest)
	if n <= 0 || v > limit {
		in.bad = true
		return 0
	}
	in.rest = in.rest[n:]
	return v
}

// take returns the next n bytes, or zeros if there are fewer.
func (in *fieldReader) take(n int) []byte {
	if n > len(in.rest) {
		in.bad = true
		return make([]byte, n)
	}
	field := in.rest[:n]
	in.rest = in.rest[n:]
	return field
}

func (in *fieldReader) string() string { return string(in.take(int(in.number(MaxTagLength)))) }

func (in *fieldReader) float() float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(in.take(8)))
}
