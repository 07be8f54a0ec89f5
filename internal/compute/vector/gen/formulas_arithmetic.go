package main

func defineArithmetic() {
	binary := func(doc string, f func(a, b *value) *value) {
		define(doc, func(l *loop) { l.store(l.entries("dst"), f(l.entries("a"), l.entries("b"))) })
	}
	binary("Add sets dst to a + b.", add)
	binary("Subtract sets dst to a - b.", sub)
	binary("Multiply sets dst to a × b.", mul)
	binary("Divide sets dst to a ÷ b.", div)

	define("Scale sets dst to x × factor.", func(l *loop) {
		l.store(l.entries("dst"), mul(l.entries("x"), l.scalar("factor")))
	})
	define("ReLU sets dst to x, with +0 in place of what is below zero.\nNaN passes through, so that the finite check sees it.", func(l *loop) {
		l.store(l.entries("dst"), maximum(zero, l.entries("x")))
	})
	define("ReLUGrad sets dst to grad, with +0 wherever y, the output of ReLU, is at most zero.", func(l *loop) {
		dst, grad, y := l.entries("dst"), l.entries("grad"), l.entries("y")
		l.store(dst, ifAtMost(y, zero, zero, grad))
	})
	define("where sets dst to x, with other wherever keep is zero.", func(l *loop) {
		dst, x, keep, other := l.entries("dst"), l.entries("x"), l.entries("keep"), l.scalar("other")
		l.store(dst, ifEqual(keep, zero, other, x))
	})
}

func defineOptimizers() {
	define("adamW is [AdamW.Update].", func(l *loop) {
		w, m, v, grad := l.entries("w"), l.entries("m"), l.entries("v"), l.entries("grad")
		g := mul(grad, l.scalar("gradScale"))
		first := flush(add(mul(l.scalar("beta1"), m), mul(l.scalar("oneMinusBeta1"), g)))
		second := flush(add(mul(l.scalar("beta2"), v), mul(mul(l.scalar("oneMinusBeta2"), g), g)))
		denominator := add(mul(sqrt(second), l.scalar("invSqrtBias2")), l.scalar("eps"))
		l.store(m, first)
		l.store(v, second)
		l.store(w, sub(mul(w, l.scalar("decay")), div(mul(l.scalar("stepSize"), first), denominator)))
	})

	decayedGrad := func(l *loop, w *value) *value {
		return add(mul(l.entries("grad"), l.scalar("gradScale")), mul(l.scalar("weightDecay"), w))
	}
	define("sgd is [SGD.Update] without momentum.", func(l *loop) {
		w := l.entries("w")
		g := decayedGrad(l, w)
		l.store(w, sub(w, mul(l.scalar("lr"), g)))
	})
	define("sgdMomentum is [SGD.Update] with momentum.", func(l *loop) {
		w, velocity := l.entries("w"), l.entries("velocity")
		g := decayedGrad(l, w)
		g = flush(add(mul(l.scalar("momentum"), velocity), g))
		l.store(velocity, g)
		l.store(w, sub(w, mul(l.scalar("lr"), g)))
	})
}

// flush turns subnormals and -0 into +0. Moments decay into subnormals, on which many CPUs are slow.
func flush(x *value) *value { return ifEqual(and(x, infinity), zero, zero, x) }
