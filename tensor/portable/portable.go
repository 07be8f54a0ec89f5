// Package portable has maths on plain float64 that gives the same bits on every
// CPU, for your own loops.
//
// The elementary functions of package math differ between CPUs in their last
// bit, and so do math/rand's NormFloat64 and ExpFloat64. Those here do not.
// Their special cases are those of package math, and all but [Sigmoid] are
// within one unit in the last place. What IEEE 754 defines exactly needs no
// stand-in: + - × ÷, math.Sqrt, math.FMA, math.Abs, math.Floor and their kin.
//
// One hazard remains. Go may fuse x*y + z into one operation, and does on some
// CPUs only. Converting the product forbids that: write float64(x*y) + z.
package portable

import (
	"math/rand/v2"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

// Exp returns e^x.
func Exp(x float64) float64 { return detmath.Exp(x) }

// Log returns the natural logarithm of x.
func Log(x float64) float64 { return detmath.Log(x) }

// Pow returns x^y.
func Pow(x, y float64) float64 { return detmath.Pow(x, y) }

// Tanh returns the hyperbolic tangent of x.
func Tanh(x float64) float64 { return detmath.Tanh(x) }

// Sigmoid returns 1 / (1 + e^-x), without overflow on the way.
func Sigmoid(x float64) float64 { return detmath.Sigmoid(x) }

// Cos returns the cosine of x radians.
func Cos(x float64) float64 { return detmath.Cos(x) }

// Sin returns the sine of x radians.
func Sin(x float64) float64 { return detmath.Sin(x) }

// NewSource returns the stream of random numbers named by keys, such as a seed,
// a step and a replica. The same keys in the same order give the same stream,
// so there is no state to save. It serves one goroutine, and is not cryptographic.
func NewSource(keys ...uint64) rand.Source { return detmath.NewSource(keys...) }

// Uniform returns a uniform number in [0, 1), using one number of source.
func Uniform(source rand.Source) float64 { return float64(float64(source.Uint64()>>11) * 0x1p-53) }

// Normal returns a standard normal number, using two numbers of source.
func Normal(source rand.Source) float64 { return detmath.Normal(source) }
