package main

// The loops of a transformer block compute in float32, like those of formulas_float32.go.

func defineSwiGLU() {
	define("SwiGLU sets y to SiLU(gate)·up.", func(l *loop) {
		y, gate, up := l.entries("y"), l.strided("gate", "stride"), l.strided("up", "stride")
		l.store(y, mul(mul(gate, sigmoid(gate, valueCut)), up))
	})
	define("SwiGLUGrad turns grad, the gradient by the output of [SwiGLU], into those by gate and up.", func(l *loop) {
		gateGrad, upGrad := l.strided("gateGrad", "stride"), l.strided("upGrad", "stride")
		grad, gate, up := l.entries("grad"), l.strided("gate", "stride"), l.strided("up", "stride")
		p := sigmoid(gate, slopeCut)
		scaled := mul(grad, p)
		l.store(gateGrad, mul(mul(scaled, fma(gate, sub(one, p), one)), up))
		l.store(upGrad, mul(scaled, gate))
	})
}

// Scores have a row for each key and a column for each query, so that a softmax never sums across a vector.
func defineAttention() {
	define("Rotate turns each point (x, y) by the angle of a cosine and a sine.", func(l *loop) {
		newX, newY := l.strided("newX", "newStride"), l.strided("newY", "newStride")
		x, y, cos, sin := l.strided("x", "stride"), l.strided("y", "stride"), l.entries("cos"), l.entries("sin")
		l.store(newX, fnma(y, sin, mul(x, cos)))
		l.store(newY, fma(x, sin, mul(y, cos)))
	})
	define("CopyRows sets dst to src.", func(l *loop) { l.store(l.strided("dst", "dstStride"), l.strided("src", "srcStride")) })
	define("ScaleRows sets dst to src·factor.", func(l *loop) {
		l.store(l.strided("dst", "dstStride"), mul(l.strided("src", "srcStride"), l.perRow("factors")))
	})
	define("MaskScores sets a score to -∞ where its key's position is after its query's.", func(l *loop) {
		scores := l.entries("scores")
		l.store(scores, ifLess(l.perColumn("queries"), l.perRow("keys"), minusInfinity, scores))
	})
	define("ColumnMaxima raises largest to each column's largest entry that is not NaN.", func(l *loop) {
		largest := l.perColumn("largest")
		l.store(largest, maximum(l.entries("x"), largest))
	})
	power := func(l *loop, scores *value) (power, scale *value) {
		largest, scale := l.perColumn("largest"), l.scalar("scale")
		return expOfNegative(mul(sub(scores, largest), scale), slopeCut), scale
	}
	define("ScorePowers sets scores to e^((score - largest)·scale), and adds those to sums, from the first row to the last.", func(l *loop) {
		scores, sums := l.entries("scores"), l.perColumn("sums")
		p, _ := power(l, scores)
		l.store(scores, p)
		l.store(sums, add(sums, p))
	})
	define("ScoreGrads sets scores to p = e^((score - largest)·scale)·share, and grads to ((grad - mean)·scale)·p.", func(l *loop) {
		scores, grads, shares, means := l.entries("scores"), l.entries("grads"), l.perColumn("shares"), l.perColumn("means")
		p, scale := power(l, scores)
		p = mul(p, shares)
		l.store(scores, p)
		l.store(grads, mul(mul(sub(grads, means), scale), p))
	})
	define("RowDots adds up a·b along each row.", func(l *loop) { l.sum(l.perRow("dots"), mul(l.entries("a"), l.entries("b"))) })
}
