package kernel

import (
	"math"
	"slices"
	"unsafe"
)

// A sparse product skips the zeros of one operand, such as the outputs of a ReLU. Each line of that operand gets a mask
// of its other entries. The other operand is cut into strips, eight vectors wide, and a strip into panels that fit in L1.
//
// That changes no bit, but for the sign and payload of a NaN. Zero times a finite number can change only the sign of a
// chain that is zero. The next term that is not zero forgets that sign, and so does
// the sum of the chains, which starts at +0 and so is never -0. A strip that holds
// an infinity or a NaN goes to the dense kernels.

const (
	// The sparse operand is copied a block at a time, which has at most this many lines and elements.
	sparseBlockLines, sparseBlockElements = 512, 1 << 20
	// Packing an entry of either operand takes about as long as this many multiply-adds.
	packingCost = 8
	// A product with fewer multiply-adds, or less depth, is over before a look at its operands could pay.
	minSparseWork, minSparseDepth = 1 << 20, 16
	// Each sample may miss the cache, so an operand counts as dense if the first denseSamples have no zero.
	densitySamples, denseSamples = 256, 32
)

// zeroRow is the sum before a product's first chain.
var zeroRow [maxStripLines]float32

// A sparseMultiplier is a sparseGemm for a Gemm of any T.
type sparseMultiplier[S, T any] interface {
	weigh(p *Product[S, T], side Side) (minStripLines int, pays bool)
	multiply(p *Product[S, T], r Region, s *Scratch[T])
	markNotFinite(block []T, depth int)
}

type sparseGemm[S comparable] struct {
	gemm      *Gemm[S, float32]
	kernels   sparseKernels
	run       int // the depth of a panel, and the bits of a mask
	transpose packer[float32, float32]
}

// withSparse makes g heed the hints.
func withSparse[S comparable](g *Gemm[S, float32], k sparseKernels, transpose packer[float32, float32]) *Gemm[S, float32] {
	g.sparse = &sparseGemm[S]{gemm: g, kernels: k, run: panelElements / k.stripLines, transpose: transpose}
	g.strips = panelShape{lines: k.stripLines, width: k.stripLines}
	return g
}

// WeighHints withdraws the hints of p that would cost time, judging by a sample of the entries. It leaves one at most.
func (g *Gemm[S, T]) WeighHints(p *Product[S, T]) {
	large := g.sparse != nil && p.A.Cols >= minSparseDepth && float64(p.C.Rows)*float64(p.C.Cols)*float64(p.A.Cols) >= minSparseWork
	if p.SparseA = large && p.SparseA; p.SparseA {
		p.minStripLines, p.SparseA = g.sparse.weigh(p, Left)
	}
	if p.SparseB = large && p.SparseB && !p.SparseA; p.SparseB {
		p.minStripLines, p.SparseB = g.sparse.weigh(p, Right)
	}
}

// SkipsZeros reports whether Multiply follows a hint of p. It does so only without PackedA and PackedB.
func (g *Gemm[S, T]) SkipsZeros(p *Product[S, T]) bool {
	return (p.SparseA || p.SparseB) && g.sparse != nil && p.A.Cols > 0 && p.PackedA == nil && p.PackedB == nil
}

// operands returns the lines of the sparse operand, which is on the given side, and those of the other.
func (p *Product[S, T]) operands(side Side) (sparse, other Matrix[S]) {
	if side == Right {
		return p.B.Transposed(), p.A
	}
	return p.A, p.B.Transposed()
}

// blockLines is how many lines of this depth make a block of the sparse operand.
func blockLines(depth int) int { return min(max(sparseBlockElements/depth, 1), sparseBlockLines) }

