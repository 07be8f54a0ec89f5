package kernel

// Packing copies an operand into the order in which micro-kernels read it. Both
// operands are seen as lines that run along k: the rows of A, the columns of B.
// A panel is one tile's lines, interleaved; a block is the panels for one chain's
// range of k, one after another; a packed operand is its blocks, likewise.

// A Side is one of the ways in which an operand is packed.
type Side uint8

// The sides of A·B.
const (
	Left Side = iota
	Right
	Strips // B, as it is packed for a sparse A
)

// A panelShape says how lines are grouped. Element k of a panel's line i is at
// k*width + i. Places that belong to no line hold anything. Only a sparse product reads them, and it clears them first.
type panelShape struct {
	lines int
	width int // lines, rounded up to what the packer stores at once; all of one k, if that is complex

	expanded bool // it holds a complex B, each entry as a 2×2 real matrix
}

// size returns the number of elements in a block.
func (s panelShape) size(lines, depth int) int { return ceilDiv(lines, s.lines) * s.width * depth }

// offset returns where, in a packed operand, the panel starts that holds the first of r's lines.
func (s panelShape) offset(lines int, r Region) int {
	return s.size(lines, r.Col) + s.size(r.Row, r.Cols)
}

func (g *Gemm[S, T]) linesOf(side Side, m Matrix[S]) (Matrix[S], panelShape) {
	switch side {
	case Left:
		return m, g.left
	case Right:
		return m.Transposed(), g.right
	default:
		return m.Transposed(), g.strips
	}
}

// PackedLen returns the number of elements in the packed form of m.
func (g *Gemm[S, T]) PackedLen(side Side, m Matrix[S]) int {
	lines, shape := g.linesOf(side, m)
	return shape.size(lines.Rows, lines.Cols)
}

// Pack writes one of several parts of the packed form of m into dst, which has
// PackedLen elements. Different parts may be written at the same time.
func (g *Gemm[S, T]) Pack(dst []T, side Side, m Matrix[S], part, parts int) {
	lines, shape := g.linesOf(side, m)
	from, count := share(lines.Rows, shape.lines, part, parts)
	for k := 0; k < lines.Cols; k += KC {
		depth := min(KC, lines.Cols-k)
		group := groupLines[T](shape, depth)
		for line := from; line < from+count; line += group {
			r := Region{line, k, min(group, from+count-line), depth}
			block := dst[shape.offset(lines.Rows, r):][:shape.size(r.Rows, depth)]
			if g.pack(block, lines.part(r), shape); side == Strips {
				g.sparse.markNotFinite(block, depth)
			}
		}
	}
}

// share divides n into nearly equal parts that start at multiples of unit.
func share(n, unit, part, parts int) (from, count int) {
	units := ceilDiv(n, unit)
	from = min(n, units*part/parts*unit)
	return from, min(n, units*(part+1)/parts*unit) - from
}

// A packer packs one block.
type packer[S, T any] func(dst []T, lines Matrix[S], shape panelShape)

// packPortable is the packer for any strides.
func packPortable[E any](dst []E, lines Matrix[E], shape panelShape) {
	packRest(dst, lines, shape, 0, 0)
}

// packRest packs the part of a block from the given line and the given k onwards.
func packRest[E any](dst []E, lines Matrix[E], shape panelShape, fromLine, fromK int) {
	if fromK == lines.Cols {
		return
	}
	for line := fromLine; line < lines.Rows; line++ {
		to := (line/shape.lines*lines.Cols+fromK)*shape.width + line%shape.lines
		from := line*lines.RowStride + fromK*lines.ColStride
		for range lines.Cols - fromK {
			dst[to] = lines.Data[from]
			to += shape.width
			from += lines.ColStride
		}
	}
}
