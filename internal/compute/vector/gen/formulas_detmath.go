package main

import "math"

// This file is package detmath's arithmetic, operation for operation, with selections in place of its branches.

// A wide is the unrounded sum hi + lo.
type wide struct{ hi, lo *value }

func wideConstant(hi, lo float64) wide { return wide{constant(double, hi), constant(double, lo)} }

func exactSum(a, b *value) wide {
	sum := add(a, b)
	fromB := sub(sum, a)
	return wide{sum, add(sub(a, sub(sum, fromB)), sub(b, fromB))}
}

func orderedSum(a, b *value) wide {
	sum := add(a, b)
	return wide{sum, sub(b, sub(sum, a))}
}

func (a wide) add(b wide) wide {
	sum := exactSum(a.hi, b.hi)
	return orderedSum(sum.hi, add(sum.lo, add(a.lo, b.lo)))
}

func (a wide) plus(b *value) wide {
	sum := exactSum(a.hi, b)
	return orderedSum(sum.hi, add(sum.lo, a.lo))
}

func (a wide) mul(b wide) wide {
	product := mul(a.hi, b.hi)
	return orderedSum(product, fma(a.hi, b.lo, fma(a.lo, b.hi, fms(a.hi, b.hi, product))))
}

func (a wide) times(b *value) wide {
	product := mul(a.hi, b)
	return orderedSum(product, fma(a.lo, b, fms(a.hi, b, product)))
}

func (a wide) div(b wide) wide {
	quotient := div(a.hi, b.hi)
	remainder := fnma(quotient, b.lo, add(fnma(quotient, b.hi, a.hi), a.lo))
	return orderedSum(quotient, div(remainder, b.hi))
}

var ln2 = wideConstant(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56)

// inverseFactorials returns 1/n! for n from first to last.
func inverseFactorials(first, last int) (list []float64) {
	for n, factorial := 0, 1; n <= last; n, factorial = n+1, factorial*(n+1) {
		list = append(list, 1/float64(factorial))
	}
	return list[first:]
}

// wholeDoubles is so large that adding it rounds to a whole number, which is left in the low bits.
const wholeDoubles = 0x1.8p52

// nearestPowerOfTwo returns the k for which 2^k is nearest to e^x, and 2^k.
func nearestPowerOfTwo(x *value) (k, power *value) {
	const bias, fractionBits = 1023, 52
	shifted := add(mul(x, num(math.Log2E)), num(wholeDoubles))
	return sub(shifted, num(wholeDoubles)), shiftLeft(add(shifted, num(bias)), fractionBits)
}

// expParts returns a power of two and f, such that e^x is the power times 1 + f.
func expParts(x *value) (power *value, f wide) {
	k, power := nearestPowerOfTwo(x)
	r := wide{x, zero}.add(ln2.times(neg(k)))
	series := exactSum(half, mul(r.hi, polynomial(r.hi, inverseFactorials(3, 15)...)))
	return power, r.add(r.mul(r).mul(series))
}

// expOfMinusAbs returns e^-|x|, but no less than e^-200, which no float32 and no sum with 1 can tell from 0.
func expOfMinusAbs(x *value) *value {
	power, fraction := expParts(maximum(num(-200), minusAbs(x)))
	return mul(fraction.plus(one).hi, power)
}

// exp32 takes and returns singles. At its bounds the result already rounds to 0 and to infinity.
func exp32(x *value) *value {
	x = widen(minimum(num(89), maximum(num(-104), x)))
	k, power := nearestPowerOfTwo(x)
	return narrow(mul(polynomial(fnma(k, num(math.Ln2), x), inverseFactorials(0, 9)...), power))
}

func tanh(x *value) *value {
	size := abs(x)
	power, fraction := expParts(add(size, size))
	expm1 := fraction.times(power).add(exactSum(power, num(-1)))
	y := ifLess(num(20), size, one, expm1.div(expm1.plus(num(2))).hi)
	return withSignOf(ifLess(size, num(0x1p-28), size, y), x)
}

// sigmoidFrom returns 1 / (1 + e^-x), given e^-|x|.
func sigmoidFrom(small, x *value) *value { return div(ifLess(x, zero, small, one), add(one, small)) }

// logarithm is for doubles that are not subnormal.
func logarithm(x *value) *value {
	y := ifLess(x, infinity, logOfPositive(x), x)
	return ifLess(x, zero, num(math.NaN()), ifEqual(x, zero, minusInfinity, y))
}

func logOfPositive(x *value) *value {
	const fractionBits, exponentOfHalf = 52, 1022
	m := or(andNot(x, minusInfinity), half)
	k := sub(or(shiftRight(x, fractionBits), num(wholeDoubles)), num(wholeDoubles+exponentOfHalf))
	low := num(math.Sqrt2 / 2)
	m, k = ifLess(m, low, add(m, m), m), ifLess(m, low, sub(k, one), k)

	third, fifth := wideConstant(0x1.5555555555555p-2, 0x1.5555555555555p-56), wideConstant(0x1.999999999999ap-3, -0x1.999999999999ap-57)
	var tail []float64
	for n := 7; n <= 27; n += 2 {
		tail = append(tail, 1/float64(n))
	}
	s := wide{sub(m, one), zero}.div(exactSum(m, one))
	z := s.mul(s)
	series := fifth.plus(mul(z.hi, polynomial(z.hi, tail...))).mul(z).add(third).mul(z).plus(one)
	return ln2.times(k).add(s.mul(series).times(num(2))).hi
}
