package kernel

import "unsafe"

// A Matrix is a strided view of Data. Strides count elements and are not negative.
type Matrix[E any] struct {
	Data                 []E
	Rows, Cols           int
	RowStride, ColStride int
	Conjugate            bool // a complex operand is read as its conjugate
}

// Transposed returns the view with rows and columns exchanged.
func (m Matrix[E]) Transposed() Matrix[E] {
	return Matrix[E]{m.Data, m.Cols, m.Rows, m.ColStride, m.RowStride, m.Conjugate}
}

// A Region is a rectangle within a matrix.
type Region struct{ Row, Col, Rows, Cols int }

// part returns the view of a region that is not empty.
func (m *Matrix[E]) part(r Region) Matrix[E] {
	return Matrix[E]{m.Data[r.Row*m.RowStride+r.Col*m.ColStride:], r.Rows, r.Cols, m.RowStride, m.ColStride, m.Conjugate}
}

// Dense returns the row-major view of data.
func Dense[E any](data []E, rows, cols int) Matrix[E] {
	return Strided(data, rows, cols, cols)
}

// Strided returns the matrix whose rows begin every stride entries of data.
func Strided[E any](data []E, rows, cols, stride int) Matrix[E] {
	return Matrix[E]{Data: data, Rows: rows, Cols: cols, RowStride: stride, ColStride: 1}
}

// OddLines lengthens a stride of float32 entries to an odd number of cache lines, so that its multiples spread over the sets of the cache.
func OddLines(entries int) int {
	const line = cacheLine / 4
	return (ceilDiv(entries, line) | 1) * line
}

// row returns a row of a matrix whose rows are dense.
func (m *Matrix[E]) row(i int) []E { return m.Data[i*m.RowStride:][:m.Cols] }

func (m *Matrix[E]) at(row, col int) *E { return &m.Data[row*m.RowStride+col*m.ColStride] }

// span returns the number of elements from the first entry to the last.
func (m *Matrix[E]) span() int {
	if m.Rows == 0 || m.Cols == 0 {
		return 0
	}
	return (m.Rows-1)*m.RowStride + (m.Cols-1)*m.ColStride + 1
}

func (m *Matrix[E]) valid() bool {
	return m.RowStride >= 0 && m.ColStride >= 0 && m.span() <= len(m.Data)
}

// denseRows reports whether a vector can be loaded along a row.
func (m *Matrix[E]) denseRows() bool { return m.ColStride == 1 || m.Cols == 1 }

func sizeOf[E any]() int {
	var e E
	return int(unsafe.Sizeof(e))
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
