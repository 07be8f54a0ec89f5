package tensor

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

// Exp returns e to the power of each entry of a float tensor.
func Exp(t Tensor) (Tensor, error) {
	if t.dtype == Float32 {
		return t.mapFloats("Exp", func(x float64) float64 { return float64(detmath.Exp32(float32(x))) })
	}
	return t.mapFloats("Exp", detmath.Exp)
}

// Log returns the natural logarithm of each entry of a float tensor.
func Log(t Tensor) (Tensor, error) { return t.mapFloats("Log", detmath.Log) }

// Tanh returns the hyperbolic tangent of each entry of a float tensor.
func Tanh(t Tensor) (Tensor, error) { return t.mapFloats("Tanh", detmath.Tanh) }

// Sigmoid returns 1 / (1 + e^-x) for each entry x of a float tensor.
func Sigmoid(t Tensor) (Tensor, error) { return t.mapFloats("Sigmoid", detmath.Sigmoid) }

// Cos returns the cosine of each entry of a float tensor, in radians.
func Cos(t Tensor) (Tensor, error) { return t.mapFloats("Cos", detmath.Cos) }

// Sin returns the sine of each entry of a float tensor, in radians.
func Sin(t Tensor) (Tensor, error) { return t.mapFloats("Sin", detmath.Sin) }

// Sqrt returns the square root of each entry of a float tensor.
func Sqrt(t Tensor) (Tensor, error) { return t.mapFloats("Sqrt", math.Sqrt) }

// Map returns f of each entry of a float tensor, rounded once to its dtype.
// Entries are visited in row-major order.
func Map(t Tensor, f func(float64) float64) (Tensor, error) {
	if f == nil {
		return Tensor{}, fmt.Errorf("tensor: Map: got no function for %s", t)
	}
	return t.mapFloats("Map", f)
}

// Negate returns the negative of each entry. Integers wrap.
func Negate(t Tensor) (Tensor, error) {
	switch {
	case t.dtype.IsInteger():
		return t.negateIntegers("Negate")
	case t.dtype.IsComplex():
		return t.mapChunks("Negate", t.dtype, func(c *castChunk) {
			for i := range c.n {
				c.real[i], c.imag[i] = -c.real[i], -c.imag[i]
			}
		})
	case t.dtype == Bool:
		return Tensor{}, errUndefined("Negate", Bool)
	}
	return t.mapFloats("Negate", func(x float64) float64 { return -x })
}

func (t *Tensor) negateIntegers(op string) (Tensor, error) {
	zero := Tensor{dtype: t.dtype, data: alignedBytes(t.dtype.Size())}
	return subtraction.apply(op, &zero, t)
}

// Abs returns the magnitude of each entry. That of a complex number is a float
// of the same precision, and that of the lowest integer wraps to itself.
func Abs(t Tensor) (Tensor, error) {
	switch t.dtype {
	case Uint8, Uint16, Uint32, Uint64, Bool:
		return t.cloneFor("Abs")
	case Int8, Int16, Int32, Int64:
		negated, err := t.negateIntegers("Abs")
		if err != nil {
			return Tensor{}, err
		}
		return negated, maximum.into("Abs", &negated, &negated, &t)
	case Complex64, Complex128:
		return t.mapChunks("Abs", t.complexPart(0).dtype, func(c *castChunk) {
			for i := range c.n {
				c.real[i] = modulus(c.real[i], c.imag[i])
			}
		})
	default:
		return t.mapFloats("Abs", math.Abs)
	}
}

func (t *Tensor) expectFloat(op string) error {
	if !t.Valid() {
		return errNone(op)
	}
	if !t.dtype.IsFloat() {
		return fmt.Errorf("tensor: %s: not defined for %s; Cast it to a float first", op, t.typeText())
	}
	return nil
}

func (t *Tensor) mapFloats(op string, f func(float64) float64) (Tensor, error) {
	if err := t.expectFloat(op); err != nil {
		return Tensor{}, err
	}
	if t.dtype == Float32 {
		dst, err := t.cloneFor(op)
		data := storage[float32](&dst)
		for i, v := range data {
			data[i] = canonical32(f(float64(v)))
		}
		return dst, err
	}
	return t.mapChunks(op, t.dtype, func(c *castChunk) {
		for i, v := range c.real[:c.n] {
			c.real[i] = f(v)
		}
	})
}

// mapChunks is [Cast], with a change to each chunk on its way.
func (t *Tensor) mapChunks(op string, d DType, change func(*castChunk)) (Tensor, error) {
	dst, err := allocate(op, d, t.dims[:t.rank])
	if err != nil {
		return Tensor{}, err
	}
	for done, chunk := range t.chunks {
		change(chunk)
		chunk.store(&dst, done)
	}
	return dst, nil
}
