package kernel

import (
	"math"
	"unsafe"
)

// portableCols is the portable NR. It is wide enough to keep many independent chains in flight.
const portableCols = 16

// portableSizes serves every type.
var portableSizes = blockSizes{MR: 4, NR: portableCols, MC: 128, NC: 1024, PackMR: 4}

// A fuser sets each chain to a*b[j] + chains[j], rounded once.
type fuser[T number] func(chains []T, a T, b []T)

func portableGemm[T number](fuse fuser[T]) *Gemm[T, T] {
	kernel := microKernel(fuse.tile)
	return realGemm(portableSizes, func(_, _ int) microKernel { return kernel }, packPortable[T])
}

// tile is the Go twin of every micro-kernel.
func (fuse fuser[T]) tile(t *tile) {
	chains := (*[portableCols]T)(unsafe.Pointer(&t.chains))[:t.cols]
	for n := range t.count {
		row := func(c *cursor, i int) []T {
			return unsafe.Slice((*T)(unsafe.Add(c.at, n*c.step+i*c.stride)), t.cols)
		}
		for i := range t.rows {
			clear(chains)
			for k := range t.depth {
				a := *(*T)(unsafe.Add(t.a.at, n*t.a.step+i*t.a.stride+k*t.aDepthStride))
				fuse(chains, a, row(&t.b, k))
			}
			out := row(&t.out, i)
			for j, x := range chains {
				if t.prior.at != nil {
					x = row(&t.prior, i)[j] + x
				} else if x == 0 {
					x = 0 // +0 + -0
				}
				if t.accumulate {
					x = out[j] + x
				}
				if t.bias.at != nil {
					x += row(&t.bias, 0)[j]
				}
				if t.relu {
					x = rectify(x)
				}
				out[j] = x
			}
		}
	}
}

func fuseRowFloat64(chains []float64, a float64, b []float64) {
	for j, x := range b[:len(chains)] {
		chains[j] = math.FMA(a, x, chains[j])
	}
}

func fuseRowInt32(chains []int32, a int32, b []int32) {
	for j, x := range b[:len(chains)] {
		chains[j] += a * x
	}
}

// fuseRow is the fuser of float32.
//
// The product is exact in float64. Rounding the sum to float64 and then to float32
// goes wrong only if the first lands halfway between two float32 values. That is
// one pattern of the low bits, except among subnormals, which have fewer bits.
func fuseRow(chains []float32, a float32, b []float32) {
	const (
		extraBits      = 52 - 23
		halfway        = 1 << (extraBits - 1)
		smallestNormal = (1023 - 126) << 52 // float32's, as the bits of a float64
	)
	wide := float64(a)
	for j, x := range b[:len(chains)] {
		product, chain := float64(wide*float64(x)), float64(chains[j])
		sum := product + chain
		bits := math.Float64bits(sum)
		// The shift drops the sign, and subtracting one wraps zero out of range.
		if bits&(1<<extraBits-1) == halfway || bits<<1-1 < smallestNormal<<1 {
			sum = addToOdd(product, chain)
		}
		chains[j] = float32(sum)
	}
}

// FMA32 returns a*b + c, rounded once.
func FMA32(a, b, c float32) float32 {
	sum := []float32{c}
	fuseRow(sum, a, []float32{b})
	return sum[0]
}

// addToOdd returns a + b if that is exact, and otherwise its neighbour whose last
// bit is 1. Rounding that to float32 equals rounding the exact sum.
func addToOdd(a, b float64) float64 {
	sum := a + b
	fromB := sum - a
	lost := (a - (sum - fromB)) + (b - fromB) // Knuth's two-sum
	bits := math.Float64bits(sum)
	if lost == 0 {
		return sum
	}
	if (lost < 0) != (sum < 0) {
		bits-- // the exact sum is nearer to zero
	}
	return math.Float64frombits(bits | 1)
}
