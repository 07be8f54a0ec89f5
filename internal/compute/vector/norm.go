package vector

import "math"

// Standardise sets each row of y to (x - mean) / √(variance + eps), in float64, and keeps the factor by which it scaled the row.
func Standardise(y, factors, x []float32, width int, eps float64) {
	var means, exact [maxPanelRows]float64
	for p := firstPanel(x, width); p.rows > 0; p.next() {
		OrderedSums(means[:p.rows], p.of(x), width)
		divideAll(means[:p.rows], width)
		orderedScatter(exact[:p.rows], means[:], p.of(x), width)
		for row, scatter := range exact[:p.rows] {
			exact[row] = 1 / math.Sqrt(scatter/float64(width)+eps)
			factors[p.first+row] = float32(exact[row])
		}
		standardise(p.of(y), p.of(x), means[:], exact[:], width)
	}
}

// StandardiseGrad turns grad, the gradient by the output y of [Standardise], into that by its input.
func StandardiseGrad(dst, grad, y, factors []float32, width int) {
	var means, alongY [maxPanelRows]float64
	for p := firstPanel(y, width); p.rows > 0; p.next() {
		OrderedSums(means[:p.rows], p.of(grad), width)
		divideAll(means[:p.rows], width)
		orderedDots(alongY[:p.rows], p.of(grad), p.of(y), width)
		divideAll(alongY[:p.rows], width)
		standardiseGrad(p.of(dst), p.of(grad), p.of(y), means[:], alongY[:], factors[p.first:], width)
	}
}

// RMSNorm sets each row of y to x / √(mean(x²) + eps) · weight, in float32, and keeps the factor by which it scaled the row.
func RMSNorm(y, factors, x, weight []float32, eps float32) {
	width := len(weight)
	for p := firstPanel(x, width); p.rows > 0; p.next() {
		factors := factors[p.first:][:p.rows]
		sumsOfSquares(factors, p.of(x), width)
		inverseRoots(factors, factors, float32(width), eps)
		rmsNorm(p.of(y), p.of(x), factors, weight, width)
	}
}

// RMSNormGrad turns grad, the gradient by the output of [RMSNorm], into that by x.
// It adds each row's gradient by the weight to weightGrad, from the first row to the last.
func RMSNormGrad(dst, weightGrad, grad, x, factors, weight []float32) {
	var means [maxPanelRows]float32
	width := len(weight)
	for p := firstPanel(x, width); p.rows > 0; p.next() {
		rmsNormSums(means[:], weightGrad, p.of(grad), p.of(x), factors[p.first:], weight, width)
		divideAll(means[:p.rows], width)
		rmsNormGrad(p.of(dst), p.of(grad), p.of(x), factors[p.first:], weight, means[:], width)
	}
}
