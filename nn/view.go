package nn

import "github.com/lockstep/lockstep/tensor"

// A part is the entries from, …, to-1 along an axis. The zero part is the whole.
type part struct {
	isSet          bool
	axis, from, to int
}

// viewOf returns a view of a's memory, or the zero array after an error.
func (t *Tape) viewOf(a array, view tensor.Tensor, err error) array {
	if !t.check(err) {
		return array{}
	}
	return array{view, a.buffer}
}

func (t *Tape) slice(a array, p part) array {
	view, err := a.Slice(p.axis, p.from, p.to)
	return t.viewOf(a, view, err)
}

func (t *Tape) broadcast(a array, dims []int) array {
	view, err := a.BroadcastTo(dims...)
	return t.viewOf(a, view, err)
}

func (t *Tape) permute(a array, axes []int) array {
	view, err := a.Permute(axes...)
	return t.viewOf(a, view, err)
}

// reshape copies only where no strides give the new shape.
func (t *Tape) reshape(a array, dims []int) array {
	view, err := a.Reshape(dims...)
	if err != nil && !a.IsContiguous() {
		a = t.clone(a)
		view, err = a.Reshape(dims...)
	}
	return t.viewOf(a, view, err)
}

// lasting returns a view that stays as it is until the engine is reset, unless the model
// has waived that. The memory of an input or a weight may change once the pass is over.
func (t *Tape) lasting(view array) array {
	if view.buffer == 0 && !t.reuse {
		return t.clone(view)
	}
	return view
}
