package fit

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A labelSet counts the different labels of a target, or the categories of a column.
type labelSet struct {
	// labels are told apart by their keys, so 1 and 1.0 are one. Each is spelled as it was first seen.
	labels []counted
	byKey  map[string]int32

	spellings  []spelling
	bySpelling map[string]int32 // spares most rows the making of a key
	padded     bool             // some label has a leading zero
	lately     []lateNumber     // by a hash of the value
}

// A lateNumber is a cell that a labelSet has counted.
type lateNumber struct {
	value           float64
	text            string
	spelling, label int32
}

type counted struct {
	cell.Label
	rows int
}

type spelling struct {
	counted
	label int32
}

// add counts a cell, unless it is new and there are already most labels.
func (s *labelSet) add(text string, most int) (added bool) {
	id, ok := s.bySpelling[text]
	if !ok {
		if len(s.labels) == most {
			return false
		}
		id = s.addSpelling(cell.NewLabel(strings.Clone(text))) // or it would keep its whole block alive
	}
	s.spellings[id].rows++
	s.labels[s.spellings[id].label].rows++
	return true
}

// addAgain counts a number that has been counted before in the same text, which may be empty as in a [cell.Row].
// It is several times quicker than add, and takes as much memory again.
func (s *labelSet) addAgain(value float64, text string) (added bool) {
	if slots := 4 << bits.Len(uint(len(s.spellings))); len(s.lately) < slots {
		s.lately = slices.Repeat([]lateNumber{{value: math.NaN()}}, slots)
	}
	const golden = 0x9e3779b97f4a7c15
	pattern := math.Float64bits(value)
	slot, _ := bits.Mul64((pattern^pattern>>32)*golden, uint64(len(s.lately)))
	late := &s.lately[slot]
	if late.value != value || late.text != text {
		id, ok := s.bySpelling[cell.Row{Cells: []string{text}, Numbers: []float64{value}}.Text(0)]
		if !ok {
			return false
		}
		*late = lateNumber{value, s.spellings[id].Spelling[:len(text)], id, s.spellings[id].label} // Text would keep its block alive.
	}
	s.spellings[late.spelling].rows++
	s.labels[late.label].rows++
	return true
}

func (s *labelSet) addSpelling(l cell.Label) int32 {
	if s.byKey == nil {
		s.byKey, s.bySpelling = map[string]int32{}, map[string]int32{}
	}
	label, ok := s.byKey[l.Key]
	if !ok {
		label = int32(len(s.labels))
		s.labels, s.byKey[l.Key] = append(s.labels, counted{Label: l}), label
	}
	s.bySpelling[l.Spelling], s.padded = int32(len(s.spellings)), s.padded || cell.IsPadded(l.Spelling)
	s.spellings = append(s.spellings, spelling{counted{Label: l}, label})
	return s.bySpelling[l.Spelling]
}

// fillIndices adds the classes that no row has, if labels are indices, so that
// label n is output n as in PyTorch.
func (s *labelSet) fillIndices() {
	largest := 1.0
	for _, l := range s.labels {
		if !l.IsNumber || l.Number != math.Trunc(l.Number) || l.Number < 0 || l.Number >= maxClasses {
			return
		}
		largest = max(largest, l.Number)
	}
	for index := range int(largest) + 1 {
		s.add(strconv.Itoa(index), maxClasses)
	}
}

// distinct returns the labels as a model is to tell them apart. Numbers are compared by their
// values only where every label is a plain number. Among codes they are verbatim, as 1.1 and 1.10 may differ.
func (s *labelSet) distinct() (labels []counted, verbatim bool) {
	isNumber := func(l spelling) bool { return l.IsNumber }
	isCode := func(l spelling) bool {
		return !l.IsPlainNumber() && !cell.IsUsualBlank(l.Spelling) && !cell.IsUsualMissing(l.Spelling)
	}
	if !slices.ContainsFunc(s.spellings, isNumber) || !slices.ContainsFunc(s.spellings, isCode) {
		return slices.Clone(s.labels), false
	}
	places := map[string]int{}
	for _, l := range s.spellings {
		if place, ok := places[l.VerbatimKey()]; ok {
			labels[place].rows += l.rows
		} else {
			labels, places[l.VerbatimKey()] = append(labels, l.counted), len(labels)
		}
	}
	return labels, true
}

// mergedNumbers returns two spellings of one number that might be meant to differ, as 1.1 and 1.10 might.
func (s *labelSet) mergedNumbers() (note string) {
	for _, l := range s.spellings {
		if first := s.labels[l.label]; l.IsNumber && l.VerbatimKey() != first.VerbatimKey() {
			return fmt.Sprintf("%s and %s are one, as every value is a number", cell.Quote(first.Spelling), cell.Quote(l.Spelling))
		}
	}
	return ""
}

// commonestFirst orders labels by their rows.
func commonestFirst(a, b counted) int {
	return cmp.Or(b.rows-a.rows, strings.Compare(a.Key, b.Key), strings.Compare(a.Spelling, b.Spelling))
}

func sortedSpellings(labels []counted) []string {
	spellings := make([]string, 0, len(labels))
	for _, l := range slices.SortedFunc(slices.Values(labels), func(a, b counted) int { return cell.CompareLabels(a.Label, b.Label) }) {
		spellings = append(spellings, l.Spelling)
	}
	return spellings
}
