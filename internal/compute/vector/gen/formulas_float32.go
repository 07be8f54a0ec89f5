package main

import "math"

// The operations of this file compute in float32, with polynomials that need no table and no branch.
// A release freezes their bits too.

// The exponential gives 0 below a cut. For values that is where it would become subnormal,
// and for slopes where it is negligible.
const valueCut, slopeCut = -87, -64 * math.Ln2

// expOfNegative returns e^x for x ≤ 0, within about one unit in the last place.
func expOfNegative(x *value, cut float64) *value {
	const (
		bias, fractionBits = 127, 23
		wholeSingles       = 0x1.8p23 + bias // adding it leaves the nearest whole number, plus the bias, in the low bits
		ln2High            = 0x1.62e4p-1     // short, so that its multiples are exact
	)
	shifted := fma(x, num(math.Log2E), num(wholeSingles))
	k := sub(shifted, num(wholeSingles))
	r := fnma(k, num(math.Ln2-ln2High), fnma(k, num(ln2High), x))
	// A minimax fit for |r| ≤ ln(2)/2, with a relative error of 3e-9.
	fraction := polynomial(r, 1, 1, 0.49999994, 0.16666521, 0.041668277, 0.008368687, 0.0013819826)
	return ifLess(x, num(cut), zero, mul(fraction, shiftLeft(shifted, fractionBits)))
}

// log1p returns log(1 + x) for x from 0 to 1, by a minimax fit with a relative error of 5e-9.
func log1p(x *value) *value {
	return mul(x, polynomial(x, 1, -0.4999993, 0.33330464, -0.24958019, 0.19692102, -0.1534488, 0.10661128, -0.05745723, 0.020086242, -0.0032904686))
}

func sigmoid(x *value, cut float64) *value { return sigmoidFrom(expOfNegative(minusAbs(x), cut), x) }

func defineActivations() {
	// The slope is worked out again, which takes less time than fetching it would.
	activation := func(name, formula string, f, slope func(x *value) *value) {
		define(name+" sets y to "+formula+".", func(l *loop) { l.store(l.entries("y"), f(l.entries("x"))) })
		define(name+"Grad sets dst to grad times the slope of ["+name+"] at x.", func(l *loop) {
			l.store(l.entries("dst"), mul(l.entries("grad"), slope(l.entries("x"))))
		})
	}
	activation("SiLU", "x·sigmoid(x)",
		func(x *value) *value { return mul(x, sigmoid(x, valueCut)) },
		func(x *value) *value {
			p := sigmoid(x, slopeCut)
			return mul(p, fma(x, sub(one, p), one))
		})

	// (1 + tanh(u)) / 2 is sigmoid(2u), and here 2u is x·(linear + cubic·x²).
	const linear = 2 * math.Sqrt2 / math.SqrtPi
	const cubic = 0.044715 * linear
	activation("GELUTanh", "x·(1 + tanh(√(2/π)·(x + 0.044715·x³)))/2",
		func(x *value) *value { return mul(x, sigmoid(mul(x, polynomial(mul(x, x), linear, cubic)), valueCut)) },
		func(x *value) *value {
			square := minimum(num(1e4), mul(x, x)) // The sigmoid is flat by then, and infinity times 0 would be NaN.
			p := sigmoid(mul(x, polynomial(square, linear, cubic)), slopeCut)
			return fma(mul(x, fnma(p, p, p)), polynomial(square, linear, 3*cubic), p)
		})

	activation("Softplus", "log(1 + e^x)",
		func(x *value) *value { return add(maximum(zero, x), log1p(expOfNegative(minusAbs(x), valueCut))) },
		func(x *value) *value { return sigmoid(x, slopeCut) })
	activation("LogSigmoid", "-log(1 + e^-x)",
		func(x *value) *value { return sub(minimum(zero, x), log1p(expOfNegative(minusAbs(x), valueCut))) },
		func(x *value) *value { return sigmoid(neg(x), slopeCut) })
}

