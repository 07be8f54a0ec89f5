package kernel

import "unsafe"

// A thin product has so few rows or columns that each entry of its large operand is
// used a few times only. That operand is read once, in place and in memory order.
// Few columns become few rows by way of Cᵀ = Bᵀ·Aᵀ, which has the same bits.

const (
	wideRows, wideVectors = 2, 8 // wide tiles have up to these rows, and these sums
	transposedRows        = 4
	streamedRows          = 12
	// minThinEntries of the large operand repay the setting up.
	minThinEntries = 2048
	// minStagedDepth repays storing the entries one by one.
	minStagedDepth = 64
	// streamedDepth rows of B are read side by side: few enough for the CPU's prefetcher.
	streamedDepth = 8
	// l1Way is the bytes after which addresses share a set of L1, which has l1Ways lines.
	l1Way, l1Ways = 4 << 10, 8
	// minAheadBytes hide the time to memory.
	minAheadBytes = 4 << 10
	// stripBytes of unfinished entries are kept at a time.
	stripBytes = 16 << 10
)

// thinKernels are the micro-kernels of thin products.
type thinKernels[T number] struct {
	lanes int
	rows  int                              // the most of tile
	tile  func(rows, cols int) microKernel // up to two vectors wide
	wide  [wideRows]microKernel            // by rows, wideVectors/rows vectors wide

	// transposed, by rows and then vectors, read a b that is dense along k. Its
	// stride is from column to column. They ignore the tile's start.
	transposed [transposedRows][2]microKernel

	// stream takes the chains of one row, so many cache lines of them, through streamedDepth of k. Strides are in bytes.
	stream func(chains, a, b *T, aStride, bStride, lines int)

	// dots computes whole chains of one entry, for dense a and b: lanes of them from
	// the first on, and lanes from second on, which is at most lanes.
	dots func(chains, a, b *T, second int)
	// blocks computes the chains of lanes successive blocks from first on, and of as many from second on.
	// The factors are laid out as [KC][lanes]. It is nil where a set of L1 holds two vectors of rows.
	blocks func(firstChains, secondChains, first, second, factors *T)
}

type thinMultiplier[S, T any] interface {
	method(p *Product[S, T]) (method thinMethod, swapped bool)
	multiply(p *Product[S, T], r Region, s *Scratch[T])
}

type thinMethod uint8

const (
	notThin      thinMethod = iota
	alongRows               // of B, with the chains in memory
	alongColumns            // of B, transposed in registers
	alongChains             // of one entry at a time, several side by side
)

func withThin[T number](g *Gemm[T, T], kernels *thinKernels[T]) *Gemm[T, T] {
	g.thin, g.swapped = kernels, multiplySwapped[T]
	return g
}

func (g *Gemm[S, T]) isThin(p *Product[S, T]) bool {
	if g.thin == nil || min(p.C.Rows, p.C.Cols) > streamedRows || max(p.C.Rows, p.C.Cols)*p.A.Cols < minThinEntries {
		return false
	}
	method, _ := g.thin.method(p)
	return method != notThin
}

func (h *thinKernels[T]) method(p *Product[T, T]) (method thinMethod, swapped bool) {
	rows, cols, depth := p.C.Rows, p.C.Cols, p.A.Cols
	if max(rows, cols) < h.lanes && rows*cols <= 2*h.lanes && depth >= h.lanes*KC && p.A.ColStride == 1 && p.B.RowStride == 1 {
		return alongChains, false
	}
	if rows <= cols {
		return h.methodFor(rows, cols, depth, p.B.ColStride, p.B.RowStride), false
	}
	if depth < minStagedDepth && (p.C.RowStride != 1 || p.Bias != nil) {
		return notThin, false
	}
	return h.methodFor(cols, rows, depth, p.A.RowStride, p.A.ColStride), true
}

// methodFor chooses by the lines of the small operand, and the lines and strides of the large one.
func (h *thinKernels[T]) methodFor(few, many, depth, lineStride, depthStride int) thinMethod {
	switch {
	case lineStride == 1 && many >= 2*h.lanes && (few <= wideRows || depth*depthStride*sizeOf[T]() > l1Span):
		return alongRows
	case depthStride == 1 && many >= h.lanes && few <= transposedRows:
		return alongColumns
	}
	return notThin
}

// A thinProduct is one call of multiply, seen so that it has few rows.
type thinProduct[T number] struct {
	*thinKernels[T]
	*Product[T, T]
	*Scratch[T]
	left, right, result Matrix[T]
	swapped             bool

	strip  Region // being computed
	direct bool   // micro-kernels store its finished entries in C
}

