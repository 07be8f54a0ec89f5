package tensor

import (
	"fmt"
	"math"
)

// Sum adds up t along the given axes, which leave the shape, or along all of
// them if none is given. The sum of nothing is 0, and integers wrap.
//
// Entries are added in row-major order whatever the strides. Floats accumulate
// in float64, with the rounding errors carried along if they are float64
// themselves, and are rounded once, so long sums stay accurate.
func Sum(t Tensor, axes ...int) (Tensor, error) {
	r, err := newReduction("Sum", &t, axes)
	switch {
	case err != nil:
		return Tensor{}, err
	case t.dtype == Bool:
		return Tensor{}, errUndefined("Sum", Bool)
	case !t.dtype.IsInteger():
		return r.sumOver(&t, 1)
	}
	dst, err := r.result(t.dtype)
	if err == nil {
		folders[t.dtype].sum(r.spread(dst), t)
	}
	return dst, err
}

// Mean is [Sum] divided by the number of entries, before the one rounding. It
// needs floats or complex numbers. The mean of nothing is NaN.
func Mean(t Tensor, axes ...int) (Tensor, error) {
	r, err := newReduction("Mean", &t, axes)
	if err == nil && !t.dtype.IsComplex() {
		err = t.expectFloat("Mean")
	}
	if err != nil {
		return Tensor{}, err
	}
	return r.sumOver(&t, float64(r.count))
}

// Max returns the largest entry along axes as in [Sum], by the order of
// [Maximum]. The largest of nothing is the dtype's lowest value: -Inf for floats.
func Max(t Tensor, axes ...int) (Tensor, error) { return extreme("Max", t, axes, true) }

// Min is [Max] for the smallest entry.
func Min(t Tensor, axes ...int) (Tensor, error) { return extreme("Min", t, axes, false) }

// ArgMax returns the index of the largest entry along one axis, as int64. NaN
// counts as largest, and the first of equals wins. An empty axis is an error.
func ArgMax(t Tensor, axis int) (Tensor, error) { return argExtreme("ArgMax", t, axis, true) }

// ArgMin is [ArgMax] for the smallest entry. NaN counts as smallest.
func ArgMin(t Tensor, axis int) (Tensor, error) { return argExtreme("ArgMin", t, axis, false) }

// A reduction is a shape, and the axes that are to leave it.
type reduction struct {
	op      string
	rank    int
	dims    [MaxRank]int
	reduced [MaxRank]bool
	count   int // entries for each one of the result
}

func newReduction(op string, t *Tensor, axes []int) (reduction, error) {
	r := reduction{op: op, rank: t.rank, dims: t.dims, count: 1}
	if !t.Valid() {
		return r, errNone(op)
	}
	for _, axis := range axes {
		a, ok := t.resolveAxis(axis)
		if !ok {
			return r, fmt.Errorf("tensor: %s: shape %s has no axis %d", op, t.shapeText(), axis)
		}
		if r.reduced[a] {
			return r, fmt.Errorf("tensor: %s: %s names axis %d of shape %s twice", op, dimsText(axes), a, t.shapeText())
		}
		r.reduced[a] = true
	}
	for axis := range t.rank {
		if len(axes) == 0 || r.reduced[axis] {
			r.reduced[axis] = true
			r.count *= t.dims[axis]
		}
	}
	return r, nil
}

// result returns zeros in the shape of the axes that stay.
func (r *reduction) result(d DType) (Tensor, error) {
	kept := make([]int, 0, MaxRank)
	for axis, dim := range r.dims[:r.rank] {
		if !r.reduced[axis] {
			kept = append(kept, dim)
		}
	}
	return allocate(r.op, d, kept)
}

// spread broadcasts a result back along the reduced axes, so that a walk pairs
// each entry of the input with the element that it goes into.
func (r *reduction) spread(result Tensor) Tensor {
	view := Tensor{dtype: result.dtype, rank: r.rank, dims: r.dims, data: result.data}
	kept := 0
	for axis := range r.rank {
		if !r.reduced[axis] {
			view.strides[axis] = result.strides[kept]
			kept++
		}
	}
	return view
}

