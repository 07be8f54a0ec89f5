package kernel

import "unsafe"

// smallBatchBytes of small products are computed together, so that they are in L1 for all their tiles.
const smallBatchBytes = 24 << 10

// A Batch is products of one shape whose matrices are evenly spaced.
type Batch struct {
	Count                     int
	C, A, B, PackedA, PackedB int // elements from one product's to the next one's
}

// skip moves p on by some products.
func (p *Product[S, T]) skip(b *Batch, products int) {
	p.C.Data, p.A.Data, p.B.Data = p.C.Data[products*b.C:], p.A.Data[products*b.A:], p.B.Data[products*b.B:]
	p.PackedA, p.PackedB = p.PackedA[products*b.PackedA:], p.PackedB[products*b.PackedB:]
}

// MultiplyBatch computes all of p and of the products that follow it, and leaves p
// moved on to any of them. Its slices reach to the end of the last.
func (g *Gemm[S, T]) MultiplyBatch(p *Product[S, T], b Batch, s *Scratch[T]) {
	rows, cols, depth := p.C.Rows, p.C.Cols, p.A.Cols
	all, together := Region{Rows: rows, Cols: cols}, 1
	if 0 < depth && depth <= KC && rows*cols > 0 && !g.widens() && p.C.denseRows() && !g.isThin(p) {
		together = max(1, smallBatchBytes/((rows*cols+(rows+cols)*depth)*sizeOf[S]()))
	}
	for left := b.Count; left > 0; left -= together {
		if count := min(left, together); count == 1 {
			g.Multiply(p, all, s)
		} else {
			g.multiplySmall(p, &b, count, s)
		}
		if left > together {
			p.skip(&b, together)
		}
	}
}

// multiplySmall runs each tile across count products of one chain.
func (g *Gemm[S, T]) multiplySmall(p *Product[S, T], b *Batch, count int, s *Scratch[T]) {
	last := *p
	last.skip(b, count-1)
	g.check(&last, Region{})
	m := multiplication[S, T]{Gemm: g, Product: p, Scratch: s, depth: p.A.Cols}
	left, leftStep := m.batchPanels(Left, b.A, p.PackedA, b.PackedA, count, &s.a)
	right, rightStep := m.batchPanels(Right, b.B, p.PackedB, b.PackedB, count, &s.b)
	t, size := &s.tile, sizeOf[S]()
	t.rest()
	t.depth, t.aDepthStride, t.accumulate, t.relu = m.depth*g.parts, left.depthStride, p.Accumulate, p.ReLU
	for i, row := 0, 0; row < p.C.Rows; i, row = i+1, row+g.left.lines {
		for j, col := 0, 0; col < p.C.Cols; j, col = j+1, col+g.right.lines {
			t.rows, t.cols, t.count = min(g.left.lines, p.C.Rows-row), min(g.right.lines, p.C.Cols-col)*g.parts, count
			t.a = cursor{unsafe.Add(left.at, i*left.step), left.lineStride, leftStep}
			t.b = cursor{unsafe.Add(right.at, j*right.step), right.depthStride, rightStep}
			t.out = cursor{unsafe.Pointer(p.C.at(row, col)), p.C.RowStride * size, b.C * size}
			t.prior, t.bias = cursor{}, cursor{}
			if p.Bias != nil {
				t.bias.at = unsafe.Pointer(&p.Bias[col])
			}
			g.kernel(t.rows, t.cols)(t)
		}
	}
}

// batchPanels returns the panels of one side of the first product, and the bytes to the next one's.
func (m *multiplication[S, T]) batchPanels(side Side, step int, packed []T, packedStep, count int, buffer *[]T) (panels, int) {
	operand := m.A
	if side == Right {
		operand = m.B
	}
	lines, shape := m.linesOf(side, operand)
	if packed == nil {
		if m.ReadsInPlace(side, m.Product) {
			return m.panelsInPlace(&lines.Data[0], lines.RowStride, lines.ColStride, shape), step * sizeOf[S]()
		}
		packedStep = shape.size(lines.Rows, lines.Cols)
		packed = Grow(buffer, count*packedStep)
		for i := range count {
			lines.Data = operand.Data[i*step:]
			m.pack(packed[i*packedStep:], lines, shape)
		}
	}
	return m.packedPanels(packed, shape), packedStep * sizeOf[T]()
}
