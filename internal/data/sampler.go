package data

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/detmath"
)

// These keys keep the random numbers here apart from each other, and from all others of the same seed.
const (
	splitStream = 0x73706c6974 // "split"
	epochStream = 0x65706f6368 // "epoch"
)

// A Sampler says which rows a replica gets at a step. The answer depends on its
// arguments alone; the Sampler only remembers one epoch's order, so one
// goroutine uses it at a time.
type Sampler struct {
	seed     uint64
	batch    int
	replicas int
	epoch    int64 // whose order is held
	order    []int32
}

// NewSampler returns a Sampler for a set of rows. All counts must be above zero.
func NewSampler(seed uint64, rows, batch, replicas int) *Sampler {
	return &Sampler{seed: seed, batch: batch, replicas: replicas, epoch: -1, order: make([]int32, rows)}
}

// StepsPerEpoch counts the batches that use every row once, the short last one included.
func StepsPerEpoch(rows, batch int) int64 { return int64((rows + batch - 1) / batch) }

// Rows returns a replica's share of the batch at a step, which counts from 1.
// It may be empty, and is valid until the next call.
func (s *Sampler) Rows(step int64, replica int) []int32 {
	steps := StepsPerEpoch(len(s.order), s.batch)
	if epoch := (step - 1) / steps; epoch != s.epoch {
		s.epoch = epoch
		for i := range s.order {
			s.order[i] = int32(i)
		}
		shuffle(s.order, epochStream, s.seed, uint64(epoch))
	}
	start := int((step-1)%steps) * s.batch
	batch := s.order[start:min(start+s.batch, len(s.order))]
	from, to := Share(len(batch), replica, s.replicas)
	return batch[from:to]
}

// Share returns a replica's part of n rows. Parts differ by at most one row, and
// the lower replicas get the larger ones, so that replica 0 has a row if any has.
func Share(n, replica, replicas int) (from, to int) {
	start := func(replica int) int { return replica*(n/replicas) + min(replica, n%replicas) }
	return start(replica), start(replica + 1)
}

// shuffle is Fisher and Yates's, written out so that no release of Go can change
// a run. Scaling 64 random bits to the range has a bias below 2⁻³⁶.
func shuffle(rows []int32, stream, seed, epoch uint64) {
	source := detmath.NewSource(stream, seed, epoch)
	for i := len(rows) - 1; i > 0; i-- {
		j, _ := bits.Mul64(source.Uint64(), uint64(i+1))
		rows[i], rows[j] = rows[j], rows[i]
	}
}