func (h *thinKernels[T]) multiply(p *Product[T, T], r Region, s *Scratch[T]) {
	method, swapped := h.method(p)
	if method == alongChains {
		h.multiplyAlongChains(p, r, s)
		return
	}
	q := thinProduct[T]{thinKernels: h, Product: p, Scratch: s, left: p.A, right: p.B, result: p.C, swapped: swapped}
	if swapped {
		q.left, q.right, q.result, r = p.B.Transposed(), p.A.Transposed(), p.C.Transposed(), r.seenFrom(Right)
	}
	direct := q.result.ColStride == 1 && (!swapped || p.Bias == nil)
	width := stripBytes / sizeOf[T]() / min(r.Rows, h.rows) &^ (wideVectors*h.lanes - 1)
	for col, end := r.Col, r.Col+r.Cols; col < end; {
		wanted := Region{r.Row, col, r.Rows, min(width, end-col)}
		q.strip, q.direct = wanted, direct
		switch {
		case method == alongRows:
			q.alongRows()
		case q.suitsBlocks():
			q.direct = false
			q.alongBlocks()
		case wanted.Cols >= h.lanes:
			wanted.Cols -= wanted.Cols % h.lanes
			q.strip = wanted
			q.alongColumns()
		default: // a whole vector is computed, and a part of it kept
			q.strip.Col, q.strip.Cols, q.direct = min(col, q.right.Cols-h.lanes), h.lanes, false
			q.alongColumns()
		}
		q.store(wanted)
		col += wanted.Cols
	}
	s.tile.start = cursor{}
	s.tile.rest()
}

// store finishes the wanted part of the strip, unless the micro-kernels have.
func (q *thinProduct[T]) store(wanted Region) {
	if q.direct {
		return
	}
	entries := Matrix[T]{Data: q.sums[wanted.Col-q.strip.Col:], Rows: wanted.Rows, Cols: wanted.Cols, RowStride: q.strip.Cols, ColStride: 1}
	if q.swapped {
		wanted, entries = wanted.seenFrom(Right), entries.Transposed()
	}
	finishReal(q.Product, wanted, entries)
}

func (q *thinProduct[T]) alongRows() {
	r, t, size := q.strip, &q.Scratch.tile, sizeOf[T]()
	Grow(&q.sums, r.Rows*r.Cols)
	chains, slice := Grow(&q.b, r.Rows*r.Cols), KC
	if stride := q.right.RowStride * size; stride > 4*cacheLine && stride*q.right.Rows > l2Span/2 {
		slice = streamedDepth
		if r.Rows > wideRows {
			slice *= 2
		}
	}
	height := ceilDiv(r.Rows, ceilDiv(r.Rows, q.rows))
	for k := 0; k < q.left.Cols; k += slice {
		depth := min(slice, q.left.Cols-k)
		endsChain, streamed := (k+depth)%KC == 0 || k+depth == q.left.Cols, 0
		if lines := r.Cols * size / cacheLine; r.Rows == 1 && !endsChain && lines > 0 {
			if streamed = lines * cacheLine / size; k%KC == 0 {
				clear(chains)
			}
			q.stream(&chains[0], q.left.at(r.Row, k), q.right.at(k, r.Col), q.left.ColStride*size, q.right.RowStride*size, lines)
		}
		for i := 0; i < r.Rows; i += height {
			rows := min(height, r.Rows-i)
			for j := streamed; j < r.Cols; {
				kernel, cols := q.widest(rows, r.Cols-j)
				count := (r.Cols - j) / cols
				q.aim(Region{i, j, rows, cols}, k, depth, count)
				t.b.stride = q.right.RowStride * size
				unfinished := cursor{unsafe.Pointer(&chains[i*r.Cols+j]), r.Cols * size, cols * size}
				if k%KC > 0 {
					t.start = unfinished
				}
				// Storing turns a chain of -0 into +0, as the sum of the chains would anyway.
				if !endsChain {
					t.out, t.prior = unfinished, cursor{}
				}
				kernel(t)
				j += count * cols
			}
		}
	}
}

// widest returns the kernel for as many of the columns as one can take.
func (h *thinKernels[T]) widest(rows, cols int) (kernel microKernel, taken int) {
	if wide := wideVectors / rows * h.lanes; rows <= wideRows && cols >= wide {
		return h.wide[rows-1], wide
	}
	taken = min(cols, 2*h.lanes)
	return h.tile(rows, taken), taken
}

