package kernel

import "unsafe"

const (
	// groupBytes of B are packed and used at a time, so that they are still in L2.
	groupBytes = 256 << 10
	// An operand that spans no more than this stays in L1, or L2, however it is strided.
	l1Span, l2Span = 16 << 10, 256 << 10
	// stagedBlocks bounds the rows, in blocks, whose sums are kept in scratch memory.
	stagedBlocks = 4
	// Up to this depth a tile is so quick that the order of its stores matters most.
	shallowDepth = 128
	cacheLine    = 64
)

// A Gemm multiplies matrices that are stored as S, computing in T. It is one path's
// table of kernels and block sizes for that type.
//
// An entry of a product is +0 plus, in ascending order, blocks of 256 along k; a
// block is one chain of fused multiply-adds from +0.
type Gemm[S, T any] struct {
	left, right panelShape // their lines are MR and NR of [blockSizes]
	strips      panelShape // of the dense operand of a sparse product
	mc, nc      int        // MC and NC of [blockSizes]
	parts       int        // the Ts that an entry becomes: 2 if it is complex, and otherwise 1

	kernel  func(rows, cols int) microKernel
	pack    packer[S, T]
	finish  func(p *Product[S, T], r Region, entries Matrix[T])            // for results that micro-kernels cannot write
	sparse  sparseMultiplier[S, T]                                         // nil, if the type ignores the hints
	swapped func(g *Gemm[S, T], p *Product[S, T], r Region, s *Scratch[T]) // optional
	thin    thinMultiplier[S, T]                                           // optional
}

// widens reports whether entries are converted, so that micro-kernels cannot touch them in place.
func (g *Gemm[S, T]) widens() bool { return sizeOf[S]() < sizeOf[T]() }

// A Product describes C = A·B. C must not overlap the others, or itself.
type Product[S, T any] struct {
	C, A, B          Matrix[S]
	PackedA, PackedB []T  // optional: the output of Pack
	PackedStrips     []T  // likewise, of B for SparseA
	SparseA, SparseB bool // hints that an operand has many zeros, which are then skipped
	AllRows          bool // a hint that every region will have all the rows
	InCache          bool // a hint that all three are small and at hand, so that packing would not pay

	// What happens to a finished entry, in this order, and before a 16-bit one is
	// rounded. Bias and ReLU are only for a Gemm whose S is its T.
	Accumulate bool // it is added to the entry in C
	Bias       []S  // nil, or one for each column
	ReLU       bool

	minStripLines int // A narrow strip takes as long as a whole one, so WeighHints leaves those below this to the dense kernels.
}

// Scratch is one thread's working memory. The zero value is ready, and grows as needed.
type Scratch[T any] struct {
	a, b, sums []T
	nonzeros   nonzeros
	sparseTile sparseTile
	flipped    Product[T, T]
	tile       tile // here, as the argument of an indirect call would otherwise be allocated
}

// Split returns cell (i, j) of a grid over p.C. It may be empty.
func (g *Gemm[S, T]) Split(p *Product[S, T], i, gridRows, j, gridCols int) (r Region) {
	height, width := g.left.lines, g.right.lines
	if g.SkipsZeros(p) && p.SparseA {
		width = g.strips.lines
	} else if g.SkipsZeros(p) {
		height = g.strips.lines
	}
	r.Row, r.Rows = share(p.C.Rows, height, i, gridRows)
	r.Col, r.Cols = share(p.C.Cols, width, j, gridCols)
	return r
}

// ReadsInPlace reports whether packing an operand of p would not pay.
func (g *Gemm[S, T]) ReadsInPlace(side Side, p *Product[S, T]) bool {
	return side != Strips && (g.isThin(p) || g.IsSwapped(p) || g.tilesReadInPlace(side, p))
}

// tilesReadInPlace is true for an operand that is used too few times, or sits well in the cache as it is.
func (g *Gemm[S, T]) tilesReadInPlace(side Side, p *Product[S, T]) bool {
	if g.widens() || g.parts > 1 && (side == Right || p.A.ColStride != 1 || p.A.Conjugate) {
		return false
	}
	if p.InCache {
		return side == Left || p.B.denseRows()
	}
	if side == Right {
		narrow := p.B.RowStride*sizeOf[S]() <= 2*cacheLine && p.C.Rows <= 8*g.left.lines
		return p.B.denseRows() && (p.C.Rows <= g.left.lines || narrow || p.B.span()*sizeOf[S]() <= l1Span)
	}
	if p.A.denseRows() {
		return p.C.Cols <= 8*g.right.lines || p.A.span()*sizeOf[S]() <= l2Span
	}
	return p.C.Cols <= g.right.lines || p.A.span()*sizeOf[S]() <= l1Span
}

