package nn

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

// A Sink receives gradients. *replica.Context and [Gradients] are Sinks.
//
// A dense gradient is a sum under its weight's name. A sparse one is two
// concatenations: name+"/ids", the int32 numbers of the rows that a pass read,
// each once, and name+"/rows", their gradients.
//
// If a Sink has the method MarkFinal(name string), a tape calls that as soon as it has finished a name.
// A replica's context can then send one layer's gradient while the tape works on the next.
// This does not apply to a struct that embeds such a sink, since it may use the accumulators later.
type Sink interface {
	// Accumulator lends the tensor that collects the sum called name. The
	// caller adds its finished value to acc if add is true, and otherwise
	// overwrites acc with it.
	Accumulator(name string, dtype tensor.DType, dims ...int) (acc tensor.Tensor, add bool, err error)

	// Concat appends a copy of t, along the first axis, to the tensor called name.
	Concat(name string, t tensor.Tensor)
}

// finalMarker is the optional part of a Sink.
type finalMarker interface{ MarkFinal(name string) }

// markerOf returns nil unless the sink has a MarkFinal that it did not get by embedding.
func markerOf(sink Sink) finalMarker {
	marker, _ := sink.(finalMarker)
	if value := reflect.Indirect(reflect.ValueOf(sink)); value.Kind() == reflect.Struct {
		for i := range value.NumField() {
			if value.Type().Field(i).Anonymous {
				return nil
			}
		}
	}
	return marker
}

// Gradients is a [Sink] for use without a cluster. It adds up the gradients of
// successive passes by name; clear it to start again.
type Gradients map[string]tensor.Tensor

var errNilGradients = errors.New("the Gradients map is nil")

// Accumulator implements [Sink].
func (g Gradients) Accumulator(name string, dtype tensor.DType, dims ...int) (acc tensor.Tensor, add bool, err error) {
	if g == nil {
		return tensor.Tensor{}, false, errNilGradients
	}
	if acc, ok := g[name]; ok {
		if acc.DType() != dtype || !slices.Equal(acc.Dims(), dims) {
			return tensor.Tensor{}, false, fmt.Errorf("gradient %q is %s, not %v%v", name, acc, dtype, dims)
		}
		return acc, true, nil
	}
	if acc, err = tensor.Zeros(dtype, dims...); err == nil {
		g[name] = acc
	}
	return acc, false, err
}

// Concat implements [Sink]. Tensors that do not fit together leave the zero
// Tensor, which an [Optimizer] refuses.
func (g Gradients) Concat(name string, t tensor.Tensor) {
	if earlier, ok := g[name]; ok {
		g[name], _ = tensor.Concat(0, earlier, t)
	} else if g != nil {
		g[name] = t.Clone()
	}
}

// Backward sends sink the gradient of loss, which has one element, for every
// parameter that loss depends on: once each, however often it was used. It
// returns the tape's first error, and can be called once in a pass.
func (t *Tape) Backward(loss Value, sink Sink) error {
	const op = "Backward"
	switch {
	case !t.ready(op, loss):
	case sink == nil:
		t.fail(op, errors.New("the sink is nil"))
	case t.spent:
		t.fail(op, errors.New("already called in this pass"))
	case loss.Tensor().Len() != 1:
		t.fail(op, fmt.Errorf("the loss is %s, want one element", loss.Tensor()))
	case !loss.needsGrad():
		t.fail(op, errors.New("the loss depends on no parameter"))
	default:
		t.sink, t.marker, t.spent = sink, markerOf(sink), true
		t.retrace(loss)
		t.sink, t.marker = nil, nil
	}
	return t.err
}

func (t *Tape) retrace(loss Value) {
	t.countUses(loss)
	one := t.emptyLike("Backward", loss.Tensor())
	if t.err != nil {
		return
	}
	floats(one)[0] = 1
	t.addGrad(loss, one)
	for id := loss.id; id >= 0 && t.err == nil; id-- {
		switch n := &t.nodes[id]; {
		case n.sparse && n.uses > 0:
			t.sendRows(Value{t, t.pass, id})
		case !n.grad.Valid():
		case n.backward != nil:
			n.backward(t, n)
		default: // a parameter with several uses, whose sum is now complete
			t.sendGrad(n, n.grad)
		}
	}
}

func (t *Tape) countUses(loss Value) {
	loss.node().uses, loss.node().sparse = 1, false
	for id := loss.id; id >= 0; id-- {
		if n := &t.nodes[id]; n.uses > 0 {
			for _, input := range n.inputs {
				if input.needsGrad() {
					input.node().uses++
					input.node().sparse = input.node().sparse && n.isLookup
				}
			}
		}
	}
}

// goesStraightToSink reports whether n is a parameter whose gradient has only
// one term. Adding several terms to the sink one by one would make the order of
// the sum depend on which replicas share a worker.
func (n *node) goesStraightToSink() bool { return n.name != "" && n.uses == 1 }

// addGrad adds a term, which the caller gives up, to v's gradient.
func (t *Tape) addGrad(v Value, term tensor.Tensor) {
	switch n := v.node(); {
	case t.err != nil:
	case n.goesStraightToSink():
		t.sendGrad(n, term)
	case n.grad.Valid():
		t.check("Backward", tensor.AddInto(n.grad, n.grad, term))
	default:
		n.grad = term
	}
}

// addGradProduct adds a matrix product to v's gradient, without a copy in between.
// After a ReLU, about half the entries of a are zeros. The engine skips them where that pays.
func (t *Tape) addGradProduct(v Value, a, b tensor.Tensor) {
	n := v.node()
	dst, add := n.grad, true
	if n.goesStraightToSink() {
		dst, add = t.accumulator(n)
	} else if !dst.Valid() {
		n.grad = t.emptyLike("Backward", n.value)
		dst, add = n.grad, false
	}
	switch {
	case t.err != nil:
	case add:
		t.check("Backward", t.engine.MatMulInto(asMatrix(dst), a, b, tensor.SparseA|tensor.Accumulate))
	default:
		t.check("Backward", t.engine.MatMulInto(asMatrix(dst), a, b, tensor.SparseA))
	}
	if n.goesStraightToSink() {
		t.markFinal(n.name)
	}
}

func (t *Tape) sendGrad(n *node, grad tensor.Tensor) {
	switch acc, add := t.accumulator(n); {
	case t.err != nil:
	case add:
		t.check("Backward", tensor.AddInto(acc, acc, grad))
	default:
		t.check("Backward", tensor.Copy(acc, grad))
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
	t.check("Backward", err)
	return acc, add
}