// alongColumns computes a strip of whole vectors.
func (q *thinProduct[T]) alongColumns() {
	r, t := q.strip, &q.Scratch.tile
	Grow(&q.sums, r.Rows*r.Cols)
	stride, most := q.right.ColStride*sizeOf[T](), 2
	if stride%(l1Way/2) == 0 && q.lanes > l1Ways/2 {
		most = 1 // or the columns would push each other out of one set of L1
	}
	for j := 0; j < r.Cols; {
		vectors, count := min(most, (r.Cols-j)/q.lanes), 1
		cols := vectors * q.lanes
		// Columns that lie end to end are fetched in memory order, which is not the order of their use.
		if t.rest(); q.right.ColStride == q.left.Cols && cols*stride <= l2Span/2 {
			t.ahead, t.aheadStride = uintptr(unsafe.Pointer(q.right.at(0, r.Col+j)))+uintptr(max(cols*stride, minAheadBytes)), cacheLine
		}
		if q.left.Cols <= KC {
			count = (r.Cols - j) / cols
		}
		for k := 0; k < q.left.Cols; k += KC {
			q.aim(Region{0, j, r.Rows, cols}, k, min(KC, q.left.Cols-k), count)
			t.b.stride = stride
			q.transposed[r.Rows-1][vectors-1](t)
		}
		j += count * cols
	}
}

// aim sets up count tiles across the strip that end a chain, but for the stride of b.
func (q *thinProduct[T]) aim(first Region, k, depth, count int) {
	t, size := &q.Scratch.tile, sizeOf[T]()
	row, col, step := q.strip.Row+first.Row, q.strip.Col+first.Col, first.Cols*size
	t.rows, t.cols, t.depth, t.count = first.Rows, first.Cols, depth, count
	t.a, t.aDepthStride = cursor{unsafe.Pointer(q.left.at(row, k)), q.left.RowStride * size, 0}, q.left.ColStride*size
	t.b = cursor{at: unsafe.Pointer(q.right.at(k, col)), step: step * q.right.ColStride}
	t.out = cursor{unsafe.Pointer(&q.sums[first.Row*q.strip.Cols+first.Col]), q.strip.Cols * size, step}
	t.start, t.prior, t.bias, t.accumulate, t.relu = cursor{}, cursor{}, cursor{}, false, false
	if k >= KC {
		t.prior = t.out
	}
	if q.direct && k+depth == q.left.Cols {
		t.out = cursor{unsafe.Pointer(q.result.at(row, col)), q.result.RowStride * size, step}
		t.accumulate, t.relu = q.Accumulate, q.ReLU
		if q.Bias != nil {
			t.bias = cursor{unsafe.Pointer(&q.Bias[col]), 0, step}
		}
	}
}

func (h *thinKernels[T]) multiplyAlongChains(p *Product[T, T], r Region, s *Scratch[T]) {
	entries, chains := Dense(Grow(&s.sums, r.Rows*r.Cols), r.Rows, r.Cols), Grow(&s.b, 2*h.lanes)
	clear(entries.Data)
	whole, size := p.A.Cols/KC, sizeOf[T]()
	for next := 0; next < whole; next += len(chains) {
		first := min(next, whole-h.lanes) // the last few are computed along with some that are done
		count := min(len(chains), whole-first)
		for i := range r.Rows {
			for j := range r.Cols {
				h.dots(&chains[0], p.A.at(r.Row+i, first*KC), p.B.at(first*KC, r.Col+j), count-h.lanes)
				entry := *entries.at(i, j)
				for _, chain := range chains[next-first : count] {
					entry += chain
				}
				*entries.at(i, j) = entry
			}
		}
	}
	for j, k := 0, whole*KC; j < r.Cols && k < p.A.Cols; j++ {
		t := &s.tile
		t.rows, t.cols, t.depth, t.count, t.aDepthStride = 1, 1, p.A.Cols-k, r.Rows, size
		t.a = cursor{at: unsafe.Pointer(p.A.at(r.Row, k)), step: p.A.RowStride * size}
		t.b = cursor{at: unsafe.Pointer(p.B.at(k, r.Col+j)), stride: size}
		t.out = cursor{at: unsafe.Pointer(entries.at(0, j)), step: r.Cols * size}
		t.prior, t.bias, t.accumulate, t.relu = t.out, cursor{}, false, false
		h.tile(1, 1)(t)
	}
	finishReal(p, r, entries)
}