// Multiply computes region r of p.C, which is all of it or comes from Split.
// Different regions may be computed at the same time, each with its own scratch.
func (g *Gemm[S, T]) Multiply(p *Product[S, T], r Region, s *Scratch[T]) {
	g.check(p, r)
	s.tile.rest()
	switch {
	case r.Rows == 0 || r.Cols == 0:
	case g.SkipsZeros(p):
		g.sparse.multiply(p, r, s)
	case g.isThin(p):
		g.thin.multiply(p, r, s)
	case g.IsSwapped(p) && r.Rows == p.C.Rows:
		g.swapped(g, p, r, s)
	default:
		g.multiplyDense(p, r, s)
	}
}

// MultiplyByTiles computes all of p.C, and tries no other kernels. It so reads nothing of an operand that comes packed.
func (g *Gemm[S, T]) MultiplyByTiles(p *Product[S, T], s *Scratch[T]) {
	r := Region{Rows: p.C.Rows, Cols: p.C.Cols}
	g.check(p, r)
	s.tile.rest()
	g.multiplyDense(p, r, s)
}

func (g *Gemm[S, T]) multiplyDense(p *Product[S, T], r Region, s *Scratch[T]) {
	m := multiplication[S, T]{Gemm: g, Product: p, Scratch: s}
	m.direct = !g.widens() && p.C.denseRows()
	m.inPlaceA, m.inPlaceB = g.tilesReadInPlace(Left, p), g.tilesReadInPlace(Right, p)
	m.staged = !m.direct || p.Accumulate && p.A.Cols > KC
	rows := r.Rows
	if m.staged {
		rows = stagedBlocks * g.mc
	}
	for i := 0; i < r.Rows; i += rows {
		for j := 0; j < r.Cols; j += g.nc {
			m.region = Region{r.Row + i, r.Col + j, min(rows, r.Rows-i), min(g.nc, r.Cols-j)}
			m.run()
		}
	}
}

// check stands between a caller's mistake and assembly that trusts its pointers.
func (g *Gemm[S, T]) check(p *Product[S, T], r Region) {
	ok := p.A.valid() && p.B.valid() && p.C.valid() &&
		p.A.Rows == p.C.Rows && p.A.Cols == p.B.Rows && p.B.Cols == p.C.Cols &&
		r.Row+r.Rows <= p.C.Rows && r.Col+r.Cols <= p.C.Cols &&
		(p.Bias == nil && !p.ReLU || sizeOf[S]() == sizeOf[T]()) &&
		(p.Bias == nil || len(p.Bias) == p.C.Cols) &&
		(p.PackedA == nil || len(p.PackedA) >= g.PackedLen(Left, p.A)) &&
		(p.PackedB == nil || len(p.PackedB) >= g.PackedLen(Right, p.B)) &&
		(p.PackedStrips == nil || len(p.PackedStrips) >= g.PackedLen(Strips, p.B))
	if !ok {
		panic("kernel: the parts of a product do not fit together")
	}
}

// A multiplication is the state of one call of Multiply.
type multiplication[S, T any] struct {
	*Gemm[S, T]
	*Product[S, T]
	*Scratch[T]
	direct bool // micro-kernels can store in C
	staged bool // unfinished entries are kept in scratch memory, as C cannot take them

	inPlaceA, inPlaceB bool // unless it comes packed

	region   Region
	k, depth int // the chain being computed
}

// panels locates the lines of an operand, packed or in place. All are in bytes.
type panels struct {
	at                      unsafe.Pointer
	lineStride, depthStride int
	step                    int // from one panel to the next
}

func (m *multiplication[S, T]) packedPanels(block []T, shape panelShape) panels {
	size := sizeOf[T]()
	return panels{unsafe.Pointer(&block[0]), size, shape.width * size / m.parts, shape.width * m.depth * size}
}

func (m *multiplication[S, T]) panelsInPlace(first *S, lineStride, depthStride int, shape panelShape) panels {
	size := sizeOf[S]()
	return panels{unsafe.Pointer(first), lineStride * size, depthStride * sizeOf[T](), shape.lines * lineStride * size}
}

// groupLines returns how many lines, in whole panels, fit in groupBytes.
func groupLines[T any](shape panelShape, depth int) int {
	return max(1, groupBytes/(shape.width*max(depth, 1)*sizeOf[T]())) * shape.lines
}

// run computes m.region, one chain after another.
func (m *multiplication[S, T]) run() {
	r := m.region
	if m.staged {
		Grow(&m.sums, r.Rows*r.Cols*m.parts)
	}
	// Where k is empty, one chain of no length still writes the zeros.
	for m.k = 0; m.k == 0 || m.k < m.A.Cols; m.k += KC {
		m.depth = min(KC, m.A.Cols-m.k)
		group := groupLines[T](m.right, m.depth)
		for i := 0; i < r.Rows; i += m.mc {
			rows := min(m.mc, r.Rows-i)
			a := m.leftPanels(r.Row+i, rows)
			for j := 0; j < r.Cols; j += group {
				block := Region{r.Row + i, r.Col + j, rows, min(group, r.Cols-j)}
				m.sweep(block, a, m.rightPanels(block))
			}
		}
	}
	if !m.direct {
		m.finish(m.Product, r, Dense(m.sums, r.Rows, r.Cols*m.parts))
	}
}

