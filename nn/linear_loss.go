package nn

import (
	"fmt"

	"github.com/lockstep/lockstep/tensor"
)

// maxLogits, which are 32 MiB, are held at a time. The weight's gradient is rounded after each such chunk of rows.
const maxLogits = 1 << 23

// LinearCrossEntropy returns the sum of [Tape.SoftmaxCrossEntropyEach] for the logits x·weightᵀ, with x of shape
// […, in] and a weight of [classes, in]. It holds at most 32 MiB of logits, or one row, so it suits a large vocabulary.
//
// It works the gradients out at once, while it has the logits. Where none is wanted, call [Tape.NoGrad] first.
func (t *Tape) LinearCrossEntropy(x, weight Value, labels []int32, ignore int32) Value {
	if !t.begin("LinearCrossEntropy", x, weight) {
		return Value{}
	}
	in, w := x.view(), weight.view()
	if in.Rank() == 0 || w.Rank() != 2 || w.Len() == 0 || in.Dim(-1) != w.Dim(1) || in.height() != len(labels) {
		return t.fail(fmt.Errorf("input %s and weight %s are not […, in] for %d labels and [classes, in]", in, w, len(labels)))
	}
	if !t.checkClasses(labels, w.Dim(0), ignore) {
		return Value{}
	}
	op := keep(t, linearLoss{})
	if x.needsGrad() {
		op.xGrad = t.save(t.empty(len(labels), w.Dim(1)))
	}
	if weight.needsGrad() {
		if op.weightGrad = t.save(t.emptyLike(w)); len(labels) == 0 {
			clear(op.weightGrad.floats())
		}
	}
	rows, chunks := array{Tensor: x.matrix()}, ceilDiv(len(labels), rowsIn(maxLogits, w.Dim(0)))
	height := ceilDiv(len(labels), max(chunks, 1))
	logits, losses := t.empty(height, w.Dim(0)), t.empty(len(labels)).floats()
	pass := logitPass{rowLosses{ignore: ignore, largest: t.empty(height), logSums: t.empty(height)}, array{}, nil, nil}
	if x.needsGrad() || weight.needsGrad() {
		pass.ones = t.ones(height)
	}
	for from := 0; from < len(labels) && t.err == nil; from += height {
		chunk := part{true, 0, from, min(from+height, len(labels))}
		pass.logits, pass.labels, pass.losses = t.slice(logits, part{true, 0, 0, chunk.to - from}), labels[from:], losses[from:]
		t.check(t.engine.MatMulInto(pass.logits.Tensor, t.slice(rows, chunk).Tensor, w.Tensor, tensor.TransposeB))
		inParallel(t, chunk.to-from, rowsIn(float32Grain, w.Dim(0)), pass, (*logitPass).run)
		op.addChunk(t, pass.logits, rows, w, chunk)
	}
	sum := 0.0
	for _, loss := range losses {
		sum += float64(loss)
	}
	return t.record(t.scalar(sum), op)
}

// A logitPass finds the losses of a chunk. If it has ones, it then replaces the logits by the gradient by them.
type logitPass struct {
	rowLosses
	logits       array
	losses, ones []float32
}

func (p *logitPass) run(from, to int) {
	forward, backward := rowLossPass{&p.rowLosses, p.logits, array{}, p.losses}, rowLossPass{&p.rowLosses, p.logits, p.logits, p.ones}
	for few := rowsIn(float32Grain, p.logits.Dim(-1)); from < to; from += few { // while they are in the cache
		if forward.losses(from, min(from+few, to)); p.ones != nil {
			backward.gradients(from, min(from+few, to))
		}
	}
}

// linearLoss has the gradients of the sum itself, for the inputs that need them.
type linearLoss struct{ xGrad, weightGrad array }

func (op *linearLoss) addChunk(t *Tape, logitGrads, x, weight array, chunk part) {
	if op.xGrad.Valid() {
		t.check(t.engine.MatMulInto(t.slice(op.xGrad, chunk).Tensor, logitGrads.Tensor, weight.Tensor))
	}
	if options := tensor.TransposeA; op.weightGrad.Valid() {
		if chunk.from > 0 {
			options |= tensor.Accumulate
		}
		t.check(t.engine.MatMulInto(op.weightGrad.Tensor, logitGrads.Tensor, t.slice(x, chunk).Tensor, options))
	}
}

func (op *linearLoss) backward(t *Tape, n *node, grad array) {
	for i, term := range [...]array{op.xGrad, op.weightGrad} {
		if !term.Valid() {
			continue
		}
		if factor := grad.floats()[0]; factor != 1 {
			t.scale(term, term, factor)
		}
		t.addGrad(n.inputs[i], t.reshape(t.release(term), n.inputs[i].Dims()))
	}
}
