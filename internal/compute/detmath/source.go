package detmath

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// Source is a counter-based source of random numbers: its i-th number is a
// hash of its keys and i, so a stream needs no saved state and can be read in
// any order. It implements math/rand/v2.Source, and is not cryptographic.
type Source struct {
	// Two words, so that streams with different keys are not shifted copies
	// of one sequence.
	offset, mask uint64
	counter      uint64
}

// golden is 2^64 divided by the golden ratio, made odd.
const golden = 0x9e3779b97f4a7c15

// NewSource returns the stream named by keys, such as a seed, a step and a
// replica. The order and the number of the keys matter.
func NewSource(keys ...uint64) *Source {
	s := new(Source)
	s.Seed(keys...)
	return s
}

// Seed moves s to the start of the stream named by keys.
func (s *Source) Seed(keys ...uint64) {
	offset, mask := uint64(golden), uint64(len(keys))
	for _, key := range keys {
		offset = mix(offset+key) + mask
		mask = mix(mask + offset + golden)
	}
	*s = Source{offset: offset, mask: mask}
}

// Uint64 returns the next number of the stream.
func (s *Source) Uint64() uint64 {
	s.counter++
	return s.At(s.counter - 1)
}

// At returns the i-th number of the stream, from 0, without moving s.
func (s *Source) At(i uint64) uint64 {
	return mix(mix(s.offset+i*golden) ^ s.mask)
}

// mix is SplitMix64's finaliser: a bijection in which every input bit reaches
// every output bit.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Below scales the next number of the stream to [0, n). For an n that fits an int32, the bias is under 2⁻³³.
func (s *Source) Below(n int) int {
	scaled, _ := bits.Mul64(s.Uint64(), uint64(n))
	return int(scaled)
}

// Float64 returns a uniform number in [0, 1), using one number of the stream.
func (s *Source) Float64() float64 { return unit(s.Uint64()) }

func unit(word uint64) float64 { return float64(float64(word>>11) * 0x1p-53) }

// Normal returns a standard normal number by Box and Muller's method, using two
// numbers of the stream. Use it in place of rand.Rand's NormFloat64, which
// calls math.Exp and math.Log.
func (s *Source) Normal() float64 { return boxMuller(s.Uint64(), s.Uint64()) }

// Normal is [Source.Normal] for any source.
func Normal(s rand.Source) float64 { return boxMuller(s.Uint64(), s.Uint64()) }

func boxMuller(first, second uint64) float64 {
	radius := math.Sqrt(-2 * Log(1-unit(first)))
	return float64(radius * Cos(2*math.Pi*unit(second)))
}
