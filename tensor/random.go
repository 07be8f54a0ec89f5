package tensor

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

// significandBits is the precision of each float dtype.
var significandBits = [...]int{Float16: 11, BFloat16: 8, Float32: 24, Float64: 53}

// Uniform returns a float tensor of uniform numbers in [0, 1). It takes one
// number from source for each entry, in row-major order. For a source named by
// keys, such as a seed and a step, see
// [github.com/lockstep/lockstep/tensor/portable.NewSource].
func Uniform(source rand.Source, d DType, dims ...int) (Tensor, error) {
	t, err := sampleSpace("Uniform", source, d, dims)
	if err != nil {
		return Tensor{}, err
	}
	// With more bits than the dtype holds, a number could round up to 1.
	bits := significandBits[d]
	unit := math.Ldexp(1, -bits)
	return t.mapFloats("Uniform", func(float64) float64 { return float64(source.Uint64()>>(64-bits)) * unit })
}

// Normal is [Uniform] for standard normal numbers, and takes two numbers from
// source for each entry.
func Normal(source rand.Source, d DType, dims ...int) (Tensor, error) {
	t, err := sampleSpace("Normal", source, d, dims)
	if err != nil {
		return Tensor{}, err
	}
	return t.mapFloats("Normal", func(float64) float64 { return detmath.Normal(source) })
}

// sampleSpace returns one zero, broadcast to the shape of a sample.
func sampleSpace(op string, source rand.Source, d DType, dims []int) (Tensor, error) {
	if source == nil {
		return Tensor{}, fmt.Errorf("tensor: %s: got no source", op)
	}
	if !d.IsFloat() {
		return Tensor{}, errUndefined(op, d)
	}
	zero := Tensor{dtype: d, data: alignedBytes(d.Size())}
	return zero.stretch(op, dims)
}
