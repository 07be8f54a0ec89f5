package fit

import (
	"cmp"
	"fmt"
	"math"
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
	again      tally
}

type counted struct {
	cell.Label
	rows int
}

// A spelling is kept small, as each column of a wide table may have a thousand.
type spelling struct {
	text  string
	rows  int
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
	s.count(id, 1)
	return true
}

func (s *labelSet) count(spelling int32, rows int) {
	s.spellings[spelling].rows += rows
	s.labels[s.spellings[spelling].label].rows += rows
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
	s.spellings = append(s.spellings, spelling{text: l.Spelling, label: label})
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

// spelled returns each spelling as a label of its own.
func (s *labelSet) spelled() []counted {
	labels := make([]counted, len(s.spellings))
	for i, spelling := range s.spellings {
		labels[i] = counted{cell.NewLabel(spelling.text), spelling.rows}
	}
	return labels
}

// distinct returns the labels as a model is to tell them apart. Numbers are compared by their
// values only where every label is a plain number. Among codes they are verbatim, as 1.1 and 1.10 may differ.
func (s *labelSet) distinct() (labels []counted, verbatim bool) {
	spellings := s.spelled()
	isNumber := func(l counted) bool { return l.IsNumber }
	isCode := func(l counted) bool {
		return !l.IsPlainNumber() && !cell.IsUsualBlank(l.Spelling) && !cell.IsUsualMissing(l.Spelling)
	}
	if !slices.ContainsFunc(spellings, isNumber) || !slices.ContainsFunc(spellings, isCode) {
		return slices.Clone(s.labels), false
	}
	places := map[string]int{}
	for _, l := range spellings {
		if place, ok := places[l.VerbatimKey()]; ok {
			labels[place].rows += l.rows
		} else {
			labels, places[l.VerbatimKey()] = append(labels, l), len(labels)
		}
	}
	return labels, true
}

// mergedNumbers returns two spellings of one number that might be meant to differ, as 1.1 and 1.10 might.
func (s *labelSet) mergedNumbers() (note string) {
	for i, l := range s.spelled() {
		if first := s.labels[s.spellings[i].label]; l.IsNumber && l.VerbatimKey() != first.VerbatimKey() {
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
