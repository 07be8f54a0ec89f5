package kernel

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// A sparse product lists the entries of one operand that are not zero, and runs
// those lists against strips of the other operand.
//
// That changes no bit. Zero times a finite number can change only the sign of a
// chain that is zero. The next term that is not zero forgets that sign, and so does
// the sum of the chains, which starts at +0 and so is never -0. A strip in which an
// operand or a sum is not finite goes to the dense kernels, NaN's payload and all.

const (
	stripLines = 64 // of the dense operand; one k of them fills eight AVX2 registers
	scanLines  = 8  // of the sparse operand are searched at a time, a bit of a byte each
	// sparseBlockLines are listed at a time. Their sums for one strip stay in L2.
	sparseBlockLines = 1024
	// With more than one entry in maxDensity not zero, the dense kernels are as quick.
	maxDensity = 5
	// With fewer rows or columns, looking at the operands costs more than multiplying them.
	minSparseSide = 16
)

var (
	stripShape = panelShape{lines: stripLines, width: stripLines}
	scanShape  = panelShape{lines: scanLines, width: scanLines}
)

// A term is an entry that is not zero.
type term struct {
	offset uint32 // in bytes, of the row of a strip's panel that it multiplies
	value  float32
}

// A sparseKernel computes one chain for each of several lines, at least one, and
// adds it to the line's stripLines sums. counts says how many terms each line has.
type sparseKernel func(sums, panel *float32, terms *term, counts *uint16, lines int)

// nonzeros lists a block of lines, chain after chain, and within a chain line after line.
type nonzeros struct {
	terms  []term
	counts []uint16 // for each chain and line
	starts []int    // of each chain, in terms

	masks [KC]uint8 // for each k of one panel, which lines have a term
}

type sparseGemm[S any] struct {
	*Gemm[S, float32]
	lines     sparseKernel
	transpose packer[float32, float32]
}

// withSparse makes g heed the hints.
func withSparse[S any](g *Gemm[S, float32], lines sparseKernel, transpose packer[float32, float32]) *Gemm[S, float32] {
	g.sparse = (&sparseGemm[S]{g, lines, transpose}).multiply
	return g
}

func (g *sparseGemm[S]) multiply(p *Product[S, float32], r Region, s *Scratch[float32]) {
	if p.SparseA {
		g.multiplySide(Left, p, r, s)
	} else {
		g.multiplySide(Right, p, r, s)
	}
}

// multiplySide computes r, taking the operand on the given side to be sparse.
func (g *sparseGemm[S]) multiplySide(side Side, p *Product[S, float32], r Region, s *Scratch[float32]) {
	sparse, other := p.A, p.B.Transposed()
	if side == Right {
		sparse, other = other, sparse
	}
	// From here on rows are lines of the sparse operand, and columns lines of the other.
	r = r.seenFrom(side)
	for row := r.Row; row < r.Row+r.Rows; row += sparseBlockLines {
		// pending is the columns that are left to the dense kernels.
		pending := Region{row, r.Col, min(sparseBlockLines, r.Row+r.Rows-row), 0}
		if !g.list(sparse.part(Region{row, 0, pending.Rows, sparse.Cols}), s) {
			pending.Cols = r.Cols
			if side == Left && p.SparseB {
				g.multiplySide(Right, p, pending, s)
			} else {
				g.multiplyDense(p, pending.seenFrom(side), s)
			}
			continue
		}
		for col := r.Col; col < r.Col+r.Cols; col += stripLines {
			strip := Region{row, col, pending.Rows, min(stripLines, r.Col+r.Cols-col)}
			sums, finite := g.stripSums(other.part(Region{col, 0, strip.Cols, other.Cols}), strip.Rows, s)
			if !finite {
				pending.Cols += strip.Cols
				continue
			}
			g.store(side, p, strip, sums, s)
			g.multiplyDense(p, pending.seenFrom(side), s)
			pending.Col, pending.Cols = col+stripLines, 0
		}
		g.multiplyDense(p, pending.seenFrom(side), s)
	}
}

// seenFrom transposes r for the right side.
func (r Region) seenFrom(side Side) Region {
	if side == Right {
		return Region{r.Col, r.Row, r.Cols, r.Rows}
	}
	return r
}

