package tensor

import "fmt"

// maxOperands serves a result and two operands.
const maxOperands = 3

// A walk visits tensors of one shape together, in row-major order, one run at
// a time. Axes that every tensor crosses with an even stride are merged, so
// contiguous tensors are a single run.
//
//	w := newWalk(&a, &b)
//	for w.next() {
//		// element i < w.n of b's run is storage[T](&b)[w.at[1]+i*w.step[1]]
//	}
type walk struct {
	n    int              // elements in each run
	at   [maxOperands]int // where each tensor's run starts
	step [maxOperands]int // each tensor's stride within a run

	// The merged axes, innermost first: axis 0 is the run.
	rank    int
	dims    [MaxRank]int
	strides [MaxRank][maxOperands]int
	index   [MaxRank]int

	started bool
}

func newWalk(tensors ...*Tensor) walk {
	var w walk
	shape := tensors[0]
	if shape.Len() == 0 {
		w.started = true
		return w
	}
	for axis := shape.rank - 1; axis >= 0; axis-- {
		if shape.dims[axis] == 1 {
			continue
		}
		var strides [maxOperands]int
		merges := w.rank > 0
		for i, t := range tensors {
			strides[i] = t.strides[axis]
			merges = merges && strides[i] == w.strides[w.rank-1][i]*w.dims[w.rank-1]
		}
		if merges {
			w.dims[w.rank-1] *= shape.dims[axis]
			continue
		}
		w.dims[w.rank], w.strides[w.rank] = shape.dims[axis], strides
		w.rank++
	}
	w.n, w.step = w.dims[0], w.strides[0]
	if w.rank == 0 {
		w.n, w.step = 1, [maxOperands]int{1, 1, 1}
	}
	return w
}

// next moves to the next run, and reports whether there is one.
func (w *walk) next() bool {
	if !w.started {
		w.started = true
		return true
	}
	for axis := 1; axis < w.rank; axis++ {
		move := 1
		if w.index[axis] == w.dims[axis]-1 {
			move = -w.index[axis]
		}
		w.index[axis] += move
		for i, stride := range w.strides[axis] {
			w.at[i] += move * stride
		}
		if move == 1 {
			return true
		}
	}
	return false
}

// checkWritable refuses a dst in which several entries are one element.
func (t *Tensor) checkWritable(op string) error {
	if t.dtype == 0 {
		return errNone(op)
	}
	for axis := range t.rank {
		if t.dims[axis] > 1 && t.strides[axis] == 0 && len(t.data) > 0 {
			return fmt.Errorf("tensor: %s: cannot write into a broadcast view of shape %s", op, t.shapeText())
		}
	}
	return nil
}

// operandFor returns t broadcast to dst's shape, and safe to read while dst is
// written one entry at a time.
func (t *Tensor) operandFor(op string, dst *Tensor) (Tensor, error) {
	view, err := t.stretch(op, dst.dims[:dst.rank])
	if err != nil {
		return Tensor{}, err
	}
	if t.dtype != dst.dtype {
		return Tensor{}, fmt.Errorf("tensor: %s: dtypes differ: %s into %s", op, t.typeText(), dst.typeText())
	}
	if !view.sharesMemory(dst) || view.sameElements(dst) {
		return view, nil
	}
	clone, err := t.cloneFor(op)
	if err != nil {
		return Tensor{}, err
	}
	return clone.stretch(op, dst.dims[:dst.rank])
}

// sharesMemory reports whether the spans of t and other intersect.
func (t *Tensor) sharesMemory(other *Tensor) bool {
	a, b := startOf(t.data), startOf(other.data)
	return max(a, b) < min(a+uintptr(len(t.data)), b+uintptr(len(other.data)))
}

// sameElements reports whether two tensors of one shape and dtype have each
// entry at the same address.
func (t *Tensor) sameElements(other *Tensor) bool {
	for axis := range t.rank {
		if t.dims[axis] > 1 && t.strides[axis] != other.strides[axis] {
			return false
		}
	}
	return startOf(t.data) == startOf(other.data)
}
