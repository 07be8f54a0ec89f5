package tensor

import (
	"math"
	"math/bits"
	"sync"
)

// Cast returns a new tensor with t's elements converted to dtype d. Every case
// is defined, and gives the same bits on every CPU:
//
//   - To a float, a value is rounded once, to nearest with ties to even, and
//     overflows to infinity. Every NaN becomes the positive, quiet one.
//   - From a float to an integer, it is truncated towards zero and clamped to
//     the integer's range. NaN becomes 0.
//   - From an integer to an integer, it wraps.
//   - From complex to real, the imaginary part is dropped.
//   - To bool, whatever is not zero is true. From bool, true is 1.
func Cast(t Tensor, d DType) (Tensor, error) {
	if !t.Valid() {
		return Tensor{}, errNone("Cast")
	}
	dst, err := allocate("Cast", d, t.dims[:t.rank])
	if err != nil {
		return Tensor{}, err
	}
	for done, chunk := range t.chunks {
		chunk.store(&dst, done)
	}
	return dst, nil
}

// chunks yields t's elements in row-major order, each chunk with the number of
// elements before it.
func (t *Tensor) chunks(yield func(int, *castChunk) bool) {
	chunk := castChunks.Get().(*castChunk)
	defer castChunks.Put(chunk)
	done := 0
	w := newWalk(t)
	chunk.clear(min(castChunkLen, w.n))
	for w.next() {
		for i := 0; i < w.n; i += chunk.n {
			chunk.n = min(castChunkLen, w.n-i)
			chunk.load(t, w.at[0]+i*w.step[0], w.step[0])
			if !yield(done, chunk) {
				return
			}
			done += chunk.n
		}
	}
}

// Chunks are pooled because whatever is passed to a function value escapes to the heap.
var castChunks = sync.Pool{New: func() any { return new(castChunk) }}

func (c *castChunk) clear(n int) {
	clear(c.ints[:n])
	clear(c.real[:n])
	clear(c.imag[:n])
}

// castChunkLen keeps a chunk within the first-level cache.
const castChunkLen = 256

// A castChunk holds some elements exactly, in the widest type of their kind,
// so that a cast needs a loop for each dtype and not for each pair of them.
type castChunk struct {
	n          int
	from       DType
	ints       [castChunkLen]int64 // integers and bools; a uint64 as its bits
	real, imag [castChunkLen]float64
}

func (c *castChunk) load(t *Tensor, at, step int) {
	c.from = t.dtype
	ints, reals := c.ints[:c.n], c.real[:c.n]
	switch t.dtype {
	case Float16:
		from := storage[F16](t)[at:]
		for i := range reals {
			reals[i] = float64(from[i*step].Float32())
		}
	case BFloat16:
		from := storage[BF16](t)[at:]
		for i := range reals {
			reals[i] = float64(from[i*step].Float32())
		}
	case Float32:
		convertRun(reals, storage[float32](t)[at:], step)
	case Float64:
		convertRun(reals, storage[float64](t)[at:], step)
	case Int8:
		convertRun(ints, storage[int8](t)[at:], step)
	case Int16:
		convertRun(ints, storage[int16](t)[at:], step)
	case Int32:
		convertRun(ints, storage[int32](t)[at:], step)
	case Int64, Uint64:
		convertRun(ints, storage[int64](t)[at:], step)
	case Uint8, Bool:
		convertRun(ints, storage[uint8](t)[at:], step)
	case Uint16:
		convertRun(ints, storage[uint16](t)[at:], step)
	case Uint32:
		convertRun(ints, storage[uint32](t)[at:], step)
	case Complex64:
		convertRun(reals, storage[float32](t)[2*at:], 2*step)
		convertRun(c.imag[:c.n], storage[float32](t)[2*at+1:], 2*step)
	case Complex128:
		convertRun(reals, storage[float64](t)[2*at:], 2*step)
		convertRun(c.imag[:c.n], storage[float64](t)[2*at+1:], 2*step)
	}
}

func convertRun[To, From integer | float32 | float64](to []To, from []From, step int) {
	for i := range to {
		to[i] = To(from[i*step])
	}
}

