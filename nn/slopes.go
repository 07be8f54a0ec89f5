package nn

import "github.com/lockstep/lockstep/tensor"

// recordSlopes ends an operation whose one input has a slope for each entry, and whose result has as many entries or one.
func (t *Tape) recordSlopes(y, slopes array) Value {
	return t.record(y, keep(t, savedSlopes{t.save(slopes)}))
}

type savedSlopes struct{ slopes array }

func (op *savedSlopes) backward(t *Tape, n *node, grad array) {
	slopes := t.release(op.slopes)
	if grad.Len() == 1 {
		t.scale(slopes, slopes, grad.floats()[0])
	} else {
		t.combine(tensor.MultiplyInto, slopes, grad, slopes)
	}
	t.addGrad(n.inputs[0], slopes)
}
