package data

import (
	"math"

	"github.com/lockstep/lockstep/internal/compute/kernel"
)

// A Set is a list of rows with their targets.
type Set struct {
	encoder *Encoder
	// held has every row of a file. A table's features are packed, and an array's may be in bytes. Those of images stay on disk.
	held   Batch
	bytes  []byte
	images *imageFile
	rows   []int32 // which of those are in the set, as a split shares them
}

// Len returns the number of rows.
func (s *Set) Len() int { return len(s.rows) }

// label is 0 for every row, unless there is a single target of classes.
func (s *Set) label(row int32) int32 {
	if len(s.held.Labels) == 0 {
		return 0
	}
	return s.held.Labels[s.rows[row]]
}

// ClassCounts returns the number of rows in each class, or nil if [Encoder.Classes] is.
func (s *Set) ClassCounts() []int {
	if s.encoder.Classes() == nil {
		return nil
	}
	counts := make([]int, len(s.encoder.Classes()))
	for _, row := range s.rows {
		if label := s.held.Labels[row]; label >= 0 {
			counts[label]++
		}
	}
	return counts
}

// countMissing returns how many rows lack one of several targets.
func (s *Set) countMissing(target int) (missing int) {
	if s.encoder.SingleTarget() {
		return 0
	}
	for _, row := range s.rows {
		if math.IsNaN(float64(s.held.Targets[int(row)*len(s.encoder.targets)+target])) {
			missing++
		}
	}
	return missing
}

// Gather overwrites b with the given rows of the set. It fills b.Features in place if that has the capacity.
func (s *Set) Gather(b *Batch, rows []int32) error {
	e, held := s.encoder, &s.held
	b.reset(e.idColumns)
	if s.bytes != nil {
		s.touch(rows)
	}
	for _, row := range rows {
		at := int(s.rows[row])
		switch into := b.addRow(e.width); {
		case s.images != nil:
			if err := s.images.read(b, into, at); err != nil {
				return err
			}
		case s.bytes != nil:
			kernel.ScaleBytes(into, s.bytes[at*e.width:][:e.width])
		default:
			e.unpack(into, held.Features[at*e.packedWidth:][:e.packedWidth])
		}
		if e.Vocabulary() > 0 {
			b.Words = append(b.Words, held.Words[held.WordSplits[at]:held.WordSplits[at+1]]...)
		}
		b.endRow()
		for i, ids := range held.IDs {
			b.IDs[i] = append(b.IDs[i], ids[at])
		}
		if e.Classes() != nil {
			b.Labels = append(b.Labels, held.Labels[at])
		} else {
			b.Targets = append(b.Targets, held.Targets[at*len(e.targets):][:len(e.targets)]...)
		}
	}
	return nil
}

// touch reads a byte from each cache line of the rows, so that the waits for memory overlap.
//
//go:noinline
func (s *Set) touch(rows []int32) (sum byte) {
	const cacheLine = 64
	for _, row := range rows {
		bytes := s.bytes[int(s.rows[row])*s.encoder.width:][:s.encoder.width]
		for i := 0; i < len(bytes); i += cacheLine {
			sum += bytes[i]
		}
	}
	return sum
}
