// Package sample says which rows are held out, and which each replica gets at each step. It knows rows only by their numbers.
package sample

import (
	"sync"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/data/cache"
)

// These keys keep the random numbers here apart from each other, and from all others of the same seed.
const (
	splitStream   = 0x73706c6974     // "split"
	epochStream   = 0x65706f6368     // "epoch"
	augmentStream = 0x6175676d656e74 // "augment"
)

// A Sampler says which rows a replica gets at a step. The answer depends on its
// arguments alone; the Sampler only remembers one epoch's order, so calls at the
// same time must be for the same step.
type Sampler struct {
	rows     int
	label    func(row int32) int32
	seed     uint64
	batch    int
	replicas int

	mu    sync.Mutex
	epoch int64 // whose order is held
	order []int32

	shuffled, places, starts []int32 // for arrange
	scratch                  cache.Scratch
}

// NewSampler takes each row's class, which is 0 for all if there are no classes. The counts must be above zero.
func NewSampler(rows int, label func(row int32) int32, seed uint64, batch, replicas int) *Sampler {
	return &Sampler{rows: rows, label: label, seed: seed, batch: batch, replicas: replicas, epoch: -1}
}

// StepsPerEpoch counts the batches that use every row once, the short last one included.
func StepsPerEpoch(rows, batch int) int64 { return int64((rows + batch - 1) / batch) }

// Epoch returns a step's epoch, which counts from 0.
func (s *Sampler) Epoch(step int64) int64 { return (step - 1) / StepsPerEpoch(s.rows, s.batch) }

// Rows returns a replica's share of the batch at a step, which counts from 1.
// It may be empty, and is valid until a call for another step, or until the Sampler is garbage.
func (s *Sampler) Rows(step int64, replica int) []int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	steps := StepsPerEpoch(s.rows, s.batch)
	if epoch := s.Epoch(step); epoch != s.epoch {
		s.arrange(epoch)
	}
	start := int((step-1)%steps) * s.batch
	batch := s.order[start:min(start+s.batch, len(s.order))]
	from, to := Share(len(batch), replica, s.replicas)
	return batch[from:to]
}

// arrange shuffles the rows and spreads each class evenly through the epoch, so
// that every batch has the classes in the set's proportions. That takes the
// classes' share out of the gradient's noise, most of all in a short last batch.
func (s *Sampler) arrange(epoch int64) {
	if s.epoch = epoch; s.order == nil {
		zeros := func(length int) []int32 { return cache.Zeros[int32](&s.scratch, length) }
		s.order, s.shuffled, s.places, s.starts = zeros(s.rows), zeros(s.rows), zeros(s.rows), zeros(s.rows+1)
	}
	var sizes []int64
	for row := range s.shuffled {
		s.shuffled[row] = int32(row)
		class := int(s.label(int32(row)))
		if class >= len(sizes) {
			sizes = append(sizes, make([]int64, class+1-len(sizes))...)
		}
		sizes[class]++
	}
	source := detmath.NewSource(epochStream, s.seed, uint64(epoch))
	shuffle(s.shuffled, source)

	// The k-th row of a class falls at random within the k-th of its equal stretches of the epoch.
	n, seen := len(s.order), make([]int64, len(sizes))
	clear(s.starts)
	for i, row := range s.shuffled {
		class := s.label(row)
		s.places[i] = int32((seen[class]*int64(n) + int64(source.Below(n))) / sizes[class])
		seen[class]++
		s.starts[s.places[i]+1]++
	}
	// A counting sort by place.
	for place := range n {
		s.starts[place+1] += s.starts[place]
	}
	for i, place := range s.places {
		s.order[s.starts[place]] = s.shuffled[i]
		s.starts[place]++
	}
}

// Share returns a replica's part of n rows. Parts differ by at most one row, and
// the lower replicas get the larger ones, so that replica 0 has a row if any has.
func Share(n, replica, replicas int) (from, to int) {
	start := func(replica int) int { return replica*(n/replicas) + min(replica, n%replicas) }
	return start(replica), start(replica + 1)
}

// shuffle is Fisher and Yates's, written out so that no release of Go can change
// a run.
func shuffle(rows []int32, source *detmath.Source) {
	for i := len(rows) - 1; i > 0; i-- {
		j := source.Below(i + 1)
		rows[i], rows[j] = rows[j], rows[i]
	}
}
