package nn

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

const (
	// expGrain is how many exponentials repay handing them to another thread.
	expGrain = 1 << 11

	// negligibleProbability is where a probability counts as 0 in the gradient.
	// Smaller ones move no weight, and would breed subnormals in the products
	// that follow, on which many CPUs are slow.
	negligibleProbability = 0x1p-64
)

// SoftmaxCrossEntropy returns the sum, over the rows of logits, of
// -log(softmax(row)[label]). The last axis of logits holds the classes, and
// labels has one class, from 0, for each row.
func (t *Tape) SoftmaxCrossEntropy(logits Value, labels []int32) Value {
	return t.crossEntropy("SoftmaxCrossEntropy", logits, labels, nil)
}

// WeightedSoftmaxCrossEntropy is [Tape.SoftmaxCrossEntropy] with each row's
// loss multiplied by the weight of its label. Nil weights are all 1.
func (t *Tape) WeightedSoftmaxCrossEntropy(logits Value, labels []int32, classWeights []float32) Value {
	return t.crossEntropy("WeightedSoftmaxCrossEntropy", logits, labels, classWeights)
}

func (t *Tape) crossEntropy(op string, logits Value, labels []int32, classWeights []float32) Value {
	if !t.ready(op, logits) {
		return Value{}
	}
	x := logits.Tensor()
	rows, classes := asMatrix(x).Dim(0), x.Dim(-1)
	if classes == 0 || rows != len(labels) {
		return t.fail(op, fmt.Errorf("logits %s are not one row of classes for each of %d labels", x, len(labels)))
	}
	if classWeights != nil && len(classWeights) != classes {
		return t.fail(op, fmt.Errorf("logits %s have %d classes, but there are %d class weights", x, classes, len(classWeights)))
	}
	for row, label := range labels {
		if label < 0 || int(label) >= classes {
			return t.fail(op, fmt.Errorf("row %d has label %d, but the classes are 0 to %d", row, label, classes-1))
		}
	}
	n := node{value: t.empty(op), inputs: t.keep(logits), labels: labels, backward: lossBackward}
	n.saved[0], n.saved[1] = t.emptyLike(op, x), t.empty(op, rows)
	loss := t.record(n)
	if t.err != nil {
		return Value{}
	}
	t.threads.run(t.engine, rows, max(expGrain/classes, 1), loss.node(), crossEntropyRows)
	sum := 0.0
	slopes := floats(n.saved[0])
	for row, rowLoss := range floats(n.saved[1]) {
		if classWeights != nil {
			weight := classWeights[labels[row]]
			rowLoss = float32(rowLoss * weight)
			scale(slopes[row*classes:][:classes], weight)
		}
		sum += float64(rowLoss)
	}
	floats(n.value)[0] = float32(sum)
	return loss
}

// crossEntropyRows saves each row's slopes (its softmax, less 1 at the label) and its loss.
func crossEntropyRows(n *node, from, to int) {
	logits, classes := floats(n.inputs[0].Tensor()), n.saved[0].Dim(-1)
	allSlopes, losses := floats(n.saved[0]), floats(n.saved[1])
	for row := from; row < to; row++ {
		x, slopes, label := logits[row*classes:][:classes], allSlopes[row*classes:][:classes], n.labels[row]
		largest, sum := slices.Max(x), 0.0
		for i, logit := range x {
			slopes[i] = detmath.Exp32(logit - largest)
			sum += float64(slopes[i])
		}
		losses[row] = float32(detmath.Log(sum) + (float64(largest) - float64(x[label])))
		for i, power := range slopes {
			p := dropNegligible(float64(power) / sum)
			if i == int(label) {
				p--
			}
			slopes[i] = float32(p)
		}
	}
}

// SquaredError returns the sum of (output - target)². There is one target for
// each entry of outputs, in row-major order, here and in the next two losses.
func (t *Tape) SquaredError(outputs Value, targets []float32) Value {
	return t.entrywiseLoss("SquaredError", outputs, targets, func(output, target float64) (loss, slope float64) {
		miss := output - target
		return float64(miss * miss), miss + miss
	})
}

// AbsoluteError returns the sum of |output - target|. Its slope at 0 is 0.
func (t *Tape) AbsoluteError(outputs Value, targets []float32) Value {
	return t.entrywiseLoss("AbsoluteError", outputs, targets, func(output, target float64) (loss, slope float64) {
		miss := output - target
		if miss == 0 || math.IsNaN(miss) {
			return miss, miss
		}
		return math.Abs(miss), math.Copysign(1, miss)
	})
}

// SigmoidCrossEntropy is binary cross-entropy with logits: the sum of
// -target·log(p) - (1-target)·log(1-p), where p is the sigmoid of a logit and
// a target is from 0 to 1. It does not overflow on large logits.
func (t *Tape) SigmoidCrossEntropy(logits Value, targets []float32) Value {
	const op = "SigmoidCrossEntropy"
	for i, target := range targets {
		if !(0 <= target && target <= 1) {
			return t.fail(op, fmt.Errorf("target %d is %v, want 0 to 1", i, target))
		}
	}
	return t.entrywiseLoss(op, logits, targets, func(logit, target float64) (loss, slope float64) {
		loss = max(logit, 0) - float64(logit*target) + detmath.Log(1+detmath.Exp(-math.Abs(logit)))
		return loss, dropNegligible(detmath.Sigmoid(logit)) - target
	})
}

func (t *Tape) entrywiseLoss(op string, outputs Value, targets []float32, f func(output, target float64) (loss, slope float64)) Value {
	if !t.ready(op, outputs) {
		return Value{}
	}
	x := outputs.Tensor()
	if x.Len() != len(targets) {
		return t.fail(op, fmt.Errorf("outputs %s are not one for each of %d targets", x, len(targets)))
	}
	n := node{value: t.empty(op), inputs: t.keep(outputs), backward: lossBackward}
	if n.saved[0] = t.emptyLike(op, x); t.err != nil {
		return Value{}
	}
	sum, slopes := 0.0, floats(n.saved[0])
	for i, output := range floats(x) {
		loss, slope := f(float64(output), float64(targets[i]))
		sum, slopes[i] = sum+loss, float32(slope)
	}
	floats(n.value)[0] = float32(sum)
	return t.record(n)
}

func dropNegligible(probability float64) float64 {
	if probability < negligibleProbability {
		return 0
	}
	return probability
}

// lossBackward scales the slopes that the forward pass saved.
func lossBackward(t *Tape, n *node) {
	scale(floats(n.saved[0]), floats(n.grad)[0])
	t.addGrad(n.inputs[0], n.saved[0])
}
