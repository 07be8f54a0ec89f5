package nn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/detmath"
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
	const op = "SoftmaxCrossEntropy"
	if !t.ready(op, logits) {
		return Value{}
	}
	x := logits.Tensor()
	rows, classes := asMatrix(x).Dim(0), x.Dim(-1)
	if classes == 0 || rows != len(labels) {
		return t.fail(op, fmt.Errorf("logits %s are not one row of classes for each of %d labels", x, len(labels)))
	}
	for row, label := range labels {
		if label < 0 || int(label) >= classes {
			return t.fail(op, fmt.Errorf("row %d has label %d, but the classes are 0 to %d", row, label, classes-1))
		}
	}
	n := node{value: t.empty(op), inputs: [maxInputs]Value{logits}, labels: labels, backward: crossEntropyBackward}
	n.saved[0], n.saved[1] = t.emptyLike(op, x), t.empty(op, rows)
	loss := t.record(n)
	if t.err != nil {
		return Value{}
	}
	t.threads.run(t.engine, rows, max(expGrain/classes, 1), loss.node(), crossEntropyRows)
	sum := 0.0
	for _, rowLoss := range floats(n.saved[1]) {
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
			p := float64(power) / sum
			if p < negligibleProbability {
				p = 0
			}
			if i == int(label) {
				p--
			}
			slopes[i] = float32(p)
		}
	}
}

func crossEntropyBackward(t *Tape, n *node) {
	slopes, scale := floats(n.saved[0]), floats(n.grad)[0]
	for i := range slopes {
		slopes[i] *= scale
	}
	t.addGrad(n.inputs[0], n.saved[0])
}
