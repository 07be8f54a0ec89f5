package tensor

import "github.com/lockstep/lockstep/internal/compute/kernel"

// AllFinite reports whether t holds no NaN and no infinity. That is always so
// for integers, bools and tensors without elements.
func AllFinite(t Tensor) bool {
	const exponent32, exponent64 = 0xff << 23, 0x7ff << 52
	switch t.dtype {
	case Float16:
		return noneFull[uint16](&t, 1, 0x1f<<10)
	case BFloat16:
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