func (m *multiplication[S, T]) leftPanels(row, rows int) panels {
	lines := Region{row, m.k, rows, m.depth}
	switch {
	case m.depth == 0:
		return panels{}
	case m.PackedA != nil:
		return m.packedPanels(m.PackedA[m.left.offset(m.A.Rows, lines):], m.left)
	case m.inPlaceA:
		return m.panelsInPlace(m.A.at(row, m.k), m.A.RowStride, m.A.ColStride, m.left)
	}
	block := Grow(&m.a, m.left.size(rows, m.depth))
	m.pack(block, m.A.part(lines), m.left)
	return m.packedPanels(block, m.left)
}

// rightPanels packs columns just before their first use, and keeps them only if
// more blocks of rows follow.
func (m *multiplication[S, T]) rightPanels(r Region) panels {
	lines := Region{r.Col, m.k, r.Cols, m.depth}
	switch {
	case m.depth == 0:
		return panels{}
	case m.PackedB != nil:
		return m.packedPanels(m.PackedB[m.right.offset(m.B.Cols, lines):], m.right)
	case m.inPlaceB:
		return m.panelsInPlace(m.B.at(m.k, r.Col), m.B.ColStride, m.B.RowStride, m.right)
	}
	var block []T
	if m.region.Rows > m.mc {
		block = Grow(&m.b, m.right.size(m.region.Cols, m.depth))[m.right.size(r.Col-m.region.Col, m.depth):]
	} else {
		block = Grow(&m.b, m.right.size(r.Cols, m.depth))
	}
	if r.Row == m.region.Row {
		transposed := m.B.Transposed()
		m.pack(block, transposed.part(lines), m.right)
	}
	return m.packedPanels(block, m.right)
}

// sweep covers r with tiles. They run along the rows, which walks C in memory order. Only deep
// ones of a B that came packed, and is not in L2, run down the columns, to use each panel while it is in L1.
// So do those of a product in the cache, which then takes fewest calls.
func (m *multiplication[S, T]) sweep(r Region, a, b panels) {
	height, width := m.left.lines, m.right.lines
	tall, wide := r.Rows/height, r.Cols/width // in full tiles
	across := (m.PackedB == nil || m.depth*m.parts <= shallowDepth) && wide > 1 && !m.InCache
	if across {
		for i := 0; i*height < r.Rows; i++ {
			m.tiles(r, a, b, i, 0, wide, across)
		}
	}
	for j := 0; j*width < r.Cols; j++ {
		if across && j < wide {
			continue
		}
		if tall > 0 {
			m.lookAhead(b, j, tall)
			m.tiles(r, a, b, 0, j, tall, false)
		}
		if tall*height < r.Rows {
			m.tiles(r, a, b, tall, j, 1, false)
		}
	}
}

// lookAhead has the next count tiles fetch the panel after j, if B came packed: it is
// then in L3 at best, and the first tile to need it would wait.
func (m *multiplication[S, T]) lookAhead(b panels, j, count int) {
	if m.PackedB != nil {
		m.tile.ahead = uintptr(b.at) + uintptr((j+1)*b.step)
		m.tile.aheadStride = min(cacheLine, ceilDiv(b.step, count*max(1, m.depth*m.parts/aheadDepth)))
	}
}

// tiles computes count tiles of one size, across or down from tile (i, j) of r.
func (m *multiplication[S, T]) tiles(r Region, a, b panels, i, j, count int, across bool) {
	height, width, size := m.left.lines, m.right.lines, m.parts*sizeOf[T]()
	row, col := r.Row+i*height, r.Col+j*width
	t := &m.tile
	t.rows, t.cols = min(height, r.Rows-i*height), min(width, r.Cols-j*width)*m.parts
	t.depth, t.count, t.aDepthStride = m.depth*m.parts, count, a.depthStride
	t.a = cursor{at: unsafe.Add(a.at, i*a.step), stride: a.lineStride}
	t.b = cursor{at: unsafe.Add(b.at, j*b.step), stride: b.depthStride}
	rowStep, colStep := 0, 0
	if across {
		t.b.step, colStep = b.step, width
	} else {
		t.a.step, rowStep = a.step, height
	}
	over := func(at unsafe.Pointer, stride int) cursor {
		return cursor{at, stride * size, (rowStep*stride + colStep) * size}
	}

	c := over(unsafe.Pointer(m.C.at(row, col)), m.C.RowStride)
	sums := c
	if m.staged {
		sums = over(unsafe.Pointer(&m.sums[((row-m.region.Row)*m.region.Cols+col-m.region.Col)*m.parts]), m.region.Cols)
	}
	t.out, t.prior, t.bias, t.accumulate, t.relu = sums, cursor{}, cursor{}, false, false
	if m.k > 0 {
		t.prior = sums
	}
	if m.direct && m.k+m.depth == m.A.Cols {
		t.out, t.accumulate, t.relu = c, m.Accumulate, m.ReLU
		if m.Bias != nil {
			t.bias = over(unsafe.Pointer(&m.Bias[col]), 0)
		}
	}
	m.kernel(t.rows, t.cols)(t)
	t.rest()
}
