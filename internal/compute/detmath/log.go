package detmath

import "math"

// The series of atanh(s)/s in s². Pow magnifies the error of a logarithm some
// 700 times, so the first coefficients are wide.
var (
	third     = wide{0x1.5555555555555p-2, 0x1.5555555555555p-56}
	fifth     = wide{0x1.999999999999ap-3, -0x1.999999999999ap-57}
	atanhTail = [...]float64{1. / 7, 1. / 9, 1. / 11, 1. / 13, 1. / 15, 1. / 17, 1. / 19, 1. / 21, 1. / 23, 1. / 25, 1. / 27}
)

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	switch {
	case x != x || x < 0:
		return math.NaN()
	case x == 0:
		return math.Inf(-1)
	case math.IsInf(x, 1):
		return x
	}
	return logWide(x).hi
}

// logWide returns the logarithm of a positive, finite x to about 68 bits.
func logWide(x float64) wide {
	m, k := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, k = m+m, k-1
	}
	// log m = 2·atanh(s), and s is at most 0.172 in size.
	s := wide{hi: m - 1}.div(exactSum(m, 1))
	z := s.mul(s)
	series := fifth.plus(float64(z.hi * polynomial(z.hi, atanhTail[:])))
	series = series.mul(z).add(third).mul(z).plus(1)
	return ln2.times(float64(k)).add(s.mul(series).times(2))
}

// Pow returns x^y.
func Pow(x, y float64) float64 {
	switch {
	case y == 0 || x == 1:
		return 1
	case x != x || y != y:
		return math.NaN()
	case x < 0 && !math.IsInf(x, -1) && y != math.Trunc(y):
		return math.NaN()
	case math.Signbit(x) && math.Abs(y) < 1<<53 && y == math.Trunc(y) && int64(y)&1 == 1:
		return -powOfSize(-x, y)
	}
	return powOfSize(math.Abs(x), y)
}

// powOfSize returns x^y for x ≥ 0 and y ≠ 0.
func powOfSize(x, y float64) float64 {
	if x == 1 {
		return 1
	}
	// From 2^64 on, y takes even the neighbours of 1 out of range.
	if x == 0 || math.IsInf(x, 1) || math.Abs(y) >= 0x1p64 {
		if (x > 1) == (y > 0) {
			return math.Inf(1)
		}
		return 0
	}
	return expWide(logWide(x).times(y))
}