// weigh reports whether skipping the zeros on one side saves time, and from which width of a strip on.
func (g *sparseGemm[S]) weigh(p *Product[S, float32], side Side) (minStripLines int, pays bool) {
	sparse, other := p.operands(side)
	lines := min(sparse.Rows, blockLines(sparse.Cols))
	limit := g.kernels.maxDensity * (1 - packingCost/float64(lines) - packingCost/float64(other.Rows))
	if limit <= 0 {
		return 0, false
	}
	minStripLines = int(density(sparse) / limit * float64(g.kernels.stripLines))
	return minStripLines, minStripLines < min(other.Rows, g.kernels.stripLines)
}

// density estimates the share of entries that are not zero. It steps through the columns by the golden ratio, so that no regular pattern misleads it.
func density[S comparable](m Matrix[S]) float64 {
	const goldenRatio = 0x9e3779b9 // of 2³²
	const scatter = 99             // spreads the first samples over all the rows, too
	var zero S
	found := 0
	for n := range densitySamples {
		if n == denseSamples && found == n {
			return 1
		}
		i := n * scatter % densitySamples
		if *m.at(i*m.Rows/densitySamples, int(uint64(uint32(i)*goldenRatio)*uint64(m.Cols)>>32)) != zero {
			found++
		}
	}
	return float64(found) / densitySamples
}

func (g *sparseGemm[S]) multiply(p *Product[S, float32], r Region, s *Scratch[float32]) {
	side, width := Left, g.kernels.stripLines
	if !p.SparseA {
		side = Right
	}
	// From here on rows are lines of the sparse operand, and columns are lines of the other.
	r = r.seenFrom(side)
	sparse, _ := p.operands(side)
	height := blockLines(sparse.Cols)
	for row := r.Row; row < r.Row+r.Rows; row += height {
		rest := Region{row, r.Col, min(height, r.Row+r.Rows-row), 0} // the columns that are left to the dense kernels
		g.scan(sparse.part(Region{row, 0, rest.Rows, sparse.Cols}), s)
		for col := r.Col; col < r.Col+r.Cols; col += width {
			strip := Region{row, col, rest.Rows, min(width, r.Col+r.Cols-col)}
			if strip.Cols < p.minStripLines || !g.multiplyStrip(p, side, strip, s) {
				rest.Cols += strip.Cols
				continue
			}
			g.gemm.multiplyDense(p, rest.seenFrom(side), s)
			rest.Col, rest.Cols = col+width, 0
		}
		g.gemm.multiplyDense(p, rest.seenFrom(side), s)
	}
}

// seenFrom transposes r for the right side.
func (r Region) seenFrom(side Side) Region {
	if side == Right {
		return Region{r.Col, r.Row, r.Cols, r.Rows}
	}
	return r
}

// nonzeros is a block of the sparse operand: run after run along k, and within a run line after line.
type nonzeros struct {
	values []float32
	masks  []uint8 // a bit for each value that is not zero
}

