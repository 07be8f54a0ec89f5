package tensor

import (
	"errors"
	"fmt"
)

// A MatMulOption changes how a product reads its operands or writes its result.
type MatMulOption uint32

const (
	// TransposeA swaps the last two axes of the left operand.
	TransposeA MatMulOption = 1 << iota
	// TransposeB swaps the last two axes of the right operand.
	TransposeB
	// Accumulate adds each finished entry to dst, before a 16-bit float is rounded.
	// It is only for MatMulInto.
	Accumulate
	// AdjointA transposes and conjugates the left operand. It excludes TransposeA.
	AdjointA
	// AdjointB transposes and conjugates the right operand. It excludes TransposeB.
	AdjointB
	// SparseA hints that the left operand has many zeros, which are then skipped. It changes no
	// bit, but for the sign and payload of a NaN. It is ignored on arm64, and unless both operands
	// are float32 or bfloat16 of rank 2. A sample of the entries decides whether skipping pays:
	// a large product needs a quarter to a third to be zeros, and a small or thin one needs more.
	SparseA
	// SparseB is SparseA for the right operand.
	SparseB

	knownMatMulOptions = TransposeA | TransposeB | Accumulate | AdjointA | AdjointB | SparseA | SparseB
)

// MatMul returns the matrix product of a [..., m, k] and b [..., k, n]. Their
// leading axes broadcast, without being copied. Both have one dtype: float16,
// bfloat16, float32, float64, int32, complex64 or complex128. The error for another
// wraps [errors.ErrUnsupported].
//
// An entry is +0 plus, in ascending order, blocks of 256 along k; a block is one
// chain of fused multiply-adds from zero. So its bits are the same on every CPU, but
// for the sign and payload of a NaN. 16-bit floats are computed in float32 and
// rounded once, at the end. int32 wraps. A complex term a·b joins its chain thus:
//
//	re = fma(real(a), real(b), re)
//	re = fma(imag(a), -imag(b), re)
//	im = fma(real(a), imag(b), im)
//	im = fma(imag(a), real(b), im)
//
// MatMul runs on one thread and allocates. An [Engine] has more, and reuses memory.
func MatMul(a, b Tensor, opts ...MatMulOption) (Tensor, error) {
	e, err := NewEngine(1)
	if err != nil {
		return Tensor{}, err
	}
	return e.matMul(&product{op: "MatMul", a: a, b: b}, opts, false, (*Engine).multiplierOf)
}

// MatMulInto is [MatMul] into dst, which has the product's shape and any strides.
// The memory that dst spans must not overlap an operand's.
func MatMulInto(dst, a, b Tensor, opts ...MatMulOption) error {
	e, err := NewEngine(1)
	if err != nil {
		return err
	}
	return e.MatMulInto(dst, a, b, opts...)
}

// MatMul is [MatMul] on the engine's threads. The result is valid until Reset.
func (e *Engine) MatMul(a, b Tensor, opts ...MatMulOption) (Tensor, error) {
	return e.matMul(&product{op: "MatMul", a: a, b: b}, opts, true, (*Engine).multiplierOf)
}

// MatMulInto is [MatMulInto] on the engine's threads. dst must not be frozen.
func (e *Engine) MatMulInto(dst, a, b Tensor, opts ...MatMulOption) error {
	p := product{op: "MatMulInto", a: a, b: b}
	if err := p.resolve(opts); err != nil {
		return err
	}
	if err := dst.checkWritable(p.op); err != nil {
		return err
	}
	switch {
	case dst.dtype != p.c.dtype || !dst.SameDims(p.c):
		return fmt.Errorf("tensor: %s: the product of %s and %s is %s, but dst is %s",
			p.op, a.shapeText(), b.shapeText(), p.c.typeText(), dst.typeText())
	case dst.sharesMemory(&a) || dst.sharesMemory(&b):
		return fmt.Errorf("tensor: %s: dst overlaps an operand in the product of %s and %s", p.op, a.shapeText(), b.shapeText())
	case e.packs.touchesFrozen(&dst):
		return fmt.Errorf("tensor: %s: dst of shape %s is frozen", p.op, dst.shapeText())
	}
	p.c = dst
	e.multiply(&p, (*Engine).multiplierOf)
	return nil
}

// Linear returns x·wᵀ for x [..., m, in] and w [out, in], plus bias [out] unless
// that is the zero Tensor, and then ReLU if asked. It has the bits of doing them
// one by one, in one pass, and takes a matrix x as [SparseA]. It is for float32 and float64. The result is valid until Reset.
func (e *Engine) Linear(x, w, bias Tensor, relu bool) (Tensor, error) {
	if w.Valid() && w.dtype != Float32 && w.dtype != Float64 {
		return Tensor{}, fmt.Errorf("tensor: Linear: weight %s is neither float32 nor float64: %w", w.typeText(), errors.ErrUnsupported)
	}
	if w.rank >= 2 && bias.Valid() && (bias.dtype != w.dtype || bias.rank != 1 || bias.dims[0] != w.Dim(-2)) {
		return Tensor{}, fmt.Errorf("tensor: Linear: bias %s does not fit weight %s", bias.typeText(), w.typeText())
	}
	return e.matMul(&product{op: "Linear", a: x, b: w, bias: bias.Contiguous(), relu: relu}, []MatMulOption{TransposeB | SparseA}, true, (*Engine).layerMultiplierOf)
}

