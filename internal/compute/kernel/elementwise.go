package kernel

import "math"

// vectorOps are a path's elementwise loops. Each takes a positive multiple of
// lanes elements, and the Go twin does the rest: all of them, where lanes is 0.
type vectorOps struct {
	scaleBytes   func(dst *float32, src *byte, n int, divisor float32)
	lanes        int // a power of two
	allFinite    func(x *float32, n int) bool
	nonzeroMasks func(masks *uint8, x *float32, n int)
	// transpose moves count squares of lanes by lanes, each a step on from the one before.
	transpose func(dst *float32, dstStride, dstStep int, src *float32, srcStride, srcStep, count int)
}

// whole returns how many of n elements fill whole vectors.
func (o *vectorOps) whole(n int) int { return n & -o.lanes }

const exponentBits = 0x7f800000

// AllFinite reports whether x holds no infinity and no NaN.
func AllFinite(x []float32) bool {
	n := active.vector.whole(len(x))
	if n > 0 && !active.vector.allFinite(&x[0], n) {
		return false
	}
	for _, v := range x[n:] {
		if math.Float32bits(v)&exponentBits == exponentBits {
			return false
		}
	}
	return true
}

func rectify[T number](x T) T {
	if x < 0 {
		return 0
	}
	return x
}

// ScaleBytes sets dst to src over 255, rounded once.
func ScaleBytes(dst []float32, src []byte) {
	const divisor = 255
	src = src[:len(dst)]
	n := active.vector.whole(len(dst))
	if n > 0 {
		active.vector.scaleBytes(&dst[0], &src[0], n, divisor)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = float32(src[i]) / divisor
	}
}
