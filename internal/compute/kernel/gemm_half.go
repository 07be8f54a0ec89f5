package kernel

import (
	"math"

	"github.com/x448/float16"
)

// A halfFormat is a 16-bit float. Packing widens it, which is exact, so that the
// float32 kernels compute the product, and a finished entry is rounded once.
type halfFormat struct {
	widen  func(uint16) float32
	narrow func(float32) uint16 // to nearest, ties to even; every NaN gives the same bits
}

var float16Format = halfFormat{
	widen: func(h uint16) float32 { return float16.Frombits(h).Float32() },
	narrow: func(x float32) uint16 {
		if math.IsNaN(float64(x)) {
			return 0x7e00
		}
		return float16.Fromfloat32(x).Bits()
	},
}

var bfloat16Format = halfFormat{
	widen: func(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) },
	narrow: func(x float32) uint16 {
		if math.IsNaN(float64(x)) {
			return 0x7fc0
		}
		bits := math.Float32bits(x)
		return uint16((bits + 0x7fff + bits>>16&1) >> 16)
	},
}

// narrowLanes divides the length that narrowVectors takes.
const narrowLanes = 8

// halfKernels are one path's conversions of a halfFormat.
type halfKernels struct {
	halfFormat
	pack          packer[uint16, float32]
	narrowVectors func(dst *uint16, src *float32, n int) // optional
}

func halfGemm(single *Gemm[float32, float32], h halfKernels) *Gemm[uint16, float32] {
	return &Gemm[uint16, float32]{
		left:   single.left,
		right:  single.right,
		mc:     single.mc,
		nc:     single.nc,
		parts:  1,
		kernel: single.kernel,
		pack:   h.pack,
		finish: h.finish,
	}
}

func (f halfFormat) pack(dst []float32, lines Matrix[uint16], shape panelShape) {
	f.packRest(dst, lines, shape, 0, 0)
}

// packRest is [packRest], widening.
func (f halfFormat) packRest(dst []float32, lines Matrix[uint16], shape panelShape, fromLine, fromK int) {
	if fromK == lines.Cols {
		return
	}
	for line := fromLine; line < lines.Rows; line++ {
		first := line/shape.lines*lines.Cols*shape.width + line%shape.lines
		for k := fromK; k < lines.Cols; k++ {
			dst[first+k*shape.width] = f.widen(*lines.at(line, k))
		}
	}
}

func (h halfKernels) finish(p *Product[uint16, float32], r Region, entries Matrix[float32]) {
	c, whole := p.C.part(r), 0
	if h.narrowVectors != nil && c.denseRows() {
		whole = r.Cols / narrowLanes * narrowLanes
	}
	for i := range r.Rows {
		row := entries.row(i)
		if p.Accumulate {
			for j := range row {
				row[j] += h.widen(*c.at(i, j))
			}
		}
		if whole > 0 {
			h.narrowVectors(c.at(i, 0), &row[0], whole)
		}
		for j := whole; j < len(row); j++ {
			*c.at(i, j) = h.narrow(row[j])
		}
	}
}
