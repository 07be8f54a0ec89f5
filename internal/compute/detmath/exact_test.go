package detmath_test

import (
	"math"
	"math/big"
)

// The references are plain Taylor series in math/big.

const (
	precision = 160
	// cosPrecision leaves enough bits after whole turns are taken from 1e308.
	cosPrecision = 1300
)

func exact(x float64) *big.Float { return new(big.Float).SetPrec(precision).SetFloat64(x) }

func negligible(term, sum *big.Float) bool {
	return term.Sign() == 0 || term.MantExp(nil) < sum.MantExp(nil)-int(sum.Prec())
}

// oddSeries returns x + x·z/3 + x·z²/5 + … for z = sign·x²: atanh, or atan.
func oddSeries(x *big.Float, sign float64) *big.Float {
	z := new(big.Float).Mul(x, x)
	z.Mul(z, exact(sign))
	sum, power := new(big.Float).Copy(x), new(big.Float).Copy(x)
	for n := 3.0; !negligible(power, sum); n += 2 {
		power.Mul(power, z)
		sum.Add(sum, new(big.Float).Quo(power, exact(n)))
	}
	return sum
}

func exactExp(x *big.Float) *big.Float {
	const halvings = 16
	small := new(big.Float).SetMantExp(x, -halvings)
	sum, term := exact(1), exact(1)
	for n := 1.0; !negligible(term, sum); n++ {
		sum.Add(sum, term.Quo(term.Mul(term, small), exact(n)))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

func logNearOne(m float64) *big.Float {
	below, above := exact(m), exact(m)
	sum := oddSeries(below.Quo(below.Sub(below, exact(1)), above.Add(above, exact(1))), 1)
	return sum.Add(sum, sum)
}

var exactLn2 = logNearOne(2)

func exactLog(x float64) *big.Float {
	m, k := math.Frexp(x)
	whole := exact(float64(k))
	return whole.Add(whole.Mul(whole, exactLn2), logNearOne(m))
}

func exactPow(x, y float64) *big.Float {
	log := exactLog(x)
	return exactExp(log.Mul(log, exact(y)))
}

func exactTanh(x float64) *big.Float {
	power := exactExp(exact(2 * x))
	return new(big.Float).Quo(new(big.Float).Sub(power, exact(1)), power.Add(power, exact(1)))
}

// fullTurn is 2π by Machin's formula.
var fullTurn = func() *big.Float {
	atanOfInverse := func(n, times float64) *big.Float {
		x := exact(1).SetPrec(cosPrecision)
		sum := oddSeries(x.Quo(x, exact(n)), -1)
		return sum.Mul(sum, exact(times))
	}
	return new(big.Float).Sub(atanOfInverse(5, 32), atanOfInverse(239, 8))
}()

func exactCos(x float64) *big.Float {
	turns, _ := new(big.Float).Quo(exact(x), fullTurn).Int(nil)
	r := new(big.Float).SetPrec(cosPrecision).SetInt(turns)
	r.Sub(exact(x), r.Mul(r, fullTurn)).SetPrec(precision)
	r.Neg(r.Mul(r, r))
	sum, term := exact(1), exact(1)
	for n := 2.0; !negligible(term, sum); n += 2 {
		sum.Add(sum, term.Quo(term.Mul(term, r), exact(n*(n-1))))
	}
	return sum
}

// ulps is the error of got in a format with that many bits and that smallest unit.
func ulps(got float64, want *big.Float, bits, smallestExponent int) float64 {
	difference := new(big.Float).Sub(want, exact(got))
	units, _ := difference.SetMantExp(difference, -max(want.MantExp(nil)-bits, smallestExponent)).Float64()
	return math.Abs(units)
}
