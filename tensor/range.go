package tensor

import (
	"errors"
	"fmt"
	"math"
	"sort"
)

// Number is the set of Go types that can describe a range.
type Number interface {
	int | integer | float32 | float64
}

// RangeLen returns how many of start, start+delta, … come before limit. It is
// never negative. A delta of 0, an argument that is not finite and a length
// that overflows an int are errors.
//
// For floats it is (limit-start)/delta rounded up, less any values at the end
// that round to limit or beyond, so a range never holds its limit.
func RangeLen[T Number](start, limit, delta T) (int, error) {
	return rangeLen("RangeLen", start, limit, delta)
}

// Range returns the [RangeLen] values start, start+delta, … as a vector, of
// int64 if T is int. A float is computed from its index, so errors do not add up.
func Range[T Number](start, limit, delta T) (Tensor, error) {
	n, err := rangeLen("Range", start, limit, delta)
	if err != nil {
		return Tensor{}, err
	}
	t, err := allocate("Range", rangeDType[T](), []int{n})
	if err != nil {
		return Tensor{}, err
	}
	chunk := castChunk{from: t.dtype}
	for done := 0; done < n; done += chunk.n {
		chunk.n = min(castChunkLen, n-done)
		for i := range chunk.n {
			if t.dtype.IsFloat() {
				chunk.real[i] = floatInRange(start, delta, done+i)
			} else {
				chunk.ints[i] = int64(start) + int64(done+i)*int64(delta) // wraps back into range
			}
		}
		chunk.store(&t, done)
	}
	return t, nil
}

func rangeDType[T Number]() DType {
	name := fmt.Sprintf("%T", T(0))
	if d, err := ParseDType(name); err == nil {
		return d
	}
	return Int64
}

func floatInRange[T Number](start, delta T, i int) float64 {
	return float64(T(math.FMA(float64(i), float64(delta), float64(start))))
}

func rangeLen[T Number](op string, start, limit, delta T) (int, error) {
	refuse := func(fault error) (int, error) {
		return 0, fmt.Errorf("tensor: %s: the range from %v to %v by %v %w", op, start, limit, delta, fault)
	}
	before := func(a, b T) bool { return delta > 0 && a < b || delta < 0 && a > b }
	from, to, by := float64(start), float64(limit), float64(delta)
	largest := max(math.Abs(from), math.Abs(to), math.Abs(by))
	switch {
	case delta == 0:
		return refuse(errors.New("never moves: delta must not be 0"))
	case math.IsNaN(largest) || math.IsInf(largest, 0):
		return refuse(errors.New("is not finite"))
	case !before(start, limit):
		return 0, nil
	}
	if T(1)/T(2) == 0 { // an integer, whose span always fits a uint64
		span, step := uint64(limit)-uint64(start), uint64(delta)
		if delta < 0 {
			span, step = -span, -step
		}
		if n := (span-1)/step + 1; n <= math.MaxInt {
			return int(n), nil
		}
		return refuse(fmt.Errorf("is %w: its length overflows", ErrTooLarge))
	}
	steps := (to - from) / by
	if math.IsInf(to-from, 0) {
		steps = to/by - from/by
	}
	if steps >= math.MaxInt {
		return refuse(fmt.Errorf("is %w: its length overflows", ErrTooLarge))
	}
	most := max(1, int(math.Ceil(steps)))
	return sort.Search(most, func(i int) bool { return !before(T(floatInRange(start, delta, i)), limit) }), nil
}
