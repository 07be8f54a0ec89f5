package data

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// manyClasses is where fractional labels stop looking like ratings and start looking like measurements.
const manyClasses = 100

// A classSet gives labels provisional IDs as they appear, and sorts them at the end.
type classSet struct {
	classes    []class
	byKey      map[string]int32
	bySpelling map[string]int32 // spares most rows the making of a key
}

type class struct {
	spelling string // as first seen
	key      string // the same for 1 and 1.0, and for "yes", "Yes" and "yes."
	isNumber bool
	number   float64
}

func newClass(label string) class {
	c := class{spelling: label, key: norm.NFKC.String(label)}
	if utf8.RuneCountInString(c.key) > 1 { // single letters are classes in their own case
		c.key = fold(strings.TrimSuffix(c.key, "."))
	}
	// Long codes stay words, as float64 would merge neighbours.
	if number, ok := parseDecimal(strings.Replace(label, ",", ".", 1)); ok && math.Abs(number) < 1<<53 {
		if number == 0 {
			number = 0 // not -0
		}
		c.isNumber, c.number, c.key = true, number, strconv.FormatFloat(number, 'f', -1, 64)
	}
	return c
}

func (c class) isWhole() bool { return c.isNumber && c.number == math.Trunc(c.number) }

// add returns a label's provisional ID. IDs count up from 0.
func (s *classSet) add(label string) (int32, error) {
	if id, ok := s.bySpelling[label]; ok {
		return id, nil
	}
	if s.byKey == nil {
		s.byKey, s.bySpelling = map[string]int32{}, map[string]int32{}
	}
	c := newClass(strings.Clone(label)) // or it would keep its whole row alive
	id, ok := s.byKey[c.key]
	if !ok {
		if len(s.classes) == maxClasses {
			return 0, fmt.Errorf("has more than %d different labels, the limit on classes", maxClasses)
		}
		id = int32(len(s.classes))
		s.classes = append(s.classes, c)
	}
	s.byKey[c.key], s.bySpelling[c.spelling] = id, id
	return id, nil
}

// fillIndices adds the classes that no row has, if labels are indices, so that
// label n is output n as in PyTorch.
func (s *classSet) fillIndices() error {
	largest := 1.0
	for _, c := range s.classes {
		if !c.isWhole() || c.number < 0 || c.number >= maxClasses {
			return nil
		}
		largest = max(largest, c.number)
	}
	for index := range int(largest) + 1 {
		if _, err := s.add(strconv.Itoa(index)); err != nil {
			return err
		}
	}
	return nil
}

// sort orders the classes, numbers by value and then words by their bytes,
// rewrites provisional IDs to match, and returns the spellings.
func (s *classSet) sort(labels ...[]int32) ([]string, error) {
	if len(s.classes) < 2 {
		return nil, fmt.Errorf("every label is %s, and a classifier needs two classes", quote(s.classes[0].spelling))
	}
	fractional := func(c class) bool { return c.isNumber && !c.isWhole() }
	if len(s.classes) > manyClasses && slices.ContainsFunc(s.classes, fractional) {
		return nil, fmt.Errorf("the labels are %d different numbers with fractions, which look like measurements, and the models predict classes", len(s.classes))
	}
	rank := func(c class) float64 {
		if c.isNumber {
			return c.number
		}
		return math.Inf(1)
	}
	sorted := slices.SortedFunc(slices.Values(s.classes), func(a, b class) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.key, b.key))
	})
	spellings, final := make([]string, len(sorted)), make([]int32, len(sorted))
	for i, c := range sorted {
		spellings[i], final[s.byKey[c.key]] = c.spelling, int32(i)
	}
	for _, list := range labels {
		for i, id := range list {
			list[i] = final[id]
		}
	}
	return spellings, nil
}
