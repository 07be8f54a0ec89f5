package nn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/vector"
)

// SquaredError returns the sum of (output - target)². There is one target for
// each entry of outputs, in row-major order, here and in the other losses with targets.
func (t *Tape) SquaredError(outputs Value, targets []float32) Value {
	if !t.beginLoss("SquaredError", outputs, targets) {
		return Value{}
	}
	return t.summedLoss(outputs, targets, vector.SquaredErrorTerms, elementGrain)
}

// AbsoluteError returns the sum of |output - target|. Its slope at 0 is 0.
func (t *Tape) AbsoluteError(outputs Value, targets []float32) Value {
	if !t.beginLoss("AbsoluteError", outputs, targets) {
		return Value{}
	}
	return t.summedLoss(outputs, targets, vector.AbsoluteErrorTerms, elementGrain)
}

// SigmoidCrossEntropy is binary cross-entropy with logits: the sum of
// -target·log(p) - (1-target)·log(1-p), where p is the sigmoid of a logit and
// a target is from 0 to 1. It does not overflow on large logits.
func (t *Tape) SigmoidCrossEntropy(logits Value, targets []float32) Value {
	if !t.beginLoss("SigmoidCrossEntropy", logits, targets) || !t.refuseTarget(targets, func(p float32) bool { return !(0 <= p && p <= 1) }) {
		return Value{}
	}
	return t.summedLoss(logits, targets, vector.SigmoidCrossEntropyTerms, float64Grain)
}

// SquaredErrorEach is [Tape.SquaredError] in float32 and without the sum: the result has the shape of outputs.
// An entry whose target is NaN is ignored, and has no loss and no gradient.
func (t *Tape) SquaredErrorEach(outputs Value, targets []float32) Value {
	if !t.beginLoss("SquaredErrorEach", outputs, targets) {
		return Value{}
	}
	return t.entryLosses(outputs, targets, vector.SquaredErrors, elementGrain)
}

// AbsoluteErrorEach is [Tape.AbsoluteError] for each entry, in the way of [Tape.SquaredErrorEach].
func (t *Tape) AbsoluteErrorEach(outputs Value, targets []float32) Value {
	if !t.beginLoss("AbsoluteErrorEach", outputs, targets) {
		return Value{}
	}
	return t.entryLosses(outputs, targets, vector.AbsoluteErrors, elementGrain)
}

// SigmoidCrossEntropyEach is [Tape.SigmoidCrossEntropy] for each entry, in the way of [Tape.SquaredErrorEach].
func (t *Tape) SigmoidCrossEntropyEach(logits Value, targets []float32) Value {
	if !t.beginLoss("SigmoidCrossEntropyEach", logits, targets) ||
		!vector.AreProbabilities(targets) && !t.refuseTarget(targets, func(p float32) bool { return p < 0 || p > 1 }) {
		return Value{}
	}
	return t.entryLosses(logits, targets, vector.SigmoidCrossEntropies, float32Grain)
}

func (t *Tape) beginLoss(name string, outputs Value, targets []float32) bool {
	if t.begin(name, outputs) && outputs.view().Len() != len(targets) {
		t.fail(fmt.Errorf("outputs %s are not one for each of %d targets", outputs.view(), len(targets)))
	}
	return t.err == nil
}

// refuseTarget names the first target that is no probability, and reports whether the tape is still sound.
func (t *Tape) refuseTarget(targets []float32, isWrong func(float32) bool) bool {
	if i := slices.IndexFunc(targets, isWrong); i >= 0 {
		t.fail(fmt.Errorf("target %d is %v, want 0 to 1", i, targets[i]))
	}
	return t.err == nil
}

// A lossPass computes a loss and a slope for each entry.
type lossPass[T float32 | float64] struct {
	loop                     func(losses []T, slopes, outputs, targets []float32)
	losses                   []T
	slopes, outputs, targets []float32
}

func (p *lossPass[T]) run(from, to int) {
	p.loop(p.losses[from:to], p.slopes[from:to], p.outputs[from:to], p.targets[from:to])
}

func (t *Tape) summedLoss(outputs Value, targets []float32, loop func(terms []float64, slopes, outputs, targets []float32), grain int) Value {
	slopes, terms := t.emptyLike(outputs.view()), t.float64s(len(targets))
	inParallel(t, len(targets), grain, lossPass[float64]{loop, terms, slopes.floats(), outputs.dense().floats(), targets}, (*lossPass[float64]).run)
	sum := 0.0
	for _, term := range terms {
		sum += term
	}
	return t.recordSlopes(t.scalar(sum), slopes)
}

func (t *Tape) entryLosses(outputs Value, targets []float32, loop func(losses, slopes, outputs, targets []float32), grain int) Value {
	losses, slopes := t.emptyLike(outputs.view()), t.emptyLike(outputs.view())
	inParallel(t, len(targets), grain, lossPass[float32]{loop, losses.floats(), slopes.floats(), outputs.dense().floats(), targets}, (*lossPass[float32]).run)
	return t.recordSlopes(losses, slopes)
}
