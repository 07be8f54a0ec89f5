package matmul

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

const (
	// slabBytes bounds the outputs of one step, over all replicas, and with that each process's memory.
	slabBytes = 64 << 20
	// piecesPerSlab makes what a replica reads at once smaller than a slab.
	piecesPerSlab = 8
	// maxEntries bounds the products, before any sum. Two tiny files can describe more than any disk holds.
	maxEntries = 1 << 44
)

var dtypes = []tensor.DType{
	tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float64, tensor.Int32, tensor.Complex64, tensor.Complex128,
}

// array is what an input's header says.
type array struct {
	name  string
	dtype tensor.DType
	dims  []int
}

func (a array) describe(transposed bool) string {
	text := fmt.Sprintf("%s (%v%v", a.name, a.dtype, a.dims)
	if transposed {
		text += " transposed"
	}
	return text + ")"
}

// matrix returns the rows and columns that enter the product.
func (a array) matrix(transposed bool) (rows, columns int) {
	rows, columns = a.dims[len(a.dims)-2], a.dims[len(a.dims)-1]
	if transposed {
		return columns, rows
	}
	return rows, columns
}

func (a array) batch() []int { return a.dims[:len(a.dims)-2] }

// A plan says what each replica computes at each step. It follows from the job
// and the shapes alone, so the caller and every worker make the same one.
//
// A step covers a slab: a span of the result's entries in row-major order.
// Replicas divide the slab, or else, to add the products up, the batch.
type plan struct {
	settings
	replicas int
	dtype    tensor.DType
	batch    []int
	m, k, n  int
	// adders is the number of replicas that add up a part of the batch, or 0 if nothing is added.
	adders int
	// unit is the entries that stay together: a matrix, a row or one. A slab has unitsPerSlab.
	unit, unitsPerSlab int
}

func newPlan(s settings, replicas int, a, b array) (*plan, error) {
	p := &plan{settings: s, replicas: replicas, dtype: a.dtype}
	if err := p.fit(a, b); err != nil {
		return nil, fmt.Errorf("cannot multiply %s by %s: %w", a.describe(s.swapsA()), b.describe(s.swapsB()), err)
	}
	count, slab := product(p.batch), s.SlabBytes/p.dtype.Size()
	if s.Reduce != concat && count != 1 {
		p.adders = max(1, min(replicas, count))
		slab = s.SlabBytes / p.sumDType().Size() / p.adders
	}
	switch matrix := p.m * p.n; {
	// A slab of fewer matrices than replicas would leave some idle at every step.
	case p.adders == 0 && count > 1 && matrix <= slab/min(count, replicas):
		p.unit = max(1, matrix)
	case p.n <= slab:
		p.unit = max(1, p.n)
	default:
		p.unit = 1
	}
	p.unitsPerSlab = max(1, slab/p.unit)
	return p, nil
}

func (p Product) swapsA() bool { return p.TransposeA || p.AdjointA }
func (p Product) swapsB() bool { return p.TransposeB || p.AdjointB }

// fit works out the shape of the products.
func (p *plan) fit(a, b array) (err error) {
	switch {
	case a.dtype != b.dtype:
		return errors.New("dtypes differ")
	case !slices.Contains(dtypes, a.dtype):
		return fmt.Errorf("the dtype must be one of %v", dtypes)
	case len(a.dims) < 2 || len(b.dims) < 2:
		return errors.New("each needs at least two axes")
	}
	var k int
	p.m, p.k = a.matrix(p.swapsA())
	if k, p.n = b.matrix(p.swapsB()); k != p.k {
		return fmt.Errorf("inner dimensions %d and %d differ", p.k, k)
	}
	if p.batch, err = tensor.BroadcastDims(a.batch(), b.batch()); err != nil {
		return errors.New("batch axes do not broadcast")
	}
	entries := 1
	for _, dim := range p.productDims() {
		if dim > maxEntries/entries {
			return fmt.Errorf("the products, of shape %v, are over the limit of %d entries", p.productDims(), maxEntries)
		}
		entries *= max(1, dim)
	}
	if p.Reduce == mean && product(p.batch) == 0 {
		return errors.New("an empty batch has no mean")
	}
	return nil
}

func (p *plan) productDims() []int { return append(slices.Clone(p.batch), p.m, p.n) }

func (p *plan) resultDims() []int {
	if p.Reduce == concat {
		return p.productDims()
	}
	return []int{p.m, p.n}
}

// workDType is what is multiplied. Products that are added up are not rounded to 16 bits first.
func (p *plan) workDType() tensor.DType {
	if p.adders > 0 && p.dtype.Size() == 2 {
		return tensor.Float32
	}
	return p.dtype
}

// sumDType is what products are added in. The mean of int32 needs a sum that does not wrap.
func (p *plan) sumDType() tensor.DType {
	if p.dtype == tensor.Int32 {
		return tensor.Int64
	}
	return p.workDType()
}

func (p *plan) pieceBytes() int { return p.SlabBytes / piecesPerSlab }

func (p *plan) units() int { return product(p.resultDims()) / p.unit }

func (p *plan) steps() int64 { return int64(max(1, (p.units()+p.unitsPerSlab-1)/p.unitsPerSlab)) }

// entries returns the entries of the result that a replica returns at a step.
func (p *plan) entries(step int64, replica int) span {
	first := int(step-1) * p.unitsPerSlab
	units := span{first, min(first+p.unitsPerSlab, p.units())}
	switch {
	case p.adders == 0:
		units = units.share(replica, p.replicas)
	case replica >= p.adders:
		return span{}
	}
	return span{units.from * p.unit, units.to * p.unit}
}
