package nn

import "github.com/lockstep/lockstep/tensor"

// goesStraightToSink reports whether n is a parameter whose gradient has only
// one term. Adding several terms to the sink one by one would make the order of
// the sum depend on which replicas share a worker.
func (n *node) goesStraightToSink() bool { return n.name != "" && n.uses == 1 }

// addGrad adds a term in v's shape to its gradient. A first term is shared, and not copied.
func (t *Tape) addGrad(v Value, term array) {
	switch n := v.node(); {
	case t.err != nil:
	case n.goesStraightToSink():
		t.sendGrad(n, term)
	case n.grad.Valid():
		t.replace(&n.grad, t.combine(tensor.AddInto, t.spare(n.grad), n.grad, term))
	default:
		n.grad = t.hold(term)
	}
}

// addGradPart is addGrad for a term that is +0 but for one part. However many such terms
// there are, as in a loop over time, each costs only what the parts cost.
func (t *Tape) addGradPart(v Value, p part, term array) {
	n := v.node()
	if !n.grad.Valid() {
		whole := t.zeros(n.value.Dims()...)
		t.copyInto(t.slice(whole, p), term)
		t.addGrad(v, whole)
		n.signed = p
		return
	}
	t.replace(&n.grad, t.writable(n.grad))
	// Adding +0 changes only a -0.
	signed, from, to := n.grad, 0, n.grad.Dim(p.axis)
	if n.signed.isSet && n.signed.axis == p.axis {
		from, to = n.signed.from, n.signed.to
	} else if n.signed.isSet {
		signed = t.slice(signed, n.signed)
	}
	for _, outside := range [...]part{{true, p.axis, from, min(to, p.from)}, {true, p.axis, max(from, p.to), to}} {
		if outside.from < outside.to {
			rest := t.slice(signed, outside)
			t.combine(tensor.AddInto, rest, rest, t.scalar(0))
		}
	}
	inside := t.slice(n.grad, p)
	t.combine(tensor.AddInto, inside, inside, term)
	n.signed = p
}

// addBroadcastGrad is addGrad for a term in the shape to which v was broadcast.
func (t *Tape) addBroadcastGrad(v Value, term array) {
	if !v.needsGrad() || t.err != nil {
		return
	}
	x := v.view()
	var stretched axisSet
	repeated := true // x was only stretched ahead of all its own entries, as a bias is
	for axis, ownSeen := 0, false; axis < term.Rank(); axis++ {
		if dim := x.Dim(axis - term.Rank()); term.Rank()-axis <= x.Rank() && dim == term.Dim(axis) {
			ownSeen = ownSeen || dim != 1
		} else if term.Dim(axis) != 1 {
			stretched[axis], repeated = true, repeated && !ownSeen
		}
	}
	switch {
	case stretched == axisSet{}:
	case repeated && x.Len() > 1:
		term = t.sumColumns(t.dense(term), x.Len())
	default:
		term = t.sumOver(term, stretched, 1)
	}
	t.addGrad(v, t.reshape(term, x.Dims()))
}

// addGradProduct adds a matrix product to v's gradient, without a copy in between.
// After a ReLU, about half the entries of a are zeros. The engine skips them where that pays.
func (t *Tape) addGradProduct(v Value, a, b tensor.Tensor) {
	var dst tensor.Tensor
	n := v.node()
	add := n.grad.Valid()
	switch {
	case n.goesStraightToSink():
		dst, add = t.accumulator(n)
	case add:
		t.replace(&n.grad, t.writable(n.grad))
		dst = n.grad.Tensor
	default:
		n.grad = t.hold(t.emptyLike(n.value))
		dst = n.grad.Tensor
	}
	switch {
	case t.err != nil:
	case add:
		t.check(t.engine.MatMulInto(asMatrix(dst), a, b, tensor.SparseA|tensor.Accumulate))
	default:
		t.check(t.engine.MatMulInto(asMatrix(dst), a, b, tensor.SparseA))
	}
	if n.goesStraightToSink() {
		t.markFinal(n.name)
	}
}

func (t *Tape) sendGrad(n *node, grad array) {
	acc, add := t.accumulator(n)
	if sum := (array{Tensor: acc}); add {
		t.combine(tensor.AddInto, sum, sum, grad)
	} else {
		t.copyInto(sum, grad)
	}
	t.markFinal(n.name)
}

func (t *Tape) markFinal(name string) {
	if t.marker != nil && t.err == nil {
		t.marker.MarkFinal(name)
	}
}

func (t *Tape) accumulator(n *node) (acc tensor.Tensor, add bool) {
	rank := copy(t.dims[:], n.value.Dims())
	acc, add, err := t.sink.Accumulator(n.name, tensor.Float32, t.dims[:rank]...)
	t.check(err)
	return acc, add
}
