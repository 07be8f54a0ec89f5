package nn

import (
	"errors"
	"fmt"
)

// Backward sends sink the gradient of loss, which has one element, for every
// parameter that loss depends on: once each, however often it was used. It
// returns the tape's first error, and can be called once in a pass.
func (t *Tape) Backward(loss Value, sink Sink) error {
	switch {
	case !t.begin("Backward", loss):
	case sink == nil:
		t.fail(errors.New("the sink is nil"))
	case t.spent:
		t.fail(errors.New("already called in this pass"))
	case loss.view().Len() != 1:
		t.fail(fmt.Errorf("the loss is %s, want one element", loss.view()))
	case !loss.needsGrad() && loss.node().blank: // no gradient is left to compute
	case !loss.needsGrad():
		t.fail(errors.New("the loss depends on no parameter"))
	default:
		t.sink, t.marker, t.spent = sink, markerOf(sink), true
		t.memory.setRecycling(true)
		t.sendStatistics()
		t.retrace(loss)
		t.memory.setRecycling(t.reuse)
		t.sink, t.marker = nil, nil
	}
	return t.err
}

func (t *Tape) retrace(loss Value) {
	t.countUses(loss)
	t.addGrad(loss, t.reshape(t.scalar(1), loss.Dims()))
	for id := loss.id; id >= 0 && t.err == nil; id-- {
		t.memory.endOperation()
		n := &t.nodes[id]
		t.running = call{"Backward", n.inputs}
		switch {
		case n.sparse && n.uses > 0:
			t.sendRows(Value{t, t.pass, id})
		case !n.grad.Valid():
		case n.op != nil:
			n.op.backward(t, n, t.release(n.grad))
		default: // a parameter with several uses, whose sum is now complete
			t.sendGrad(n, t.release(n.grad))
		}
		if n.life == untilBackward {
			n.life = reused
			t.release(n.value)
		}
	}
}

func (t *Tape) countUses(loss Value) {
	loss.node().uses, loss.node().sparse = 1, false
	for id := loss.id; id >= 0; id-- {
		if n := &t.nodes[id]; n.uses > 0 {
			_, isLookup := n.op.(*lookup)
			for _, input := range n.inputs {
				if input.needsGrad() {
					input.node().uses++
					input.node().sparse = input.node().sparse && isLookup
				}
			}
		}
	}
}
