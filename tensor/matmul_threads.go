package tensor

import (
	"unsafe"

	"github.com/lockstep/lockstep/internal/compute/kernel"
)

const (
	// minThreadWork is the multiply-adds, some microseconds' worth, that pay for handing over an item.
	minThreadWork = 1 << 18
	// A product with a shorter side than minWorkSide takes about as long as one with that.
	minWorkSide = 6
	// Above finerWork for each thread, smaller items are worth the packing that they repeat.
	finerWork = 1 << 30
	// A stripe has at least minStripe rows or columns and minStripeWork, and reads at most maxStripeShared shared elements.
	minStripe, minStripeWork, maxStripeShared = 48, 1 << 20, 1 << 22
	// minThreadPack is the elements that pay for handing over an item of packing.
	minThreadPack = 1 << 15
)

// A multiplier spreads products of one dtype, stored as S and computed in T, over
// threads. An item of its task is a run of matrices, or one cell of a grid over a matrix.
type multiplier[S, T Element] struct {
	gemm    *kernel.Gemm[S, T]
	threads []multiplierThread[S, T]

	c, a, b            operand[S, T]
	first              kernel.Product[S, T] // the batch's first
	batch, perItem     int
	gridRows, gridCols int
	striped            bool // the cells are stripes, which all read the whole of one operand
}

type multiplierThread[S, T Element] struct {
	product kernel.Product[S, T]
	scratch kernel.Scratch[T]
	_       [128]byte // keeps the next thread's off these cache lines
}

func newMultiplier[S, T Element](gemm *kernel.Gemm[S, T], threads int) *multiplier[S, T] {
	return &multiplier[S, T]{gemm: gemm, threads: make([]multiplierThread[S, T], threads)}
}

// multiplierOf returns the engine's multiplier for a dtype that can be multiplied.
func (e *Engine) multiplierOf(d DType) productRunner {
	m := &e.multipliers[d]
	if *m != nil {
		return *m
	}
	switch threads := e.multiplierThreads(); d {
	case Float32, Float64:
		return e.layerMultiplierOf(d)
	case Float16:
		*m = newMultiplier(e.path.Float16, threads)
	case BFloat16:
		*m = newMultiplier(e.path.BFloat16, threads)
	case Int32:
		*m = newMultiplier(e.path.Int32(), threads)
	case Complex64:
		*m = newMultiplier(e.path.Complex64, threads)
	default:
		*m = newMultiplier(e.path.Complex128, threads)
	}
	return *m
}

// layerMultiplierOf is multiplierOf for float32 and float64. A program that only runs layers then links no other dtype's products.
func (e *Engine) layerMultiplierOf(d DType) productRunner {
	m := &e.multipliers[d]
	switch {
	case *m != nil:
	case d == Float32:
		*m = newMultiplier(e.path.Float32, e.multiplierThreads())
	default:
		*m = newMultiplier(e.path.Float64, e.multiplierThreads())
	}
	return *m
}

// multiplierThreads counts one for a guest of the pool.
func (e *Engine) multiplierThreads() int { return e.Threads() + 1 }

// A multiplierSource is [Engine.multiplierOf] or [Engine.layerMultiplierOf].
type multiplierSource func(*Engine, DType) productRunner

// A productRunner is a multiplier of any dtype.
type productRunner interface{ run(e *Engine, p *product) }

// run computes a product whose result is not empty.
func (m *multiplier[S, T]) run(e *Engine, p *product) {
	m.c.set(&p.c, false)
	m.a.set(&p.a, p.conjugateA)
	m.b.set(&p.b, p.conjugateB)
	m.first = kernel.Product[S, T]{
		C: m.c.first, A: m.a.first, B: m.b.first, SparseA: p.sparseA, SparseB: p.sparseB,
		Accumulate: p.accumulate, Bias: storage[S](&p.bias), ReLU: p.relu,
	}
	m.gemm.WeighHints(&m.first)
	m.batch = p.c.Len() / (m.c.first.Rows * m.c.first.Cols)
	e.packs.passing.reset()
	m.first.AllRows = e.Threads() == 1 // even with a guest, whose share is then some of the columns
	items := m.plan(e.pool.Available())
	m.first.AllRows = m.gridRows*m.gridCols == 1 || m.gemm.IsSwapped(&m.first) && m.gridRows == 1
	if m.first.SparseA {
		m.packWhole(e, &m.b, kernel.Strips, false)
		m.first.PackedStrips, m.b.packed = m.b.packed, nil
	} else if !m.first.SparseB {
		m.packWhole(e, &m.a, kernel.Left, m.striped && m.gridCols > 1)
		m.packWhole(e, &m.b, kernel.Right, m.striped && m.gridRows > 1)
	}
	e.pool.Run(m, items)
}

// plan divides the work, and returns the number of items.
func (m *multiplier[S, T]) plan(available int) int {
	rows, cols := m.first.C.Rows, m.first.C.Cols
	work := float64(m.batch) * float64(max(rows, minWorkSide)) * float64(max(cols, minWorkSide)) * float64(max(m.first.A.Cols, minWorkSide))
	threads := int(max(1, min(float64(available), work/minThreadWork)))
	m.perItem, m.gridRows, m.gridCols, m.striped = m.batch, 1, 1, false
	if threads == 1 {
		return 1
	}
	m.perItem = max(1, m.batch/(itemsPerThread*threads))
	if m.batch >= itemsPerThread*threads || m.batch%threads == 0 {
		return ceilDiv(m.batch, m.perItem)
	}
	if m.gemm.IsSwapped(&m.first) {
		m.gridCols = threads
		return m.batch * threads
	}
	if m.stripe(threads, work) {
		return m.batch * m.gridRows * m.gridCols
	}
	cells := threads
	if work > finerWork*float64(threads) {
		cells *= itemsPerThread
	}
	// A cell reads its rows of a and its columns of b, so the squarest reads least.
	m.gridCols = cells
	for down := 2; down <= cells; down++ {
		if cells%down == 0 && rows/down+cols/(cells/down) < rows/m.gridRows+cols/m.gridCols {
			m.gridRows, m.gridCols = down, cells/down
		}
	}
	return m.batch * cells
}

