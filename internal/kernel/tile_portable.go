package kernel

import (
	"math"
	"unsafe"
)

// The portable tile is wide enough to keep many independent chains in flight.
const portableRows, portableCols = 4, 16

var portableFloat32 = Gemm[float32, float32]{
	left:      panelShape{lines: portableRows, width: portableRows},
	right:     panelShape{lines: portableCols, width: portableCols},
	blockRows: 128,
	blockCols: 1024,
	native:    true,
	kernel:    func(_, _ int) microKernel { return tileFloat32 },
	pack:      packPortable[float32],
	finish:    finishFloat32,
}

// tileFloat32 is the Go twin of every float32 micro-kernel.
func tileFloat32(t *tile) {
	for n := range t.count {
		row := func(c *cursor, i int) []float32 {
			return unsafe.Slice((*float32)(unsafe.Add(c.at, n*c.step+i*c.stride)), t.cols)
		}
		for i := range t.rows {
			var chains [portableCols]float32
			for k := range t.depth {
				a := *(*float32)(unsafe.Add(t.a.at, n*t.a.step+i*t.a.stride+k*t.aDepthStride))
				fuseRow(chains[:t.cols], a, row(&t.b, k))
			}
			out := row(&t.out, i)
			for j, x := range chains[:t.cols] {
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

// fuseRow sets each chain to a*b[j] + chains[j], rounded once.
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

// finishFloat32 stores finished entries in region r of a result of any strides.
func finishFloat32(p *Product[float32, float32], r Region, entries []float32) {
	for i := range r.Rows {
		for j, x := range entries[i*r.Cols:][:r.Cols] {
			out := p.C.at(r.Row+i, r.Col+j)
			if p.Accumulate {
				x = *out + x
			}
			if p.Bias != nil {
				x += p.Bias[r.Col+j]
			}
			if p.ReLU {
				x = rectify(x)
			}
			*out = x
		}
	}
}
