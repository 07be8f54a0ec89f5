package detmath

import (
	"math"
	"math/bits"
)

var (
	halfPi     = wide{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54}
	minusSixth = wide{-0x1.5555555555555p-3, -0x1.5555555555555p-57}

	// The Taylor series in r², from the terms in r⁴ and r⁵ on.
	cosTail = [...]float64{
		1. / 24, -1. / 720, 1. / 40320, -1. / 3628800, 1. / 479001600,
		-1. / 87178291200, 1. / 20922789888000, -1. / 6402373705728000,
	}
	sinTail = [...]float64{
		1. / 120, -1. / 5040, 1. / 362880, -1. / 39916800, 1. / 6227020800,
		-1. / 1307674368000, 1. / 355687428096000,
	}
)

// twoOverPi is 2/π in binary, with the point after the first word.
var twoOverPi = [...]uint64{
	0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
	0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
	0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
	0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
	0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
	0xf0cfbc209af4361d,
}

// Cos returns the cosine of x radians.
func Cos(x float64) float64 {
	if x != x || math.IsInf(x, 0) {
		return math.NaN()
	}
	return cosOfTurns(quarterTurns(math.Abs(x)))
}

// Sin returns the sine of x radians.
func Sin(x float64) float64 {
	switch {
	case x != x || math.IsInf(x, 0):
		return math.NaN()
	case math.Abs(x) < 0x1p-28: // x³/6 is lost in rounding
		return x
	}
	quarters, r := quarterTurns(math.Abs(x))
	if x < 0 {
		return cosOfTurns((quarters+1)%4, r)
	}
	return cosOfTurns((quarters+3)%4, r)
}

// cosOfTurns returns the cosine of some quarter turns and r radians.
func cosOfTurns(quarters uint64, r wide) float64 {
	z := r.mul(r)
	var result wide
	if quarters%2 == 0 {
		result = exactSum(-0.5, float64(z.hi*polynomial(z.hi, cosTail[:]))).mul(z).plus(1)
	} else {
		result = minusSixth.plus(float64(z.hi * polynomial(z.hi, sinTail[:]))).mul(z).plus(1).mul(r)
	}
	if quarters == 1 || quarters == 2 {
		return -result.hi
	}
	return result.hi
}

// quarterTurns writes x ≥ 0 as whole turns, 0 to 3 quarter turns and a rest of
// at most π/4 in size. This is Payne and Hanek's method: of 2/π, it takes only
// the 192 bits that matter to x·2/π modulo 4.
func quarterTurns(x float64) (quarters uint64, rest wide) {
	if x <= math.Pi/4 {
		return 0, wide{hi: x}
	}
	mantissa := math.Float64bits(x)&(1<<52-1) | 1<<52
	exponent := int(math.Float64bits(x)>>52) - 1075
	first := uint(exponent + 62) // earlier bits add whole turns
	window := func(i uint) uint64 {
		return twoOverPi[first/64+i]<<(first%64) | twoOverPi[first/64+i+1]>>(64-first%64)
	}
	lowCarry, low := bits.Mul64(mantissa, window(2))
	midCarry, mid := bits.Mul64(mantissa, window(1))
	mid, carry := bits.Add64(mid, lowCarry, 0)
	high := mantissa*window(0) + midCarry + carry

	quarters = high >> 62
	high, mid, low = high<<2|mid>>62, mid<<2|low>>62, low<<2
	sign := 1.0
	if high>>63 == 1 { // the next quarter turn is nearer
		quarters, sign = (quarters+1)%4, -1
		high, mid, low = ^high, ^mid, ^low
	}
	// No float64 is within 2^-63 quarter turns of a whole number of them, so high is not 0.
	zeros := bits.LeadingZeros64(high)
	high, mid = high<<zeros|mid>>(64-zeros), mid<<zeros|low>>(64-zeros)
	fraction := orderedSum(
		float64(float64(high>>11)*powerOfTwo(-53-zeros)),
		float64(float64(high<<53>>11|mid>>22)*powerOfTwo(-106-zeros)))
	return quarters, fraction.mul(halfPi).times(sign)
}
