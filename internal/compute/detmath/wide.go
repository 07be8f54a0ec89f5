package detmath

import "math"

// A wide is the unrounded sum hi + lo, good for about 104 bits. hi is that sum
// rounded to a float64.
type wide struct{ hi, lo float64 }

// exactSum returns a + b with nothing lost.
func exactSum(a, b float64) wide {
	sum := a + b
	fromB := sum - a
	return wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

// orderedSum is exactSum for |a| ≥ |b|.
func orderedSum(a, b float64) wide {
	sum := a + b
	return wide{sum, b - (sum - a)}
}

func (a wide) add(b wide) wide {
	sum := exactSum(a.hi, b.hi)
	return orderedSum(sum.hi, sum.lo+(a.lo+b.lo))
}

func (a wide) plus(b float64) wide {
	sum := exactSum(a.hi, b)
	return orderedSum(sum.hi, sum.lo+a.lo)
}

func (a wide) mul(b wide) wide {
	product := float64(a.hi * b.hi)
	lost := math.FMA(a.hi, b.hi, -product)
	return orderedSum(product, math.FMA(a.hi, b.lo, math.FMA(a.lo, b.hi, lost)))
}

func (a wide) times(b float64) wide {
	product := float64(a.hi * b)
	return orderedSum(product, math.FMA(a.lo, b, math.FMA(a.hi, b, -product)))
}

func (a wide) div(b wide) wide {
	quotient := a.hi / b.hi
	remainder := math.FMA(-quotient, b.lo, math.FMA(-quotient, b.hi, a.hi)+a.lo)
	return orderedSum(quotient, remainder/b.hi)
}

// polynomial returns c[0] + c[1]·x + c[2]·x² + ….
func polynomial(x float64, c []float64) float64 {
	sum := c[len(c)-1]
	for i := len(c) - 2; i >= 0; i-- {
		sum = math.FMA(sum, x, c[i])
	}
	return sum
}

// powerOfTwo returns 2^k, for k from -1022 to 1023.
func powerOfTwo(k int) float64 { return math.Float64frombits(uint64(k+1023) << 52) }