// sumOver returns the sums of a float or complex tensor, over a divisor.
func (r *reduction) sumOver(t *Tensor, divisor float64) (Tensor, error) {
	if t.dtype.IsComplex() {
		return r.complexSumOver(t, divisor)
	}
	sums, err := r.wideSums(t)
	if err != nil {
		return Tensor{}, err
	}
	data := storage[float64](&sums)
	for i := range data {
		data[i] /= divisor
	}
	return Cast(sums, t.dtype)
}

func (r *reduction) complexSumOver(t *Tensor, divisor float64) (Tensor, error) {
	dst, err := r.result(t.dtype)
	if err != nil {
		return Tensor{}, err
	}
	for which := range 2 {
		from, to := t.complexPart(which), dst.complexPart(which)
		sums, err := r.sumOver(&from, divisor)
		if err != nil {
			return Tensor{}, err
		}
		copyElements(&to, &sums)
	}
	return dst, nil
}

// wideSums returns the sums of a float tensor as float64.
func (r *reduction) wideSums(t *Tensor) (Tensor, error) {
	if t.dtype == Float64 {
		pairs, err := r.result(Complex128)
		if err != nil {
			return Tensor{}, err
		}
		foldRuns(r.spread(pairs), *t, addCompensated)
		return pairs.mapChunks(r.op, Float64, func(c *castChunk) {
			for i, lost := range c.imag[:c.n] {
				if lost == lost { // NaN once the sum is not finite
					c.real[i] += lost
				}
			}
		})
	}
	narrow, err := t.widenHalves()
	if err != nil {
		return Tensor{}, err
	}
	sums, err := r.result(Float64)
	if err == nil {
		sumRuns[float64, float32](r.spread(sums), narrow)
	}
	return sums, err
}

// widenHalves returns a 16-bit float tensor as float32, and any other as it is.
func (t *Tensor) widenHalves() (Tensor, error) {
	if t.dtype == Float16 || t.dtype == BFloat16 {
		return Cast(*t, Float32)
	}
	return *t, nil
}

// orderedReduction starts a reduction that compares entries, on a tensor that folders can serve.
func orderedReduction(op string, t *Tensor, axes []int) (reduction, Tensor, error) {
	r, err := newReduction(op, t, axes)
	if err != nil {
		return r, Tensor{}, err
	}
	if t.dtype.IsComplex() {
		return r, Tensor{}, errUndefined(op, t.dtype)
	}
	entries, err := t.widenHalves()
	return r, entries, err
}

func extreme(op string, t Tensor, axes []int, largest bool) (Tensor, error) {
	r, entries, err := orderedReduction(op, &t, axes)
	if err != nil {
		return Tensor{}, err
	}
	bound := Scalar(math.Inf(1)) // Cast clamps it to an integer's range
	if t.dtype == Bool {
		bound = Scalar(!largest)
	} else if largest {
		bound = Scalar(math.Inf(-1))
	}
	dst, err := r.result(entries.dtype)
	if err == nil {
		bound, err = Cast(bound, entries.dtype)
	}
	if err == nil {
		err = Copy(dst, bound)
	}
	if err != nil {
		return Tensor{}, err
	}
	folders[entries.dtype].extreme(r.spread(dst), entries, largest)
	return Cast(dst, t.dtype)
}

func argExtreme(op string, t Tensor, axis int, largest bool) (Tensor, error) {
	r, entries, err := orderedReduction(op, &t, []int{axis})
	if err != nil {
		return Tensor{}, err
	}
	if r.count == 0 {
		return Tensor{}, fmt.Errorf("tensor: %s: axis %d of shape %s is empty", op, axis, t.shapeText())
	}
	dst, err := r.result(Int64)
	if err == nil {
		axis, _ = t.resolveAxis(axis)
		folders[entries.dtype].argExtreme(storage[int64](&dst), entries, axis, largest)
	}
	return dst, err
}
