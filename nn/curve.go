package nn

import "github.com/lockstep/lockstep/internal/compute/vector"

// The functions of this file compute in float64, and round once.

// Tanh returns the hyperbolic tangent of each entry.
func (t *Tape) Tanh(x Value) Value { return t.curve("Tanh", x, vector.Tanh) }

// Sigmoid returns 1 / (1 + e^-x) for each entry.
func (t *Tape) Sigmoid(x Value) Value { return t.curve("Sigmoid", x, vector.Sigmoid) }

// GELU returns x·Φ(x) for each entry, where Φ is the standard normal
// distribution function, to within 2e-7. This is PyTorch's default form.
// [Tape.GELUTanh] is faster.
func (t *Tape) GELU(x Value) Value { return t.curve("GELU", x, vector.GELU) }

// Exp returns e to the power of each entry.
func (t *Tape) Exp(x Value) Value { return t.curve("Exp", x, vector.Exp) }

// Log returns the natural logarithm of each entry.
func (t *Tape) Log(x Value) Value { return t.curve("Log", x, vector.Log) }

// Sqrt returns the square root of each entry.
func (t *Tape) Sqrt(x Value) Value { return t.curve("Sqrt", x, vector.Sqrt) }

func (t *Tape) curve(name string, x Value, loop func(y, slopes, x []float32)) Value {
	if !t.begin(name, x) {
		return Value{}
	}
	y := t.emptyLike(x.view())
	slopes := y // which the loop then overwrites
	if x.needsGrad() {
		slopes = t.emptyLike(y)
	}
	return t.recordSlopes(t.map2(loop, float64Grain, y, slopes, x.dense()), slopes)
}
