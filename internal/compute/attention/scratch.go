package attention

import (
	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/compute/vector"
)

// A Matrix has dense rows, which may be any distance apart.
type Matrix = kernel.Matrix[float32]

func rowsOf(m Matrix, from, to int) Matrix {
	m.Data, m.Rows = m.Data[from*m.RowStride:], to-from
	return m
}

func copyRows(dst, src Matrix) {
	vector.CopyRows(dst.Data, src.Data, src.Rows, src.Cols, dst.RowStride, src.RowStride)
}

// Scratch is one thread's working memory, which grows with the length and never with its square. The zero value is ready.
type Scratch struct {
	keys, values, keyGrads, valueGrads  buffer // of all positions
	queries, outs, outGrads, queryGrads buffer // of a block
	packedQueries, packedOutGrads       buffer
	scores, scoreGrads                  buffer

	// These have a number for each query of a block.
	largest, sums, means [blockQueries]float32

	product kernel.Product[float32, float32] // here, as it would otherwise be allocated
	gemm    kernel.Scratch[float32]
}

type buffer []float32

// matrix returns memory of any content.
func (b *buffer) matrix(rows, cols, stride int) Matrix {
	if n := rows * stride; n > len(*b) {
		*b = kernel.Allocate[float32](max(n, len(*b)*3/2)) // Generation asks for a little more each time.
	}
	return kernel.Strided((*b)[:rows*stride], rows, cols, stride)
}

func (b *buffer) like(m Matrix) Matrix { return b.matrix(m.Rows, m.Cols, kernel.OddLines(m.Cols)) }

// A transposed is a block of rows as the right operand of several products.
type transposed struct {
	Matrix
	packed []float32
}

func (b *buffer) transpose(m Matrix) transposed {
	m = m.Transposed()
	n := path.Float32.PackedLen(kernel.Right, m)
	packed := b.matrix(1, n, n).Data
	path.Float32.Pack(packed, kernel.Right, m, 0, 1)
	return transposed{m, packed}
}

func (b *buffer) copyOf(m Matrix) Matrix {
	dense := b.like(m)
	copyRows(dense, m)
	return dense
}

func (b *buffer) turned(m Matrix, r *Rotary, first int) Matrix {
	dense := b.like(m)
	r.Turn(dense, m, first)
	return dense
}

// An engine has refused a bad choice of path by the time that any head is computed.
var path, _ = kernel.Active()

// multiply sets c to a·b, or adds that to it.
func (s *Scratch) multiply(c, a, b Matrix, add bool) {
	s.multiplyPacked(c, a, transposed{Matrix: b}, add)
}

func (s *Scratch) multiplyPacked(c, a Matrix, b transposed, add bool) {
	p := &s.product
	p.C, p.A, p.B, p.PackedB, p.Accumulate, p.InCache = c, a, b.Matrix, b.packed, add, true
	path.Float32.Multiply(p, kernel.Region{Rows: c.Rows, Cols: c.Cols}, &s.gemm)
}
