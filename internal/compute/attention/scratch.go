package attention

import (
	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/compute/vector"
)

// A Matrix has dense rows, which may be any distance apart.
type Matrix = kernel.Matrix[float32]

// Strided returns the matrix whose rows begin every stride entries of data.
func Strided(data []float32, rows, cols, stride int) Matrix {
	return Matrix{Data: data, Rows: rows, Cols: cols, RowStride: stride, ColStride: 1}
}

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
	return Strided((*b)[:rows*stride], rows, cols, stride)
}

func (b *buffer) like(m Matrix) Matrix { return b.matrix(m.Rows, m.Cols, m.Cols) }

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
	s.product = kernel.Product[float32, float32]{C: c, A: a, B: b, Accumulate: add}
	path.Float32.Multiply(&s.product, kernel.Region{Rows: c.Rows, Cols: c.Cols}, &s.gemm)
}
