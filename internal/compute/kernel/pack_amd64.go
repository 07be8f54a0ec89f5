package kernel

// A mover packs squares, a vector wide, from S to T.
type mover[S, T any] struct {
	copy, copyPairs, transpose func(dst *T, dstStride, dstStep int, src *S, srcStride, srcStep, count int)
	rest                       func(dst []T, lines Matrix[S], shape panelShape, fromLine, fromK int)
}

var (
	moverFloat16  = &mover[uint16, float32]{copySquaresFloat16, copyPairsFloat16, transposeSquaresFloat16, float16Format.packRest}
	moverBFloat16 = &mover[uint16, float32]{copySquaresBFloat16, copyPairsBFloat16, transposeSquaresBFloat16, bfloat16Format.packRest}
	moverFloat32  = &mover[float32, float32]{copySquaresFloat32, copyPairsFloat32, transposeSquaresFloat32, packRest[float32]}
	moverFloat64  = &mover[float64, float64]{copySquaresFloat64, copyPairsFloat64, transposeSquaresFloat64, packRest[float64]}
	moverInt32    = &mover[int32, int32]{copySquaresInt32, copyPairsInt32, transposeSquaresInt32, packRest[int32]}
)

// squareBytes is the side of a packed square. A panel's width is a multiple of it.
const squareBytes = 32

// pack packs a block with vectors if it is dense in either direction. Where a
// panel is wider than its lines, the next panel's first lines fill it up.
func (m *mover[S, T]) pack(dst []T, lines Matrix[S], shape panelShape) {
	square := squareBytes / sizeOf[T]()
	if lines.Rows < square || lines.Cols < square || lines.RowStride != 1 && lines.ColStride != 1 {
		m.rest(dst, lines, shape, 0, 0)
		return
	}
	dst = dst[:shape.size(lines.Rows, lines.Cols)]
	whole, panelLen := max(0, lines.Rows-shape.width+shape.lines)/shape.lines, shape.width*lines.Cols
	depth := lines.Cols / square * square
	// A square that would reach past the last line is moved back. It then spills into places that belong
	// to no line, and into the end of the panel before, which is why the last panels come first.
	for panel := ceilDiv(lines.Rows, shape.lines) - 1; panel >= whole; panel-- {
		first := panel * shape.lines
		for line := first; line < min(first+shape.lines, lines.Rows); line += square {
			from := min(line, lines.Rows-square)
			m.squares(dst[panel*panelLen+from-first:], &lines, from, shape.width)
		}
	}
	if lines.ColStride == 1 {
		for panel := range whole {
			for i := 0; i < shape.width; i += square {
				m.squares(dst[panel*panelLen+i:], &lines, panel*shape.lines+i, shape.width)
			}
		}
	} else if whole > 0 {
		// Whole cache lines are written at once where they can be, as all panels may fall in one set of L1.
		move, width := m.copy, square
		if shape.width%(2*square) == 0 {
			move, width = m.copyPairs, 2*square
		}
		for k := 0; k < depth; k += square {
			for i := 0; i < shape.width; i += width {
				move(&dst[k*shape.width+i], shape.width, panelLen, lines.at(i, k), lines.ColStride, shape.lines, whole)
			}
		}
	}
	m.rest(dst, lines, shape, 0, depth)
}

// squares packs the whole squares along k that begin at a line.
func (m *mover[S, T]) squares(dst []T, lines *Matrix[S], line, width int) {
	square := squareBytes / sizeOf[T]()
	if lines.ColStride == 1 {
		m.transpose(&dst[0], width, square*width, lines.at(line, 0), lines.RowStride, square, lines.Cols/square)
	} else {
		m.copy(&dst[0], width, square*width, lines.at(line, 0), lines.ColStride, square*lines.ColStride, lines.Cols/square)
	}
}