// stripe cuts the result one way into several cells for each thread, if it is large enough,
// so that a thread on a slower core does fewer. The operand that they share is packed once.
func (m *multiplier[S, T]) stripe(threads int, work float64) bool {
	rows, cols, depth := m.first.C.Rows, m.first.C.Cols, m.first.A.Cols
	byRows := rows >= cols || rows >= depth && rows >= itemsPerThread*threads*minStripe
	along, across := cols, rows
	if byRows {
		along, across = rows, cols
	}
	each := min(itemsPerThread, along/minStripe/threads, int(work/minStripeWork)/threads)
	if each < 2 || across*depth > maxStripeShared || m.gemm.SkipsZeros(&m.first) {
		return false
	}
	if m.striped = true; byRows {
		m.gridRows = each * threads
	} else {
		m.gridCols = each * threads
	}
	return true
}

// Do computes one item.
func (m *multiplier[S, T]) Do(thread, item int) {
	own := &m.threads[thread]
	cells := m.gridRows * m.gridCols
	cell, from := item%cells, item/cells*m.perItem
	p := &own.product
	for index, end := from, min(from+m.perItem, m.batch); index < end; {
		*p = m.first
		p.C.Data, _ = m.c.matrix(index)
		p.A.Data, p.PackedA = m.a.matrix(index)
		p.B.Data, p.PackedB = m.b.matrix(index)
		if cells > 1 || m.batch == 1 {
			m.gemm.Multiply(p, m.gemm.Split(p, cell/m.gridCols, m.gridRows, cell%m.gridCols, m.gridCols), &own.scratch)
			index++
			continue
		}
		inner := m.c.dims[m.c.rank-3]
		run := kernel.Batch{Count: min(end-index, inner-index%inner)}
		run.C, _ = m.c.steps()
		run.A, run.PackedA = m.a.steps()
		run.B, run.PackedB = m.b.steps()
		m.gemm.MultiplyBatch(p, run, &own.scratch)
		index += run.Count
	}
}

// packWhole packs an operand beforehand if that serves more than one matrix
// product: when it is frozen, or shared within the batch or among stripes.
func (m *multiplier[S, T]) packWhole(e *Engine, o *operand[S, T], side kernel.Side, shared bool) {
	if len(o.data) == 0 || m.gemm.ReadsInPlace(side, &m.first) {
		return
	}
	size := int(unsafe.Sizeof(*new(T)))
	distinct, each := o.distinctLen(o.rank-2), m.gemm.PackedLen(side, o.first)
	if each <= 0 || each > maxPackedBytes/size/distinct {
		return
	}
	form, filled := e.packs.formOf(&o.Tensor, side, o.first.Conjugate, distinct*each*size, shared || distinct < m.batch)
	o.packed, o.packedLen = storage[T](&Tensor{data: form}), each
	if form != nil && !filled {
		o.gemm, o.side, o.parts = m.gemm, side, max(1, min(e.pool.Available(), each/minThreadPack))
		e.pool.Run(o, distinct*o.parts)
	}
}

// An operand is a batch of matrices. As a task, it packs the distinct ones.
type operand[S, T Element] struct {
	Tensor
	first     kernel.Matrix[S]
	packed    []T // the distinct matrices in order, or nil
	packedLen int // of each

	gemm  *kernel.Gemm[S, T]
	side  kernel.Side
	parts int // items for each matrix
}

func (o *operand[S, T]) set(t *Tensor, conjugate bool) {
	row, col := t.rank-2, t.rank-1
	o.Tensor, o.packed = *t, nil
	o.first = kernel.Matrix[S]{
		Data: storage[S](t), Rows: t.dims[row], Cols: t.dims[col], RowStride: t.strides[row], ColStride: t.strides[col],
		Conjugate: conjugate,
	}
}

// matrix returns the elements, and any packed forms, from a row-major index into the batch on.
func (o *operand[S, T]) matrix(index int) (data []S, packed []T) {
	if len(o.data) == 0 {
		return nil, nil
	}
	offset, ordinal, inner := 0, 0, 1
	for axis := o.rank - 3; index > 0; axis-- {
		if i := index % o.dims[axis]; o.strides[axis] != 0 {
			offset += i * o.strides[axis]
			ordinal += i * inner
			inner *= o.dims[axis]
		}
		index /= o.dims[axis]
	}
	if o.packed != nil {
		packed = o.packed[ordinal*o.packedLen:]
	}
	return o.first.Data[offset:], packed
}

// steps returns how far the elements, and any packed form, move along the last batch axis.
func (o *operand[S, T]) steps() (data, packed int) {
	if len(o.data) > 0 {
		data = o.strides[o.rank-3]
	}
	if data != 0 && o.packed != nil {
		packed = o.packedLen
	}
	return data, packed
}

// Do packs one part of one distinct matrix.
func (o *operand[S, T]) Do(_, item int) {
	ordinal, matrix := item/o.parts, o.first
	for axis, rest := o.rank-3, ordinal; rest > 0; axis-- {
		if o.strides[axis] != 0 {
			matrix.Data = matrix.Data[rest%o.dims[axis]*o.strides[axis]:]
			rest /= o.dims[axis]
		}
	}
	o.gemm.Pack(o.packed[ordinal*o.packedLen:][:o.packedLen], o.side, matrix, item%o.parts, o.parts)
}
