package kernel

import "unsafe"

// A layer's forward pass multiplies a few rows by large weights that are dense along k.
// Packing the weights would transpose them all through memory. Cᵀ = Bᵀ·Aᵀ has the same
// bits, reads them in place, and transposes only the rows and the result, within L2.

// swappedPanels of the result's columns are transposed back at a time, from L1.
const swappedPanels = 3

// IsSwapped reports whether p is computed in that way.
func (g *Gemm[S, T]) IsSwapped(p *Product[S, T]) bool {
	rows, cols, depth, size := p.C.Rows, p.C.Cols, p.A.Cols, sizeOf[S]()
	return g.swapped != nil && p.AllRows && p.B.RowStride == 1 && p.B.ColStride == depth && p.A.ColStride == 1 && p.C.denseRows() &&
		rows%g.right.lines == 0 && 4*rows <= cols && depth >= KC && rows*depth*size <= l2Span && cols*depth*size > 2*l2Span
}

func multiplySwapped[T number](g *Gemm[T, T], p *Product[T, T], r Region, s *Scratch[T]) {
	rows, depth := p.C.Rows, p.A.Cols
	width, height, flipped := swappedPanels*g.right.lines, g.left.lines, &s.flipped
	// The tiles store in the sums alone, so C only has to have an address.
	*flipped = Product[T, T]{A: p.B.Transposed(), B: p.A.Transposed(), C: Matrix[T]{Data: Grow(&s.sums, width*rows)}}
	g.Pack(Grow(&s.b, g.PackedLen(Right, flipped.B)), Right, flipped.B, 0, 1)
	m := multiplication[T, T]{Gemm: g, Product: flipped, Scratch: s, staged: true}
	for col := r.Col; col < r.Col+r.Cols; col += width {
		m.region = Region{Row: col, Rows: min(width, r.Col+r.Cols-col), Cols: rows}
		for line := col; line < col+m.region.Rows; line += height {
			lines := Region{Row: line, Rows: min(height, col+m.region.Rows-line), Cols: rows}
			// The next lines are fetched while these are used.
			ahead := uintptr(unsafe.Pointer(flipped.A.at(line, 0))) + uintptr(height*depth*sizeOf[T]())
			stride := ceilDiv(height*sizeOf[T]()*aheadDepth, rows/g.right.lines)
			for m.k = 0; m.k < depth; m.k += KC {
				m.depth = min(KC, depth-m.k)
				a := m.panelsInPlace(flipped.A.at(line, m.k), depth, 1, g.left)
				b := m.packedPanels(s.b[g.right.size(rows, m.k):], g.right)
				s.tile.ahead, s.tile.aheadStride = ahead+uintptr(height*m.k*sizeOf[T]()), stride
				m.tiles(lines, a, b, 0, 0, rows/g.right.lines, true)
			}
		}
		storeSwapped(g, p, col, Dense(s.sums, m.region.Rows, rows), s)
	}
	*flipped = Product[T, T]{}
}

// storeSwapped finishes columns of C from their transposed sums, by tiles of no depth.
func storeSwapped[T number](g *Gemm[T, T], p *Product[T, T], col int, sums Matrix[T], s *Scratch[T]) {
	t, size, width := &s.tile, sizeOf[T](), g.right.lines
	block := Grow(&s.a, g.right.size(sums.Rows, sums.Cols))
	g.pack(block, sums, g.right)
	t.depth, t.accumulate, t.relu = 0, p.Accumulate, p.ReLU
	for j := 0; j < sums.Rows; j += width {
		for row := 0; row < p.C.Rows; {
			t.rows, t.cols = min(g.left.lines, p.C.Rows-row), min(width, sums.Rows-j)
			count := (p.C.Rows - row) / t.rows
			t.count, t.a, t.b, t.bias = count, cursor{}, cursor{}, cursor{}
			t.prior = cursor{unsafe.Pointer(&block[j*sums.Cols+row*width]), width * size, t.rows * width * size}
			t.out = cursor{unsafe.Pointer(p.C.at(row, col+j)), p.C.RowStride * size, t.rows * p.C.RowStride * size}
			if p.Bias != nil {
				t.bias.at = unsafe.Pointer(&p.Bias[col+j])
			}
			g.kernel(t.rows, t.cols)(t)
			row += count * t.rows
		}
	}
}
