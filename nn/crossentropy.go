package nn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/vector"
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

func (t *Tape) crossEntropy(name string, logits Value, labels []int32, classWeights []float32) Value {
	if !t.begin(name, logits) || !t.checkLabels(logits.view(), labels, 0) {
		return Value{}
	}
	x := logits.dense()
	if classWeights != nil && len(classWeights) != x.Dim(-1) {
		return t.fail(fmt.Errorf("logits %s have %d classes, but there are %d class weights", x, x.Dim(-1), len(classWeights)))
	}
	rows := crossEntropies{x, t.emptyLike(x), t.empty(len(labels)).floats(), labels, classWeights}
	inParallel(t, len(labels), rowsIn(float64Grain, x.Dim(-1)), rows, (*crossEntropies).run)
	sum := 0.0
	for _, loss := range rows.losses {
		sum += float64(loss)
	}
	return t.recordSlopes(t.scalar(sum), rows.slopes)
}

type crossEntropies struct {
	logits, slopes array
	losses         []float32
	labels         []int32
	classWeights   []float32
}

func (c *crossEntropies) run(from, to int) {
	slopes, classes := c.slopes.rows(from, to), c.logits.Dim(-1)
	vector.CrossEntropy(c.losses[from:to], slopes, c.logits.rows(from, to), c.labels[from:to], classes)
	for row := from; c.classWeights != nil && row < to; row, slopes = row+1, slopes[classes:] {
		weight := c.classWeights[c.labels[row]]
		c.losses[row] *= weight
		vector.Scale(slopes[:classes], slopes, weight)
	}
}

func (t *Tape) checkLabels(logits array, labels []int32, allowed int32) bool {
	classes := logits.Dim(-1)
	if classes == 0 || logits.height() != len(labels) {
		t.fail(fmt.Errorf("logits %s are not one row of classes for each of %d labels", logits, len(labels)))
	}
	return t.checkClasses(labels, classes, allowed)
}

// checkClasses allows the classes, and one more label.
func (t *Tape) checkClasses(labels []int32, classes int, allowed int32) bool {
	if row := slices.IndexFunc(labels, func(label int32) bool { return label != allowed && (label < 0 || int(label) >= classes) }); row >= 0 {
		t.fail(fmt.Errorf("row %d has label %d, but the classes are 0 to %d", row, labels[row], classes-1))
	}
	return t.err == nil
}

// SoftmaxCrossEntropyEach is [Tape.SoftmaxCrossEntropy] in float32 and without the sum: the result has the shape of
// logits but for their last axis. A row whose label is ignore, such as -1 or a padding token, has no loss and no gradient.
func (t *Tape) SoftmaxCrossEntropyEach(logits Value, labels []int32, ignore int32) Value {
	if !t.begin("SoftmaxCrossEntropyEach", logits) || !t.checkLabels(logits.view(), labels, ignore) {
		return Value{}
	}
	x := logits.dense()
	op := keep(t, rowLosses{ignore: ignore, largest: t.save(t.empty(len(labels))), logSums: t.save(t.empty(len(labels)))})
	_, op.labels = t.int32s(labels)
	losses := t.empty(logits.Dims()[:logits.view().Rank()-1]...)
	inParallel(t, len(labels), rowsIn(float32Grain, x.Dim(-1)), rowLossPass{op, x, array{}, losses.floats()}, (*rowLossPass).losses)
	return t.record(losses, op)
}

// rowLosses saves two numbers for each row, from which the backward pass works the probabilities out again.
type rowLosses struct {
	labels           []int32
	ignore           int32
	largest, logSums array
}

func (op *rowLosses) backward(t *Tape, n *node, grad array) {
	x := n.inputs[0].dense()
	pass := rowLossPass{op, x, t.emptyLike(x), t.dense(grad).floats()}
	inParallel(t, len(op.labels), rowsIn(float32Grain, x.Dim(-1)), pass, (*rowLossPass).gradients)
	t.release(op.largest)
	t.release(op.logSums)
	t.addGrad(n.inputs[0], pass.dst)
}

type rowLossPass struct {
	*rowLosses
	logits, dst array
	perRow      []float32 // the losses, or the gradient by them
}

func (p *rowLossPass) losses(from, to int) {
	x, classes, largest, logSums := p.logits.floats(), p.logits.Dim(-1), p.largest.floats(), p.logSums.floats()
	vector.LogSumExp(largest[from:to], logSums[from:to], p.logits.rows(from, to), classes)
	for row := from; row < to; row++ {
		if p.perRow[row] = 0; p.labels[row] != p.ignore {
			p.perRow[row] = logSums[row] + (largest[row] - x[row*classes+int(p.labels[row])])
		}
	}
}

func (p *rowLossPass) gradients(from, to int) {
	dst, classes := p.dst.floats(), p.dst.Dim(-1)
	vector.ScaledProbabilities(p.dst.rows(from, to), p.logits.rows(from, to), p.largest.floats()[from:], p.logSums.floats()[from:], p.perRow[from:], classes)
	for row := from; row < to; row++ {
		if p.labels[row] == p.ignore {
			clear(dst[row*classes:][:classes])
		} else {
			dst[row*classes+int(p.labels[row])] -= p.perRow[row]
		}
	}
}
