package vector

import "math"

// negligible is where a probability counts as 0, here as in the generated loops.
const negligible = 0x1p-64

// Softmax sets the rows of y to the probabilities of those of x, in float64. If keep is
// not nil, the entries where it is 0 take no part, and get 0.
func Softmax(y, x, keep []float32, width int) {
	var largest [maxPanelRows]float32
	var sums [maxPanelRows]float64
	for p := firstPanel(x, width); p.rows > 0; p.next() {
		y, x := p.of(y), p.of(x)
		if keep != nil {
			where(y, x, p.of(keep), float32(math.Inf(-1)))
			x = y
		}
		rowMaxima(largest[:], x, width)
		expBelow(y, x, largest[:], width)
		if keep != nil {
			where(y, y, p.of(keep), 0)
		}
		OrderedSums(sums[:p.rows], y, width)
		shareOutKeepingZeros(y, sums[:], width)
	}
}

// SoftmaxGrad turns grad, the gradient by the output y of [Softmax], into that by its input.
func SoftmaxGrad(dst, grad, y []float32, width int) {
	var means [maxPanelRows]float64
	for p := firstPanel(y, width); p.rows > 0; p.next() {
		orderedDots(means[:p.rows], p.of(y), p.of(grad), width)
		softmaxGrad(p.of(dst), p.of(grad), p.of(y), means[:], width)
	}
}

// CrossEntropy sets each row's loss to -log(softmax(x)[label]), in float64, and its slopes to the
// softmax less 1 at the label. The slopes may not be x.
func CrossEntropy(losses, slopes, x []float32, labels []int32, width int) {
	var largest, atLabel [maxPanelRows]float32
	var sums, logSums [maxPanelRows]float64
	for p := firstPanel(x, width); p.rows > 0; p.next() {
		slopes, x, labels := p.of(slopes), p.of(x), labels[p.first:][:p.rows]
		rowMaxima(largest[:], x, width)
		expBelow(slopes, x, largest[:], width)
		OrderedSums(sums[:p.rows], slopes, width)
		logFloat64(logSums[:p.rows], sums[:])
		for row, label := range labels {
			at := row*width + int(label)
			losses[p.first+row] = float32(logSums[row] + (float64(largest[row]) - float64(x[at])))
			probability := float64(slopes[at]) / sums[row]
			atLabel[row] = float32(choose(probability < negligible, 0, probability) - 1)
		}
		shareOut(slopes, sums[:], width)
		for row, label := range labels {
			slopes[row*width+int(label)] = atLabel[row]
		}
	}
}

// LogSumExp finds each row's largest entry, and the logarithm of its sum of e^(x - largest), in float32.
func LogSumExp(largest, logSums, x []float32, width int) {
	for p := firstPanel(x, width); p.rows > 0; p.next() {
		rowMaxima(largest[p.first:], p.of(x), width)
		sumsOfPowers(logSums[p.first:], p.of(x), largest[p.first:], width)
	}
	logSums = logSums[:len(x)/width]
	Log(logSums, logSums, logSums)
}

// LogSoftmax sets the rows of y to the logarithms of the probabilities of those of x, in float32.
func LogSoftmax(y, x []float32, width int) {
	var largest, logSums [maxPanelRows]float32
	for p := firstPanel(x, width); p.rows > 0; p.next() {
		LogSumExp(largest[:], logSums[:], p.of(x), width)
		logProbabilities(p.of(y), p.of(x), largest[:], logSums[:], width)
	}
}

// LogSoftmaxGrad turns grad, the gradient by the output y of [LogSoftmax], into that by its input.
func LogSoftmaxGrad(dst, grad, y []float32, width int) {
	var sums [maxPanelRows]float32
	for p := firstPanel(y, width); p.rows > 0; p.next() {
		rowSums(sums[:], p.of(grad), width)
		logSoftmaxGrad(p.of(dst), p.of(grad), p.of(y), sums[:], width)
	}
}

// AreProbabilities reports whether every entry of x is NaN or from 0 to 1.
func AreProbabilities(x []float32) bool {
	var worst [1]float32
	distancesFromUnit(worst[:], x, len(x))
	return worst[0] == 0
}
