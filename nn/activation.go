package nn

import (
	"math"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

// A curve is a function of one number, which also gives its slope.
type curve func(x float64) (y, slope float64)

// Tanh returns the hyperbolic tangent of each entry.
func (t *Tape) Tanh(x Value) Value {
	return t.entrywise("Tanh", x, func(x float64) (y, slope float64) {
		y = detmath.Tanh(x)
		return y, 1 - float64(y*y)
	})
}

// Sigmoid returns 1 / (1 + e^-x) for each entry.
func (t *Tape) Sigmoid(x Value) Value {
	return t.entrywise("Sigmoid", x, func(x float64) (y, slope float64) {
		y = detmath.Sigmoid(x)
		return y, dropNegligible(float64(y * (1 - y)))
	})
}

// GELU returns x·Φ(x) for each entry, where Φ is the standard normal
// distribution function, to within 2e-7. This is PyTorch's default form, and
// not the approximation by tanh.
func (t *Tape) GELU(x Value) Value { return t.entrywise("GELU", x, gelu) }

// gelu takes Φ from formula 26.2.17 of Abramowitz and Stegun, whose one
// exponential serves the slope too.
func gelu(x float64) (y, slope float64) {
	const invSqrt2Pi = 1 / (math.Sqrt2 * math.SqrtPi)
	density := dropNegligible(float64(invSqrt2Pi * float64(detmath.Exp32(float32(-0.5*x*x)))))
	u, series := 1/(1+float64(0.2316419*math.Abs(x))), 0.0
	for _, coefficient := range [...]float64{1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530} {
		series = float64((series + coefficient) * u)
	}
	phi := float64(density * series)
	if x > 0 {
		phi = 1 - phi
	}
	return float64(x * phi), phi + float64(x*density)
}

// Exp returns e to the power of each entry.
func (t *Tape) Exp(x Value) Value {
	return t.entrywise("Exp", x, func(x float64) (y, slope float64) {
		y = float64(detmath.Exp32(float32(x)))
		return y, y
	})
}

// Log returns the natural logarithm of each entry.
func (t *Tape) Log(x Value) Value {
	return t.entrywise("Log", x, func(x float64) (y, slope float64) { return detmath.Log(x), 1 / x })
}

// Sqrt returns the square root of each entry.
func (t *Tape) Sqrt(x Value) Value {
	return t.entrywise("Sqrt", x, func(x float64) (y, slope float64) {
		y = math.Sqrt(x)
		return y, 0.5 / y
	})
}

func (t *Tape) entrywise(op string, x Value, f curve) Value {
	if !t.ready(op, x) {
		return Value{}
	}
	n := node{value: t.emptyLike(op, x.Tensor()), inputs: t.keep(x), curve: f, backward: slopesBackward}
	n.saved[0] = t.emptyLike(op, x.Tensor())
	y := t.record(n)
	if t.err == nil {
		t.threads.run(t.engine, n.value.Len(), expGrain, y.node(), followCurve)
	}
	return y
}

func followCurve(n *node, from, to int) {
	x, values, slopes := floats(n.inputs[0].Tensor()), floats(n.value), floats(n.saved[0])
	for i := from; i < to; i++ {
		y, slope := n.curve(float64(x[i]))
		values[i], slopes[i] = float32(y), float32(slope)
	}
}

// slopesBackward serves an entrywise operation that has saved its slopes.
func slopesBackward(t *Tape, n *node) {
	t.threads.run(t.engine, n.value.Len(), elementGrain, n, multiplyBySlopes)
	t.addGrad(n.inputs[0], n.grad)
}

func multiplyBySlopes(n *node, from, to int) {
	grad := floats(n.grad)[from:to]
	for i, slope := range floats(n.saved[0])[from:to] {
		grad[i] *= slope
	}
}
