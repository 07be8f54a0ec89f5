package replica

import (
	"math/rand/v2"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

// Rand gives random numbers with the same bits on every CPU. It is a
// [rand.Source], but avoid the normal and exponential numbers of a [rand.Rand]
// on top of it: they differ between CPUs.
type Rand struct{ source detmath.Source }

// Uint64 returns 64 random bits.
func (r *Rand) Uint64() uint64 { return r.source.Uint64() }

// Float64 returns a uniform number in [0, 1).
func (r *Rand) Float64() float64 { return r.source.Float64() }

// Normal returns a number from the standard normal distribution.
func (r *Rand) Normal() float64 { return r.source.Normal() }

// IntN returns a uniform number in [0, n). Like [rand.IntN], it panics unless n is positive.
func (r *Rand) IntN(n int) int { return rand.New(r).IntN(n) } //nolint:gosec // reproducible on purpose
