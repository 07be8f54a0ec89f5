package kernel

import "math"

// vectorOps are a path's elementwise loops. Each takes a positive multiple of
// lanes elements, and the Go twin does the rest: all of them, where lanes is 0.
type vectorOps struct {
	scaleBytes   func(dst *float32, src *byte, n int, divisor float32)
	lanes        int // a power of two
	add          func(dst, a, b *float32, n int)
	allFinite    func(x *float32, n int) bool
	nonzeroMasks func(masks *uint8, x *float32, n int)
	relu         func(dst, x *float32, n int)
	reluGrad     func(dst, grad, y *float32, n int)
	adamW        func(u AdamW, w, m, v, grad *float32, n int)
	sgd          func(u SGD, w, grad *float32, n int)
	sgdMomentum  func(u SGD, w, velocity, grad *float32, n int)
}

// whole returns how many of n elements fill whole vectors.
func (o *vectorOps) whole(n int) int { return n & -o.lanes }

const exponentBits = 0x7f800000

// Add sets dst to a + b. dst may be exactly a or b.
func Add(dst, a, b []float32) {
	a, b = a[:len(dst)], b[:len(dst)]
	n := active.vector.whole(len(dst))
	if n > 0 {
		active.vector.add(&dst[0], &a[0], &b[0], n)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = a[i] + b[i]
	}
}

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

// ReLU sets dst to x, with +0 in place of what is below zero. NaN passes
// through, so that the finite check sees it. dst may be exactly x.
func ReLU(dst, x []float32) {
	x = x[:len(dst)]
	n := active.vector.whole(len(dst))
	if n > 0 {
		active.vector.relu(&dst[0], &x[0], n)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = rectify(x[i])
	}
}

func rectify[T number](x T) T {
	if x < 0 {
		return 0
	}
	return x
}

// ReLUGrad sets dst to grad, with +0 wherever y, the output of ReLU, is at most
// zero. dst may be exactly grad or y.
func ReLUGrad(dst, grad, y []float32) {
	grad, y = grad[:len(dst)], y[:len(dst)]
	n := active.vector.whole(len(dst))
	if n > 0 {
		active.vector.reluGrad(&dst[0], &grad[0], &y[0], n)
	}
	for i := n; i < len(dst); i++ {
		if y[i] <= 0 {
			dst[i] = 0
		} else {
			dst[i] = grad[i]
		}
	}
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