func (c *castChunk) holdsIntegers() bool { return c.from.IsInteger() || c.from == Bool }

func (c *castChunk) store(t *Tensor, at int) {
	switch t.dtype {
	case Int8:
		storeIntegers[int8](c, t, at, math.MinInt8, math.MaxInt8)
	case Int16:
		storeIntegers[int16](c, t, at, math.MinInt16, math.MaxInt16)
	case Int32:
		storeIntegers[int32](c, t, at, math.MinInt32, math.MaxInt32)
	case Int64:
		storeIntegers[int64](c, t, at, math.MinInt64, math.MaxInt64)
	case Uint8:
		storeIntegers[uint8](c, t, at, 0, math.MaxUint8)
	case Uint16:
		storeIntegers[uint16](c, t, at, 0, math.MaxUint16)
	case Uint32:
		storeIntegers[uint32](c, t, at, 0, math.MaxUint32)
	case Uint64:
		storeIntegers[uint64](c, t, at, 0, math.MaxUint64)
	case Bool:
		to := storage[bool](t)[at:]
		for i := range c.n {
			// The arrays that the source's kind does not use stay zero.
			to[i] = c.ints[i] != 0 || c.real[i] != 0 || c.imag[i] != 0
		}
	default:
		c.storeFloats(t, at)
	}
}

func storeIntegers[T integer](c *castChunk, t *Tensor, at int, lowest, highest T) {
	to := storage[T](t)[at:][:c.n]
	if c.holdsIntegers() {
		convertRun(to, c.ints[:], 1)
		return
	}
	// Go leaves a conversion that is out of range to the CPU.
	for i, v := range c.real[:c.n] {
		switch {
		case v != v:
			to[i] = 0
		case v <= float64(lowest):
			to[i] = lowest
		case v >= float64(highest):
			to[i] = highest
		default:
			to[i] = T(v)
		}
	}
}

func (c *castChunk) storeFloats(t *Tensor, at int) {
	if c.holdsIntegers() {
		c.integersToReals(t.dtype != Float64 && t.dtype != Complex128)
	}
	for i, v := range c.real[:c.n] {
		switch t.dtype {
		case Float16:
			storage[F16](t)[at+i] = NewF16(narrowToOdd(v))
		case BFloat16:
			storage[BF16](t)[at+i] = NewBF16(narrowToOdd(v))
		case Float32:
			storage[float32](t)[at+i] = canonical32(v)
		case Float64:
			storage[float64](t)[at+i] = canonical64(v)
		case Complex64:
			storage[complex64](t)[at+i] = complex(canonical32(v), canonical32(c.imag[i]))
		default:
			storage[complex128](t)[at+i] = complex(canonical64(v), canonical64(c.imag[i]))
		}
	}
}

// integersToReals converts c.ints. If the values will be narrowed further,
// those above 53 bits are rounded to odd, so that only the last rounding counts.
func (c *castChunk) integersToReals(narrowed bool) {
	for i, v := range c.ints[:c.n] {
		magnitude, negative := uint64(v), v < 0 && c.from != Uint64
		if negative {
			magnitude = -magnitude
		}
		if excess := bits.Len64(magnitude) - 53; narrowed && excess > 0 {
			if lost := magnitude & (1<<excess - 1); lost != 0 {
				magnitude = (magnitude - lost) | 1<<excess
			}
		}
		c.real[i] = float64(magnitude)
		if negative {
			c.real[i] = -c.real[i]
		}
	}
}

// narrowToOdd rounds v to a float32 whose last bit is set if anything was
// lost. Rounding that to 16 bits is the same as rounding v itself.
func narrowToOdd(v float64) float32 {
	nearest := float32(v)
	if float64(nearest) == v || v != v {
		return nearest
	}
	truncated := math.Float32bits(nearest)
	if math.Abs(float64(nearest)) > math.Abs(v) {
		truncated--
	}
	return math.Float32frombits(truncated | 1)
}

func canonical32(v float64) float32 {
	if v != v {
		return math.Float32frombits(0x7fc00000)
	}
	return float32(v)
}

func canonical64(v float64) float64 {
	if v != v {
		return math.Float64frombits(0x7ff8000000000000)
	}
	return v
}