func (e *Engine) matMul(p *product, opts []MatMulOption, engineMemory bool, source multiplierSource) (Tensor, error) {
	err := p.resolve(opts)
	switch dims := p.c.dims[:p.c.rank]; {
	case err != nil:
	case p.accumulate:
		err = fmt.Errorf("tensor: %s: Accumulate needs a dst; use MatMulInto", p.op)
	case engineMemory:
		p.c, err = e.allocate(p.op, p.c.dtype, dims)
	default:
		p.c, err = allocate(p.op, p.c.dtype, dims)
	}
	if err != nil {
		return Tensor{}, err
	}
	result := p.c
	e.multiply(p, source)
	return result, nil
}

func (e *Engine) multiply(p *product, source multiplierSource) {
	if p.c.Len() > 0 {
		p.foldBatch()
		p.mergeBatch()
		e.product = *p
		source(e, p.c.dtype).run(e, &e.product)
	}
}

// A product is c = a·b, for each index into the batch axes.
type product struct {
	op                     string
	c, a, b, bias          Tensor
	accumulate, relu       bool
	conjugateA, conjugateB bool
	sparseA, sparseB       bool
}

// resolve checks the operands, turns them into views that are transposed as
// asked and have the whole batch shape, and gives c its shape.
func (p *product) resolve(opts []MatMulOption) error {
	var options MatMulOption
	for _, option := range opts {
		options |= option
	}
	a, b := &p.a, &p.b // as they were given, until all is checked
	transposeA, transposeB := options&(TransposeA|AdjointA) != 0, options&(TransposeB|AdjointB) != 0
	refuse := func(why string) error {
		return fmt.Errorf("tensor: %s: cannot multiply %s by %s: %s", p.op,
			operandText(a, transposeA), operandText(b, transposeB), why)
	}
	switch {
	case a.dtype == 0 || b.dtype == 0:
		return errNone(p.op)
	case options&^knownMatMulOptions != 0:
		return refuse("unknown option")
	case options&TransposeA != 0 && options&AdjointA != 0:
		return refuse("TransposeA and AdjointA exclude each other")
	case options&TransposeB != 0 && options&AdjointB != 0:
		return refuse("TransposeB and AdjointB exclude each other")
	case a.dtype != b.dtype:
		return refuse("dtypes differ")
	case !a.dtype.IsFloat() && !a.dtype.IsComplex() && a.dtype != Int32:
		return fmt.Errorf("%w: %w", refuse("only floats, complex numbers and int32 are multiplied"), errors.ErrUnsupported)
	case a.rank < 2 || b.rank < 2:
		return refuse("each needs at least two axes")
	}
	p.accumulate = options&Accumulate != 0
	if a.dtype.IsComplex() {
		p.conjugateA, p.conjugateB = options&AdjointA != 0, options&AdjointB != 0
	}
	if a.rank == 2 && b.rank == 2 {
		p.sparseA, p.sparseB = options&SparseA != 0, options&SparseB != 0
	}
	m, k := a.matrixDims(transposeA)
	inner, n := b.matrixDims(transposeB)
	if k != inner {
		return refuse(fmt.Sprintf("inner dimensions %d and %d differ", k, inner))
	}
	dims, axes, ok := jointDims(a.dims[:a.rank-2], b.dims[:b.rank-2])
	if !ok {
		return refuse("batch axes do not broadcast")
	}
	if transposeA {
		*a, _ = a.Transpose() // the rank is checked
	}
	if transposeB {
		*b, _ = b.Transpose()
	}
	var err error
	if axes > 0 {
		if *a, err = a.stretch(p.op, append(dims[:axes], m, k)); err != nil {
			return err
		}
		if *b, err = b.stretch(p.op, append(dims[:axes], k, n)); err != nil {
			return err
		}
	}
	p.c, err = rowMajor(p.op, a.dtype, append(dims[:axes], m, n))
	return err
}

func (t *Tensor) matrixDims(transposed bool) (rows, cols int) {
	if transposed {
		return t.dims[t.rank-1], t.dims[t.rank-2]
	}
	return t.dims[t.rank-2], t.dims[t.rank-1]
}

func operandText(t *Tensor, transposed bool) string {
	if transposed {
		return t.typeText() + " transposed"
	}
	return t.typeText()
}

// foldBatch turns batch axes that share b into more rows of one product.
func (p *product) foldBatch() {
	rows := p.c.rank - 2
	for axis := rows - 1; axis >= 0; axis-- {
		if p.c.dims[axis] == 1 {
			continue
		}
		if p.b.strides[axis] != 0 || !p.a.follows(axis, rows) || !p.c.follows(axis, rows) {
			return
		}
		p.a.merge(axis, rows)
		p.c.merge(axis, rows)
		p.b.dims[axis] = 1
	}
}

// mergeBatch makes the last batch axis as long as it can be, as kernels run along it.
func (p *product) mergeBatch() {
	last := p.c.rank - 3
	for axis := last - 1; axis >= 0; axis-- {
		if p.c.dims[axis] == 1 {
			continue
		}
		if !p.a.follows(axis, last) || !p.b.follows(axis, last) || !p.c.follows(axis, last) {
			return
		}
		p.a.merge(axis, last)
		p.b.merge(axis, last)
		p.c.merge(axis, last)
	}
}

// follows reports whether a step along outer goes on from the end of inner.
func (t *Tensor) follows(outer, inner int) bool {
	return t.dims[inner] == 1 || t.strides[outer] == t.dims[inner]*t.strides[inner]
}

// merge moves all of outer, which follows inner, into inner.
func (t *Tensor) merge(outer, inner int) {
	if t.dims[inner] == 1 {
		t.strides[inner] = t.strides[outer]
	}
	t.dims[inner] *= t.dims[outer]
	t.dims[outer] = 1
}
