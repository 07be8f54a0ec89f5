package fit

import (
	"math"
	"math/bits"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A tally counts numbers that a labelSet has already met, such as ages or pixels. A cell then touches one small slot,
// and not a map and three lists, which for a wide table are not in the CPU's caches.
type tally struct {
	slots []tallySlot // a power of two of them, at most half in use
	used  int
}

// A tallySlot without rows is free.
type tallySlot struct {
	key            uint64
	rows, spelling int32
}

// tallyKey is a number's bits if it has no text. A short text is packed into the bits of a NaN, which no number has.
func tallyKey(value float64, text string) (key uint64, fits bool) {
	const longest = 6
	if text == "" || len(text) > longest {
		return math.Float64bits(value), text == ""
	}
	key = math.MaxUint64
	for i := range len(text) {
		key = key<<8 | uint64(text[i])
	}
	return key, true
}

// find returns the key's slot, or the free one that is to be it.
func (t *tally) find(key uint64) *tallySlot {
	const golden = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(key, golden)
	for i := (high ^ low) * golden >> 32; ; i++ {
		if slot := &t.slots[i&uint64(len(t.slots)-1)]; slot.key == key || slot.rows == 0 {
			return slot
		}
	}
}

// addAgain counts a number that has been counted before in the same text, which may be empty as in a [cell.Row].
// The count shows only after settle.
func (s *labelSet) addAgain(value float64, text string) (added bool) {
	key, fits := tallyKey(value, text)
	if !fits {
		id, known := s.bySpelling[text]
		if known {
			s.count(id, 1)
		}
		return known
	}
	if size := len(s.again.slots); 2*s.again.used >= size {
		s.settle()
		s.again.slots = make([]tallySlot, max(2*size, 16))
	}
	slot := s.again.find(key)
	if slot.rows == 0 {
		id, known := s.bySpelling[cell.Row{Cells: []string{text}, Numbers: []float64{value}}.Text(0)]
		if !known {
			return false
		}
		slot.key, slot.spelling = key, id
		s.again.used++
	}
	slot.rows++
	return true
}

// settle moves the tally's counts to the labels.
func (s *labelSet) settle() {
	for _, slot := range s.again.slots {
		if slot.rows > 0 {
			s.count(slot.spelling, int(slot.rows))
		}
	}
	s.again = tally{}
}
