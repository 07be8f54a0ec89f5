package main

import "math"

// The operations of this file compute in float64 and round once. Their bits are released, so their formulas cannot change.

// negligible is where a probability counts as 0. Smaller ones move no weight, and would
// breed subnormals in the products that follow, on which many CPUs are slow.
const negligible = 0x1p-64

func dropNegligible(p *value) *value { return ifLess(p, num(negligible), zero, p) }

func defineFloat64Curves() {
	curve := func(doc string, f func(x *value) (y, slope *value)) {
		define(doc+" If slopes is exactly y, the slopes are lost.", func(l *loop) {
			values, slopes := l.entries("y"), l.entries("slopes")
			y, slope := f(l.entries("x"))
			l.store(slopes, slope)
			l.store(values, y)
		})
	}
	curve("Tanh sets y to the hyperbolic tangent of x.", func(x *value) (y, slope *value) {
		y = tanh(widen(x))
		return y, sub(one, mul(y, y))
	})
	curve("Sigmoid sets y to 1 / (1 + e^-x).", func(x *value) (y, slope *value) {
		x = widen(x)
		y = sigmoidFrom(expOfMinusAbs(x), x)
		return y, dropNegligible(mul(y, sub(one, y)))
	})
	curve("GELU sets y to x·Φ(x).", gelu)
	curve("Exp sets y to e^x.", func(x *value) (y, slope *value) {
		y = exp32(x)
		return y, y
	})
	curve("Log sets y to the natural logarithm of x.", func(x *value) (y, slope *value) {
		x = widen(x)
		return logarithm(x), div(one, x)
	})
	curve("Sqrt sets y to the square root of x.", func(x *value) (y, slope *value) {
		y = sqrt(widen(x))
		return y, div(half, y)
	})
}

// gelu takes Φ from formula 26.2.17 of Abramowitz and Stegun, whose one exponential serves the slope too.
func gelu(x *value) (y, slope *value) {
	const invSqrt2Pi = 1 / (math.Sqrt2 * math.SqrtPi)
	x = widen(x)
	density := dropNegligible(mul(num(invSqrt2Pi), widen(exp32(narrow(mul(mul(num(-0.5), x), x))))))
	u := div(one, add(one, mul(num(0.2316419), abs(x))))
	series := mul(num(1.330274429), u)
	for _, coefficient := range []float64{-1.821255978, 1.781477937, -0.356563782, 0.319381530} {
		series = mul(add(series, num(coefficient)), u)
	}
	tail := mul(density, series)
	phi := ifLess(zero, x, sub(one, tail), tail)
	return mul(x, phi), add(phi, mul(x, density))
}

func defineFloat64Losses() {
	loss := func(doc string, f func(output, target *value) (loss, slope *value)) {
		define(doc, func(l *loop) {
			terms, slopes := l.declare("terms", double, eachEntry), l.entries("slopes")
			term, slope := f(widen(l.entries("outputs")), widen(l.entries("targets")))
			l.store(terms, term)
			l.store(slopes, slope)
		})
	}
	loss("SquaredErrorTerms sets terms to (output - target)².", squaredError)
	loss("AbsoluteErrorTerms sets terms to |output - target|.", absoluteError)
	loss("SigmoidCrossEntropyTerms sets terms to the binary cross-entropy of logits.", func(logit, target *value) (loss, slope *value) {
		small := expOfMinusAbs(logit)
		loss = add(sub(maximum(logit, zero), mul(logit, target)), logOfPositive(add(one, small)))
		return loss, sub(dropNegligible(sigmoidFrom(small, logit)), target)
	})
}

func squaredError(output, target *value) (loss, slope *value) {
	miss := sub(output, target)
	return mul(miss, miss), add(miss, miss)
}

func absoluteError(output, target *value) (loss, slope *value) {
	miss := sub(output, target)
	loss = abs(miss)
	return loss, ifLess(zero, loss, withSignOf(one, miss), miss)
}

func defineFloat64Rows() {
	perRow := func(l *loop, name string) *value { return l.declare(name, double, eachRow) }

	define("AddWidened adds x to sums.", func(l *loop) {
		sums := l.declare("sums", double, eachEntry)
		l.store(sums, add(sums, widen(l.entries("x"))))
	})
	define("logFloat64 sets y to the natural logarithm of x, which is not subnormal.", func(l *loop) {
		l.store(l.declare("y", double, eachEntry), logarithm(l.declare("x", double, eachEntry)))
	})
	define("expBelow sets y to e^(x - largest).", func(l *loop) {
		l.store(l.entries("y"), exp32(sub(l.entries("x"), l.perRow("largest"))))
	})
	define("shareOut divides powers by their sums.", func(l *loop) {
		powers := l.entries("powers")
		l.store(powers, dropNegligible(div(widen(powers), perRow(l, "sums"))))
	})
	define("shareOutKeepingZeros is shareOut, but a power of 0 stays 0 whatever its sum.", func(l *loop) {
		powers := l.entries("powers")
		power := widen(powers)
		l.store(powers, ifEqual(power, zero, zero, dropNegligible(div(power, perRow(l, "sums")))))
	})
	define("softmaxGrad sets dst to y·(grad - mean).", func(l *loop) {
		dst, grad, y := l.entries("dst"), l.entries("grad"), l.entries("y")
		l.store(dst, mul(widen(y), sub(widen(grad), perRow(l, "means"))))
	})
	define("standardise sets y to (x - mean)·factor.", func(l *loop) {
		l.store(l.entries("y"), mul(sub(widen(l.entries("x")), perRow(l, "means")), perRow(l, "factors")))
	})
	define("standardiseGrad sets dst to (grad - mean - y·alongY)·factor.", func(l *loop) {
		dst, grad, y := l.entries("dst"), widen(l.entries("grad")), widen(l.entries("y"))
		l.store(dst, mul(sub(sub(grad, perRow(l, "means")), mul(y, perRow(l, "alongY"))), widen(l.perRow("factors"))))
	})
}
