package summary

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/tensor"
)

// maxBuckets is part of the stored format. It leaves at least twice the 30 that TensorBoard draws.
const maxBuckets = 128

// grid is a histogram's buckets. Their edges are the multiples of a power of two, so that placing an
// element rounds nothing on any CPU, and a wider grid's buckets are whole buckets of a narrower one.
type grid struct {
	exponent int     // a bucket is 2^exponent wide
	scale    float64 // 2^-exponent
	first    int64   // the first bucket starts at this many widths
	len      int
}

// gridFor returns the finest grid that covers low to high, which are finite, in maxBuckets.
func gridFor(low, high float64) grid {
	// No bucket is narrower than the gap between floats, or than the least normal float.
	_, magnitude := math.Frexp(max(-low, high, math.SmallestNonzeroFloat64))
	for exponent := max(magnitude-53, -1022); ; exponent++ {
		scale := math.Ldexp(1, -exponent)
		first := widths(low, scale)
		if n := widths(high, scale) - first + 1; n <= maxBuckets {
			return grid{exponent, scale, first, int(n)}
		}
	}
}

// widths returns the floor of v*scale, also where the product underflows to -0.
func widths(v, scale float64) int64 {
	scaled := float64(v * scale)
	if scaled == 0 && v < 0 {
		return -1
	}
	return int64(math.Floor(scaled))
}

// edge returns where bucket i starts.
func (g grid) edge(i int) float64 { return math.Ldexp(float64(g.first+int64(i)), g.exponent) }

// HistogramValue returns the Value that holds the histogram of t's elements, each taken as a float64.
// t has any dtype but a complex one, and any size.
func HistogramValue(t tensor.Tensor) (Value, error) {
	dtype := t.DType()
	switch {
	case !t.Valid():
		return Value{}, errNoTensor
	case dtype.IsComplex():
		return Value{}, fmt.Errorf("a histogram is of real numbers, not %v", dtype)
	case dtype == tensor.Float16 || dtype == tensor.BFloat16:
		dtype = tensor.Float32
	case dtype == tensor.Bool:
		dtype = tensor.Uint8
	}
	if dtype != t.DType() || !t.IsContiguous() {
		var err error
		if t, err = tensor.Cast(t, dtype); err != nil {
			return Value{}, err
		}
	}
	return counters[dtype](t)
}

var counters = map[tensor.DType]func(tensor.Tensor) (Value, error){
	tensor.Float32: count[float32], tensor.Float64: count[float64],
	tensor.Int8: count[int8], tensor.Int16: count[int16], tensor.Int32: count[int32], tensor.Int64: count[int64],
	tensor.Uint8: count[uint8], tensor.Uint16: count[uint16], tensor.Uint32: count[uint32], tensor.Uint64: count[uint64],
}

type realNumber interface {
	float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func count[T realNumber](t tensor.Tensor) (Value, error) {
	elements, err := tensor.Data[T](t)
	if err != nil {
		return Value{}, err
	}
	h, anyFinite := measure(elements)
	if anyFinite {
		g := gridFor(h.min, h.max)
		counts, scale, first := make([]int64, g.len), g.scale, g.first
		for _, element := range elements {
			if v := float64(element); v-v == 0 { // it is finite
				counts[widths(v, scale)-first]++
			}
		}
		h.counts = counts
	}
	return h.value(), nil
}

// measure fills in all but the buckets, and reports whether any element is finite.
func measure[T realNumber](elements []T) (h histogram, anyFinite bool) {
	low, high := math.Inf(1), math.Inf(-1)
	var sum, sumSquares float64
	for _, element := range elements {
		switch v := float64(element); {
		case v-v == 0:
			sum, sumSquares = sum+v, sumSquares+float64(v*v)
			if v < low {
				low = v
			}
			if v > high {
				high = v
			}
		case v > 0:
			h.posInf++
		case v < 0:
			h.negInf++
		default:
			h.nan++
		}
	}
	if low <= high {
		// Adding 0 turns -0 into 0, which would otherwise win by coming first.
		h.min, h.max, h.sum, h.sumSquares = low+0, high+0, sum, sumSquares
	}
	return h, low <= high
}
