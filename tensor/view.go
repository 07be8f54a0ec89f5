package tensor

import (
	"fmt"
	"slices"
)

// Reshape returns a view of t's elements, in row-major order, with other
// dimensions. One of them may be -1, for whatever is left. Reshape never
// copies: if t's strides cannot express the new shape, it is an error.
func (t Tensor) Reshape(dims ...int) (Tensor, error) {
	if !t.Valid() {
		return Tensor{}, errNone("Reshape")
	}
	var buffer [MaxRank]int
	resolved := append(buffer[:0], dims...)
	if open := slices.Index(dims, -1); open >= 0 {
		resolved[open] = 1
		if known, err := rowMajor("Reshape", t.dtype, resolved); err == nil && known.Len() > 0 {
			resolved[open] = t.Len() / known.Len()
		} else {
			return Tensor{}, fmt.Errorf("tensor: Reshape: cannot work out the -1 in %s from shape %s", dimsText(dims), t.shapeText())
		}
	}
	view, err := rowMajor("Reshape", t.dtype, resolved)
	if err != nil {
		return Tensor{}, err
	}
	if view.Len() != t.Len() {
		return Tensor{}, fmt.Errorf("tensor: Reshape: shapes %s and %s differ in size", t.shapeText(), dimsText(dims))
	}
	if !t.IsContiguous() && !view.restride(&t) {
		return Tensor{}, fmt.Errorf("tensor: Reshape: this view of shape %s cannot become %s without a copy; call Contiguous first", t.shapeText(), dimsText(dims))
	}
	view.data = t.data
	return view, nil
}

// restride gives t the strides that visit source's elements in row-major
// order. They exist if no axis of t straddles two of source's merged axes.
func (t *Tensor) restride(source *Tensor) bool {
	merged := newWalk(source)
	from, used := -1, 1
	for axis := t.rank - 1; axis >= 0; axis-- {
		if t.dims[axis] == 1 {
			continue
		}
		if from < 0 || used == merged.dims[from] {
			from, used = from+1, 1
		}
		t.strides[axis] = merged.strides[from][0] * used
		used *= t.dims[axis]
		if merged.dims[from]%used != 0 {
			return false
		}
	}
	return true
}

// Slice returns a view of the entries from, …, to-1 along an axis.
func (t Tensor) Slice(axis, from, to int) (Tensor, error) {
	if !t.Valid() {
		return Tensor{}, errNone("Slice")
	}
	a, ok := t.resolveAxis(axis)
	if !ok {
		return Tensor{}, fmt.Errorf("tensor: Slice: shape %s has no axis %d", t.shapeText(), axis)
	}
	if from < 0 || from > to || to > t.dims[a] {
		return Tensor{}, fmt.Errorf("tensor: Slice: [%d:%d] is not a range of axis %d of shape %s", from, to, axis, t.shapeText())
	}
	t.dims[a] = to - from
	t.trimData(from * t.strides[a])
	return t, nil
}

// trimData cuts t.data down to what t spans, starting at element first.
func (t *Tensor) trimData(first int) {
	if t.Len() == 0 {
		t.data = nil
		return
	}
	last := first
	for axis := range t.rank {
		last += (t.dims[axis] - 1) * t.strides[axis]
	}
	size := t.dtype.Size()
	t.data = slices.Clip(t.data[first*size : (last+1)*size])
}

// Permute returns a view whose axis i is t's axis axes[i].
func (t Tensor) Permute(axes ...int) (Tensor, error) {
	if !t.Valid() {
		return Tensor{}, errNone("Permute")
	}
	view, ok := t, len(axes) == t.rank
	var taken [MaxRank]bool
	for i := 0; ok && i < t.rank; i++ {
		axis, exists := t.resolveAxis(axes[i])
		if ok = exists && !taken[axis]; ok {
			taken[axis] = true
			view.dims[i], view.strides[i] = t.dims[axis], t.strides[axis]
		}
	}
	if !ok {
		return Tensor{}, fmt.Errorf("tensor: Permute: %s does not name each axis of shape %s once", dimsText(axes), t.shapeText())
	}
	return view, nil
}

// Transpose returns a view with the last two axes swapped.
func (t Tensor) Transpose() (Tensor, error) {
	if !t.Valid() {
		return Tensor{}, errNone("Transpose")
	}
	if t.rank < 2 {
		return Tensor{}, fmt.Errorf("tensor: Transpose: shape %s has fewer than two axes", t.shapeText())
	}
	row, column := t.rank-2, t.rank-1
	t.dims[row], t.dims[column] = t.dims[column], t.dims[row]
	t.strides[row], t.strides[column] = t.strides[column], t.strides[row]
	return t, nil
}

// BroadcastTo returns a view of t stretched to dims, for reading only.
func (t Tensor) BroadcastTo(dims ...int) (Tensor, error) {
	return t.stretch("BroadcastTo", dims)
}

func (t *Tensor) stretch(op string, dims []int) (Tensor, error) {
	if t.dtype == 0 {
		return Tensor{}, errNone(op)
	}
	if slices.Equal(t.dims[:t.rank], dims) {
		return *t, nil
	}
	view, err := rowMajor(op, t.dtype, dims)
	if err != nil {
		return Tensor{}, err
	}
	view.strides = [MaxRank]int{}
	added := view.rank - t.rank
	ok := added >= 0
	for axis := 0; ok && axis < t.rank; axis++ {
		if t.dims[axis] == dims[added+axis] {
			view.strides[added+axis] = t.strides[axis]
		} else {
			ok = t.dims[axis] == 1
		}
	}
	if !ok {
		return Tensor{}, fmt.Errorf("tensor: %s: shape %s does not broadcast to %s", op, t.shapeText(), dimsText(dims))
	}
	view.data = t.data
	view.trimData(0)
	return view, nil
}

// ExpandDims returns a view with a new axis of length 1, which is that axis of
// the result. It puts back an axis that a reduction took away.
func (t Tensor) ExpandDims(axis int) (Tensor, error) {
	if !t.Valid() {
		return Tensor{}, errNone("ExpandDims")
	}
	if t.rank == MaxRank {
		return Tensor{}, fmt.Errorf("tensor: ExpandDims: shape %s already has the most axes allowed", t.shapeText())
	}
	view := t
	view.rank++
	a, ok := view.resolveAxis(axis)
	if !ok {
		return Tensor{}, fmt.Errorf("tensor: ExpandDims: shape %s has no place for axis %d", t.shapeText(), axis)
	}
	copy(view.dims[a+1:], t.dims[a:])
	copy(view.strides[a+1:], t.strides[a:])
	view.dims[a], view.strides[a] = 1, 0
	return view, nil
}