func defineLosses() {
	loss := func(doc string, f func(output, target *value) (loss, slope *value)) {
		define(doc+"\nWhere a target is NaN, the loss and the slope are 0.", func(l *loop) {
			losses, slopes, outputs, targets := l.entries("losses"), l.entries("slopes"), l.entries("outputs"), l.entries("targets")
			loss, slope := f(outputs, targets)
			l.store(losses, ifEqual(targets, targets, loss, zero))
			l.store(slopes, ifEqual(targets, targets, slope, zero))
		})
	}
	loss("SquaredErrors sets losses to (output - target)².", squaredError)
	loss("AbsoluteErrors sets losses to |output - target|.", absoluteError)
	loss("SigmoidCrossEntropies sets losses to the binary cross-entropy of logits.", func(logit, target *value) (loss, slope *value) {
		small := expOfNegative(minusAbs(logit), slopeCut)
		return add(fnma(logit, target, maximum(zero, logit)), log1p(small)), sub(sigmoidFrom(small, logit), target)
	})
	define("distancesFromUnit sets each row's worst to how far its entries, but for NaN, lie outside 0 to 1.", func(l *loop) {
		worst, x := l.perRow("worst"), l.entries("x")
		l.max(worst, maximum(maximum(neg(x), sub(x, one)), zero))
	})
}

func defineRows() {
	define("rowMaxima finds the largest entry of each row.", func(l *loop) { l.max(l.perRow("largest"), l.entries("x")) })
	define("rowSums adds up each row.", func(l *loop) { l.sum(l.perRow("sums"), l.entries("x")) })

	define("sumsOfPowers adds up e^(x - largest) along each row.", func(l *loop) {
		l.sum(l.perRow("sums"), expOfNegative(sub(l.entries("x"), l.perRow("largest")), slopeCut))
	})
	logProbability := func(l *loop) *value { return sub(sub(l.entries("x"), l.perRow("largest")), l.perRow("logSums")) }
	define("logProbabilities sets y to (x - largest) - logSum.", func(l *loop) { l.store(l.entries("y"), logProbability(l)) })
	define("ScaledProbabilities sets dst to e^((x - largest) - logSum)·factor.", func(l *loop) {
		l.store(l.entries("dst"), mul(expOfNegative(logProbability(l), slopeCut), l.perRow("factors")))
	})
	define("logSoftmaxGrad sets dst to grad - e^y·sum.", func(l *loop) {
		dst, grad := l.entries("dst"), l.entries("grad")
		l.store(dst, fnma(expOfNegative(l.entries("y"), slopeCut), l.perRow("sums"), grad))
	})

	define("sumsOfSquares adds up x² along each row.", func(l *loop) {
		sums, x := l.perRow("sums"), l.entries("x")
		l.sum(sums, mul(x, x))
	})
	define("inverseRoots sets y to 1/√(x/count + eps).", func(l *loop) {
		l.store(l.entries("y"), div(one, sqrt(add(div(l.entries("x"), l.scalar("count")), l.scalar("eps")))))
	})
	normalised := func(l *loop) (y, factor *value) {
		x, factor := l.entries("x"), l.perRow("factors")
		return mul(x, factor), factor
	}
	define("rmsNorm sets y to (x·factor)·weight.", func(l *loop) {
		y := l.entries("y")
		unit, _ := normalised(l)
		l.store(y, mul(unit, l.perColumn("weight")))
	})
	define("rmsNormSums adds grad·(x·factor) to weightGrad, and adds it up, times the weight, along each row.", func(l *loop) {
		sums, weightGrad, grad := l.perRow("sums"), l.perColumn("weightGrad"), l.entries("grad")
		unit, _ := normalised(l)
		term := mul(grad, unit)
		l.store(weightGrad, add(weightGrad, term))
		l.sum(sums, mul(term, l.perColumn("weight")))
	})
	define("rmsNormGrad sets dst to (grad·weight - (x·factor)·mean)·factor.", func(l *loop) {
		dst, grad := l.entries("dst"), l.entries("grad")
		unit, factor := normalised(l)
		weighted := mul(grad, l.perColumn("weight"))
		l.store(dst, mul(fnma(unit, l.perRow("means"), weighted), factor))
	})
}
