package kernel

import (
	"math"
	"unsafe"
)

// A complex product runs on the real micro-kernels, by the 1m method: packing makes
// it a real product of twice the depth and twice the columns, whose result is laid
// out as complex entries are. One k of one entry is
//
//	[re im] += [a.re a.im] · ⎡ b.re  b.im⎤
//	                         ⎣-b.im  b.re⎦
//
// so each part takes two fused multiply-adds, the one with a.re first, and a chain
// of 256 complex terms is 512 real ones. In a panel, one k is two real rows.

type (
	complexNumber interface{ complex64 | complex128 }
	float         interface{ float32 | float64 }
)

// An expander packs whole panels of a B whose rows are dense. Each k of a panel is
// rowBytes of entries with upperSigns flipped, and then those, their parts exchanged,
// with lowerSigns flipped too. Strides are in bytes.
type expander[T float] func(dst, src *T, upperSigns, lowerSigns *[8]T, rowBytes, srcStride, panelStride, panels, depth int)

// A gatherer packs one panel of lines of any strides, which are in bytes, taking
// gatherBytes of entries at a time. The signs are an expander's.
type gatherer[T float] func(dst, src *T, upperSigns, lowerSigns *[8]T, rowBytes, lineStride, depthStride, vectors, depth int)

const gatherBytes = 32

// gatherers are optional.
type gatherers[T float] struct{ left, right gatherer[T] }

// complexGemm returns the table for S, which is a pair of T. g.mc is an even
// number of tiles. expand may be nil.
func complexGemm[S complexNumber, T float](g *Gemm[T, T], expand expander[T], gather gatherers[T]) *Gemm[S, T] {
	packer := &complexPacker[S, T]{real: g, expand: expand, gather: gather}
	for i := 0; i < len(packer.realSigns); i += 2 {
		packer.realSigns[i] = T(math.Copysign(0, -1))
		packer.imaginarySigns[i+1] = packer.realSigns[i]
	}
	right := panelShape{lines: g.right.lines / 2, width: 2 * g.right.width, expanded: true}
	return &Gemm[S, T]{
		left:   panelShape{lines: g.left.lines, width: 2 * g.left.width},
		right:  right,
		mc:     g.mc / 2,
		nc:     g.nc / 2,
		parts:  2,
		kernel: g.kernel,
		pack:   packer.pack,
		finish: finishComplex[S, T],
	}
}

// partsOf returns the real and imaginary parts of the entries, in turn.
func partsOf[T float, S complexNumber](entries []S) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(entries))), 2*len(entries))
}

// imaginarySign returns the factor of the imaginary parts of m.
func imaginarySign[T float, S any](m *Matrix[S]) T {
	if m.Conjugate {
		return -1
	}
	return 1
}

type complexPacker[S complexNumber, T float] struct {
	real                               *Gemm[T, T]
	expand                             expander[T]
	gather                             gatherers[T]
	noSigns, realSigns, imaginarySigns [8]T // -0 where a sign is flipped
}

func (c *complexPacker[S, T]) pack(dst []T, lines Matrix[S], shape panelShape) {
	if shape.expanded {
		c.packRight(dst, lines, shape)
	} else {
		c.packLeft(dst, lines)
	}
}

func (c *complexPacker[S, T]) packLeft(dst []T, lines Matrix[S]) {
	src, shape := partsOf[T](lines.Data), c.real.left
	if lines.ColStride == 1 && !lines.Conjugate {
		c.real.pack(dst, Matrix[T]{Data: src, Rows: lines.Rows, Cols: 2 * lines.Cols, RowStride: 2 * lines.RowStride, ColStride: 1}, shape)
		return
	}
	sign := imaginarySign[T](&lines)
	first, dst := c.gatherPanels(c.gather.left, dst, &lines, shape.lines, shape.width)
	for ; first < lines.Rows; first += shape.lines {
		count := min(shape.lines, lines.Rows-first)
		for k := range lines.Cols {
			re, im := dst[:count], dst[shape.width:][:count]
			from := 2 * (first*lines.RowStride + k*lines.ColStride)
			for i := range re {
				re[i], im[i] = src[from], sign*src[from+1]
				from += 2 * lines.RowStride
			}
			dst = dst[2*shape.width:]
		}
	}
}

func (c *complexPacker[S, T]) packRight(dst []T, lines Matrix[S], shape panelShape) {
	src, sign := partsOf[T](lines.Data), imaginarySign[T](&lines)
	var first int
	if whole := lines.Rows / shape.lines; whole > 0 && lines.RowStride == 1 && c.expand != nil {
		upper, size, panelLen := c.signsOf(&lines), sizeOf[S](), shape.width*lines.Cols
		panels := dst[:whole*panelLen]
		c.expand(&panels[0], &src[0], upper, &c.realSigns, shape.lines*size, lines.ColStride*size, panelLen*sizeOf[T](), whole, lines.Cols)
		first, dst = whole*shape.lines, dst[len(panels):]
	} else {
		first, dst = c.gatherPanels(c.gather.right, dst, &lines, shape.lines, shape.width/2)
	}
	for ; first < lines.Rows; first += shape.lines {
		count := 2 * min(shape.lines, lines.Rows-first)
		for k := range lines.Cols {
			upper, lower := dst[:count], dst[shape.width/2:][:count]
			from := 2 * (first*lines.RowStride + k*lines.ColStride)
			for i := 0; i < count-1; i += 2 {
				re, im := src[from], sign*src[from+1]
				upper[i], upper[i+1], lower[i], lower[i+1] = re, im, -im, re
				from += 2 * lines.RowStride
			}
			dst = dst[shape.width:]
		}
	}
}

func (c *complexPacker[S, T]) signsOf(lines *Matrix[S]) *[8]T {
	if lines.Conjugate {
		return &c.imaginarySigns
	}
	return &c.noSigns
}

// gatherPanels packs the panels that have lines enough, each k as two rows of rowLen.
// It returns the first line that is left, and its place.
func (c *complexPacker[S, T]) gatherPanels(gather gatherer[T], dst []T, lines *Matrix[S], panelLines, rowLen int) (first int, rest []T) {
	size := sizeOf[S]()
	vectors := ceilDiv(panelLines*size, gatherBytes)
	for ; gather != nil && first+vectors*gatherBytes/size <= lines.Rows; first += panelLines {
		panel := dst[:2*rowLen*lines.Cols]
		gather(&panel[0], (*T)(unsafe.Pointer(lines.at(first, 0))), c.signsOf(lines), &c.realSigns,
			rowLen*sizeOf[T](), lines.RowStride*size, lines.ColStride*size, vectors, lines.Cols)
		dst = dst[len(panel):]
	}
	return first, dst
}

func finishComplex[S complexNumber, T float](p *Product[S, T], r Region, entries Matrix[T]) {
	c := p.C.part(r)
	for i := range r.Rows {
		for j, x := range unsafe.Slice((*S)(unsafe.Pointer(entries.at(i, 0))), r.Cols) {
			if p.Accumulate {
				x += *c.at(i, j)
			}
			*c.at(i, j) = x
		}
	}
}
