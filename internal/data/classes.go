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

// A classSet counts the different labels of a target, or the categories of a column.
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
	rows     int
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

// add counts a label, unless it is new and there are already most classes.
func (s *classSet) add(label string, most int) (counted bool) {
	if id, ok := s.bySpelling[label]; ok {
		s.classes[id].rows++
		return true
	}
	if len(s.classes) == most {
		return false
	}
	if s.byKey == nil {
		s.byKey, s.bySpelling = map[string]int32{}, map[string]int32{}
	}
	c := newClass(strings.Clone(label)) // or it would keep its whole row alive
	id, ok := s.byKey[c.key]
	if !ok {
		id = int32(len(s.classes))
		s.classes = append(s.classes, c)
	}
	s.byKey[c.key], s.bySpelling[c.spelling] = id, id
	s.classes[id].rows++
	return true
}

// fillIndices adds the classes that no row has, if labels are indices, so that
// label n is output n as in PyTorch.
func (s *classSet) fillIndices() {
	largest := 1.0
	for _, c := range s.classes {
		if !c.isWhole() || c.number < 0 || c.number >= maxClasses {
			return
		}
		largest = max(largest, c.number)
	}
	for index := range int(largest) + 1 {
		s.add(strconv.Itoa(index), maxClasses)
	}
}

// sortClasses orders numbers by value and then words by their bytes, and returns the spellings.
func sortClasses(classes []class) []string {
	rank := func(c class) float64 {
		if c.isNumber {
			return c.number
		}
		return math.Inf(1)
	}
	spellings := make([]string, 0, len(classes))
	for _, c := range slices.SortedFunc(slices.Values(classes), func(a, b class) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.key, b.key))
	}) {
		spellings = append(spellings, c.spelling)
	}
	return spellings
}

// A classIndex finds a label's place in a list, however it is spelled.
type classIndex struct{ bySpelling, byKey map[string]int32 }

func newClassIndex(spellings []string) (classIndex, error) {
	x := classIndex{map[string]int32{}, map[string]int32{}}
	for i, spelling := range spellings {
		x.bySpelling[spelling], x.byKey[newClass(spelling).key] = int32(i), int32(i)
		if len(x.byKey) <= i {
			return x, fmt.Errorf("%s is listed twice", quote(spelling))
		}
	}
	return x, nil
}

// find returns -1 for a label that is not in the list.
func (x classIndex) find(label string) int32 {
	if id, ok := x.bySpelling[label]; ok {
		return id
	}
	key := newClass(label).key
	for _, key := range []string{key, strings.ToLower(key), strings.ToUpper(key)} {
		if id, ok := x.byKey[key]; ok {
			return id
		}
	}
	return -1
}
