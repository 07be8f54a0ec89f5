package tensor

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/internal/compute/kernel"
)

// AllFinite reports whether t holds no NaN and no infinity. That is always so
// for integers, bools and tensors without elements.
func AllFinite(t Tensor) bool {
	const exponent32, exponent64 = 0xff << 23, 0x7ff << 52
	switch t.dtype {
	case Float16:
		return noneFull[uint16](&t, 1, 0x1f<<10)
	case BFloat16:
		if t.IsContiguous() {
			return allFiniteBFloat16(t.Bytes())
		}
		return noneFull[uint16](&t, 1, exponent32>>16)
	case Float32:
		if t.IsContiguous() {
			return kernel.AllFinite(storage[float32](&t))
		}
		return noneFull[uint32](&t, 1, exponent32)
	case Float64:
		return noneFull[uint64](&t, 1, exponent64)
	case Complex64:
		return noneFull[uint32](&t, 2, exponent32)
	case Complex128:
		return noneFull[uint64](&t, 2, exponent64)
	default:
		return true
	}
}

// allFiniteBFloat16 looks at four entries in a word. Adding 1 to an exponent carries into the sign's place only if the exponent is full.
func allFiniteBFloat16(data []byte) bool {
	const each = 0x0001_0001_0001_0001
	carries := func(word []byte) uint64 { return binary.NativeEndian.Uint64(word)&(0x7f80*each) + 0x80*each }
	var all uint64
	for ; len(data) >= 32; data = data[32:] {
		all |= carries(data) | carries(data[8:]) | carries(data[16:]) | carries(data[24:])
	}
	var rest [32]byte
	copy(rest[:], data)
	all |= carries(rest[:]) | carries(rest[8:]) | carries(rest[16:]) | carries(rest[24:])
	return all&(0x8000*each) == 0
}

// noneFull reports whether no part of any element has all its exponent bits set.
func noneFull[Bits uint16 | uint32 | uint64](t *Tensor, parts int, exponent Bits) bool {
	data := storage[Bits](t)
	w := newWalk(t)
	for w.next() {
		for i := range w.n {
			for _, part := range data[(w.at[0]+i*w.step[0])*parts:][:parts] {
				if part&exponent == exponent {
					return false
				}
			}
		}
	}
	return true
}
