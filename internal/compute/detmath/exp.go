package detmath

import "math"

var ln2 = wide{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56}

// inverseFactorials[n] is 1/n!.
var inverseFactorials = [...]float64{
	1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880, 1. / 3628800,
	1. / 39916800, 1. / 479001600, 1. / 6227020800, 1. / 87178291200, 1. / 1307674368000,
}

// expRange is a bound beyond which e^x is 0 or infinite in float64.
const expRange = 750

// Exp returns e^x.
func Exp(x float64) float64 {
	if x != x {
		return math.NaN()
	}
	return expWide(wide{hi: x})
}

func expWide(x wide) float64 {
	switch {
	case x.hi > expRange:
		return math.Inf(1)
	case x.hi < -expRange:
		return 0
	}
	k, fraction := expParts(x)
	return math.Ldexp(fraction.plus(1).hi, k)
}

// expParts returns k and f such that e^x = 2^k · (1 + f).
func expParts(x wide) (int, wide) {
	k := math.RoundToEven(x.hi * math.Log2E)
	r := x.add(ln2.times(-k)) // at most ln(2)/2 in size
	series := exactSum(0.5, float64(r.hi*polynomial(r.hi, inverseFactorials[3:])))
	return int(k), r.add(r.mul(r).mul(series))
}

// Exp32 returns e^x, several times faster than [Exp].
func Exp32(x float32) float32 {
	switch {
	case x != x:
		return math.Float32frombits(0x7fc00000)
	case x > 89:
		return float32(math.Inf(1))
	case x < -104:
		return 0
	}
	k := math.RoundToEven(float64(x) * math.Log2E)
	r := math.FMA(-k, math.Ln2, float64(x))
	return float32(polynomial(r, inverseFactorials[:10]) * powerOfTwo(int(k)))
}

// Tanh returns the hyperbolic tangent of x.
func Tanh(x float64) float64 {
	size := math.Abs(x)
	switch {
	case x != x:
		return math.NaN()
	case size < 0x1p-28: // x³/3 is lost in rounding
		return x
	case size > 20: // and so is 2/e^2x
		return math.Copysign(1, x)
	}
	k, fraction := expParts(wide{hi: size + size})
	scale := powerOfTwo(k)
	expm1 := fraction.times(scale).add(exactSum(scale, -1))
	return math.Copysign(expm1.div(expm1.plus(2)).hi, x)
}

// Sigmoid returns 1 / (1 + e^-x), without overflow on the way.
func Sigmoid(x float64) float64 {
	small := Exp(-math.Abs(x))
	if x < 0 {
		return small / (1 + small)
	}
	return 1 / (1 + small)
}
