package sample

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/data/cache"
)

// MaxRows keeps a row's number within an int32.
const MaxRows = 2_000_000_000

// A Split divides the rows of a training file. Its lists last as long as the scratch that they were made with.
type Split struct{ Train, Validation []int32 }

// Sequence returns the numbers of n rows.
func Sequence(scratch *cache.Scratch, n int) []int32 { return number(cache.Zeros[int32](scratch, n)) }

// InOrder is [Sequence] in memory.
func InOrder(n int) []int32 { return number(make([]int32, n)) }

func number(rows []int32) []int32 {
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// heldOut is at least one row, unless that would leave none to train on.
func heldOut(n int, fraction float64) int {
	return min(max(int(math.Round(float64(float64(n)*fraction))), 1), n-1)
}

// AtRandom holds out a fraction of n rows, which may be 0.
func AtRandom(scratch *cache.Scratch, n int, fraction float64, seed uint64) Split {
	rows := Sequence(scratch, n)
	if fraction == 0 {
		return Split{Train: rows}
	}
	held := heldOut(n, fraction)
	shuffle(rows, detmath.NewSource(splitStream, seed, 0))
	return Split{rows[held:], rows[:held]}
}

// GroupKey puts the groups, which are known by a hash, in a random order.
func GroupKey(group, seed uint64) uint64 {
	var source detmath.Source
	source.Seed(splitStream, seed, 1, group)
	return source.Uint64()
}

// AboveKey holds out the rows with the highest keys, and never parts rows with one key. It comes as near to the fraction as that allows.
// It returns the lowest key that is held out, and holds out nothing if all the keys are equal.
func AboveKey(scratch *cache.Scratch, keys []uint64, fraction float64) (s Split, lowest uint64) {
	n, sorted := len(keys), cache.Zeros[uint64](scratch, len(keys))
	copy(sorted, keys)
	slices.Sort(sorted)
	rows := Sequence(scratch, n)
	if sorted[0] == sorted[n-1] {
		return Split{Train: rows}, 0
	}
	wanted := n - heldOut(n, fraction)
	cut, _ := slices.BinarySearch(sorted, sorted[wanted])
	if next, _ := slices.BinarySearch(sorted, sorted[wanted]+1); cut == 0 || next > wanted && next < n && next-wanted < wanted-cut {
		cut = next
	}
	s = Split{rows[:0:cut], rows[cut:cut]}
	for row, key := range keys {
		if key < sorted[cut] {
			s.Train = append(s.Train, int32(row))
		} else {
			s.Validation = append(s.Validation, int32(row))
		}
	}
	return s, sorted[cut]
}

// WithinClasses holds out the same share of each class, as a class may have only a few rows. Each keeps one to train on.
// It takes each row's class, or nil for rows without classes.
func WithinClasses(n int, labels []int32, fraction float64, seed uint64) (s Split) {
	if len(labels) == 0 {
		labels = make([]int32, n)
	}
	rows, toHold := InOrder(n), make([]int, slices.Max(labels)+1)
	for _, class := range labels {
		toHold[class]++
	}
	for class, size := range toHold {
		toHold[class] = min(int(math.Round(float64(float64(size)*fraction))), size-1)
	}
	shuffle(rows, detmath.NewSource(splitStream, seed, 0))
	for _, row := range rows {
		if class := labels[row]; toHold[class] > 0 {
			toHold[class]--
			s.Validation = append(s.Validation, row)
		} else {
			s.Train = append(s.Train, row)
		}
	}
	slices.Sort(s.Validation) // so that it reads the file from start to end
	return s
}

// IsHeldOut has an entry for each of n rows.
func (s Split) IsHeldOut(scratch *cache.Scratch, n int) []bool {
	held := cache.Zeros[bool](scratch, n)
	for _, row := range s.Validation {
		held[row] = true
	}
	return held
}