// list fills s.nonzeros, unless there are too many for it to pay.
func (g *sparseGemm[S]) list(lines Matrix[S], s *Scratch[float32]) bool {
	z := &s.nonzeros
	z.terms, z.counts, z.starts = z.terms[:0], z.counts[:0], z.starts[:0]
	for k := 0; k < lines.Cols; k += KC {
		depth := min(KC, lines.Cols-k)
		z.starts = append(z.starts, len(z.terms))
		for first := 0; first < lines.Rows; first += stripLines {
			count := min(stripLines, lines.Rows-first)
			block := grow(&s.a, scanShape.size(count, depth))
			g.pack(block, lines.part(Region{first, k, count, depth}), scanShape)
			for i := 0; i < count; i += scanLines {
				z.addPanel(block[i*depth:][:scanLines*depth], min(scanLines, count-i))
			}
			if len(z.terms) > lines.Rows*lines.Cols/maxDensity {
				return false
			}
		}
	}
	return true
}

// addPanel lists one chain of the first lines of a panel of scanShape.
func (z *nonzeros) addPanel(panel []float32, lines int) {
	depth := len(panel) / scanLines
	nonzeroMasks(z.masks[:depth], panel)
	clear(z.masks[depth:])
	terms := z.terms
	for i := range lines {
		before := len(terms)
		for from := 0; from < depth; from += 64 {
			for found := z.maskOfLine(i, from); found != 0; found &= found - 1 {
				k := from + bits.TrailingZeros64(found)
				terms = append(terms, term{uint32(k * stripLines * 4), panel[k*scanLines+i]})
			}
		}
		z.counts = append(z.counts, uint16(len(terms)-before))
	}
	z.terms = terms
}

// maskOfLine returns one line's bit of 64 masks.
func (z *nonzeros) maskOfLine(line, from int) (mask uint64) {
	// Multiplying by gather collects the lowest bit of each byte in the top byte.
	const lowestBits, gather = 0x0101010101010101, 0x0102040810204080
	masks := (*[64]uint8)(z.masks[from:])
	for k := 0; k < len(masks); k += 8 {
		mask |= (binary.LittleEndian.Uint64(masks[k:]) >> uint(line) & lowestBits) * gather >> 56 << k
	}
	return mask
}

// nonzeroMasks sets a bit for each element of x that is not zero.
func nonzeroMasks(masks []uint8, x []float32) {
	x = x[:8*len(masks)]
	if active.vector.nonzeroMasks != nil {
		active.vector.nonzeroMasks(&masks[0], &x[0], len(x))
		return
	}
	clear(masks)
	for i, v := range x {
		if v != 0 {
			masks[i/8] |= 1 << (i % 8)
		}
	}
}

// stripSums multiplies the listed lines by a strip, if all stays finite.
func (g *sparseGemm[S]) stripSums(strip Matrix[S], lines int, s *Scratch[float32]) (sums Matrix[float32], finite bool) {
	z := &s.nonzeros
	sums = dense(grow(&s.sums, lines*stripLines), lines, stripLines)
	clear(sums.Data)
	for chain, start := range z.starts {
		k := chain * KC
		depth := min(KC, strip.Cols-k)
		panel := grow(&s.b, stripLines*depth)
		if strip.Rows < stripLines {
			clear(panel) // the kernel reads whole rows
		}
		g.pack(panel, strip.part(Region{0, k, strip.Rows, depth}), stripShape)
		if !AllFinite(panel) {
			return sums, false
		}
		if start < len(z.terms) {
			g.lines(&sums.Data[0], &panel[0], &z.terms[start], &z.counts[chain*lines], lines)
		}
	}
	sums.Cols = strip.Rows
	return sums, AllFinite(sums.Data)
}

// store finishes a strip. For the right side it transposes the sums, a square at a time.
func (g *sparseGemm[S]) store(side Side, p *Product[S, float32], strip Region, sums Matrix[float32], s *Scratch[float32]) {
	if side == Left {
		g.finish(p, strip, sums)
		return
	}
	square := dense(grow(&s.b, stripLines*stripLines), strip.Cols, stripLines)
	for i := 0; i < strip.Rows; i += stripLines {
		square.Cols = min(stripLines, strip.Rows-i)
		g.transpose(square.Data, sums.part(Region{i, 0, square.Cols, strip.Cols}), stripShape)
		g.finish(p, Region{strip.Col, strip.Row + i, strip.Cols, square.Cols}, square)
	}
}

// sparseLinesPortable is the Go twin of every sparseKernel.
func sparseLinesPortable(sums, panel *float32, terms *term, counts *uint16, lines int) {
	out, next := unsafe.Slice(sums, lines*stripLines), 0
	for i, count := range unsafe.Slice(counts, lines) {
		var chains [stripLines]float32
		for _, t := range unsafe.Slice(terms, next+int(count))[next:] {
			fuseRow(chains[:], t.value, (*[stripLines]float32)(unsafe.Add(unsafe.Pointer(panel), t.offset))[:])
		}
		next += int(count)
		for j, x := range &chains {
			out[i*stripLines+j] += x
		}
	}
}