func (g *sparseGemm[S]) scan(lines Matrix[S], s *Scratch[float32]) {
	shape := panelShape{lines: g.run, width: g.run}
	values := Grow(&s.nonzeros.values, shape.size(lines.Cols, lines.Rows))
	g.gemm.pack(values, lines.Transposed(), shape)
	if used := lines.Cols % g.run; used > 0 {
		for end := len(values); end > len(values)-lines.Rows*g.run; end -= g.run {
			clear(values[end-g.run+used : end])
		}
	}
	nonzeroMasks(Grow(&s.nonzeros.masks, len(values)/8), values)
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

// multiplyStrip multiplies the scanned block by one strip. If the strip is not finite, it reports false and leaves C as it was.
func (g *sparseGemm[S]) multiplyStrip(p *Product[S, float32], side Side, strip Region, s *Scratch[float32]) bool {
	t, width, depth := &s.sparseTile, g.kernels.stripLines, p.A.Cols
	down := func(at unsafe.Pointer, stride int) cursor { return cursor{at: at, step: stride * sizeOf[float32]()} }
	memory := Grow(&s.sums, 2*strip.Rows*width)
	sums, chains := down(unsafe.Pointer(&memory[0]), width), down(unsafe.Pointer(&memory[strip.Rows*width]), width)
	direct := side == Left && strip.Cols == width && !g.gemm.widens() && p.C.denseRows()
	for k := 0; k < depth; k += g.run {
		end := min(k+g.run, depth)
		panel, next := g.panel(p, side, Region{strip.Col, k, strip.Cols, end - k}, s)
		if !AllFinite(panel[:1]) {
			return false
		}
		*t = sparseTile{
			values: &s.nonzeros.values[k*strip.Rows], masks: &s.nonzeros.masks[k*strip.Rows/8], panel: &panel[0], out: chains, lines: strip.Rows,
			ahead: uintptr(unsafe.Pointer(next)), aheadStride: min(sparseAheadBytes, panelElements*sizeOf[float32]()/strip.Rows),
		}
		if k%KC > 0 {
			t.start = chains
		}
		if end%KC == 0 || end == depth {
			if t.out, t.prior = sums, sums; k < KC {
				t.prior = cursor{at: unsafe.Pointer(&zeroRow)}
			}
		}
		if end == depth && direct {
			t.out, t.accumulate, t.relu = down(unsafe.Pointer(p.C.at(strip.Row, strip.Col)), p.C.RowStride), p.Accumulate, p.ReLU
			if p.Bias != nil {
				t.bias = (*float32)(unsafe.Pointer(&p.Bias[strip.Col]))
			}
		}
		g.kernels.tile(t)
	}
	if !direct {
		g.store(p, side, strip, Matrix[float32]{Data: memory, Rows: strip.Rows, Cols: strip.Cols, RowStride: width, ColStride: 1}, s)
	}
	return true
}

// markNotFinite begins each strip of a packed block with a NaN, if the strip is not finite. Strips that are packed once are so searched only once.
func (g *sparseGemm[S]) markNotFinite(block []float32, depth int) {
	for strip := range slices.Chunk(block, depth*g.kernels.stripLines) {
		if !AllFinite(strip) {
			strip[0] = float32(math.NaN())
		}
	}
}

// panel returns one run of a strip, and what to prefetch meanwhile: strips that came packed are in L3 at best.
func (g *sparseGemm[S]) panel(p *Product[S, float32], side Side, lines Region, s *Scratch[float32]) (panel []float32, next *float32) {
	shape := g.gemm.strips
	_, other := p.operands(side)
	if side == Right || p.PackedStrips == nil || lines.Rows < shape.lines {
		if panel = Grow(&s.b, lines.Cols*shape.width); lines.Rows < shape.lines {
			clear(panel) // the kernel reads whole rows
		}
		g.gemm.pack(panel, other.part(lines), shape)
		g.markNotFinite(panel, lines.Cols)
		return panel, &panel[0]
	}
	from := func(line, k int) []float32 {
		chain := Region{Row: line, Col: k / KC * KC, Cols: min(KC, other.Cols-k/KC*KC)}
		return p.PackedStrips[shape.offset(other.Rows, chain)+k%KC*shape.width:]
	}
	panel = from(lines.Row, lines.Col)[:lines.Cols*shape.width]
	if end := lines.Col + lines.Cols; end < other.Cols {
		return panel, &from(lines.Row, end)[0]
	}
	return panel, &from(min(lines.Row+shape.lines, other.Rows-1)/shape.lines*shape.lines, 0)[0]
}

// store finishes a strip. For the right side it transposes the sums, a square at a time.
func (g *sparseGemm[S]) store(p *Product[S, float32], side Side, strip Region, sums Matrix[float32], s *Scratch[float32]) {
	if side == Left {
		g.gemm.finish(p, strip, sums)
		return
	}
	width := g.kernels.stripLines
	square := Dense(Grow(&s.b, width*width), strip.Cols, width)
	for i := 0; i < strip.Rows; i += width {
		square.Cols = min(width, strip.Rows-i)
		g.transpose(square.Data, sums.part(Region{i, 0, square.Cols, strip.Cols}), g.gemm.strips)
		g.gemm.finish(p, Region{strip.Col, strip.Row + i, strip.Cols, square.Cols}, square)
	}
}
