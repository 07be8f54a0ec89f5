package cell

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A Label is a class of a target, or a category of a column.
type Label struct {
	Spelling string
	// Key is the same for 1 and 1.0, and for "yes", "Yes" and "yes.".
	Key      string
	IsNumber bool
	Number   float64
}

// NewLabel reads a cell as a label.
func NewLabel(spelling string) Label {
	// Long codes stay words, as float64 would merge neighbours.
	if number, ok := parseWithEitherMark(spelling); ok && math.Abs(number) < 1<<53 {
		if number == 0 {
			number = 0 // not -0
		}
		return Label{spelling, Spell(number), true, number}
	}
	return Label{Spelling: spelling, Key: wordKey(spelling)}
}

func wordKey(spelling string) string {
	key := norm.NFKC.String(spelling)
	if utf8.RuneCountInString(key) > 1 { // single letters are classes in their own case
		key = Fold(strings.TrimSuffix(key, "."))
	}
	return key
}

// VerbatimKey is the Key among codes, where 1.1 and 1.10 differ, as do 7 and 007.
func (l Label) VerbatimKey() string {
	if l.IsNumber {
		return wordKey(IDKey(l.Spelling))
	}
	return l.Key
}

// IsPlainNumber is false for words, and for numbers that only a code would be spelled as, such as 007 and 1E2.
func (l Label) IsPlainNumber() bool {
	exponent := strings.IndexAny(l.Spelling, "eE")
	return l.IsNumber && !IsPadded(l.Spelling) && (exponent < 0 || !isDigits(l.Spelling[exponent+1:]))
}

// CompareLabels orders numbers by value, and then words by their bytes.
func CompareLabels(a, b Label) int {
	rank := func(l Label) float64 {
		if l.IsNumber {
			return l.Number
		}
		return math.Inf(1)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.Key, b.Key), strings.Compare(a.Spelling, b.Spelling))
}

// A LabelIndex finds a label's place in a list, however it is spelled.
type LabelIndex struct {
	verbatim          bool
	bySpelling, byKey map[string]int32
	byDigits          map[string]int32 // of verbatim whole numbers, without leading zeros; -1 where several have them
}

// NewLabelIndex compares the labels by their VerbatimKey if verbatim is set.
func NewLabelIndex(spellings []string, verbatim bool) (LabelIndex, error) {
	x := LabelIndex{verbatim, map[string]int32{}, map[string]int32{}, map[string]int32{}}
	for i, spelling := range spellings {
		key := x.keyOf(spelling)
		x.bySpelling[spelling], x.byKey[key] = int32(i), int32(i)
		if len(x.byKey) <= i {
			return x, fmt.Errorf("%s is listed twice", Quote(spelling))
		}
		if digits := strings.TrimLeft(key, "0"); verbatim && isDigits(key) {
			_, taken := x.byDigits[digits]
			if x.byDigits[digits] = int32(i); taken {
				x.byDigits[digits] = -1
			}
		}
	}
	return x, nil
}

func (x LabelIndex) keyOf(spelling string) string {
	if x.verbatim {
		return NewLabel(spelling).VerbatimKey()
	}
	return NewLabel(spelling).Key
}

// Find returns -1 for a label that is not in the list. It finds a code whose leading zeros a spreadsheet has dropped, if only one fits.
func (x LabelIndex) Find(label string) int32 {
	if id, ok := x.bySpelling[label]; ok {
		return id
	}
	key := x.keyOf(label)
	for _, key := range []string{key, strings.ToLower(key), strings.ToUpper(key)} {
		if id, ok := x.byKey[key]; ok {
			return id
		}
	}
	if id, ok := x.byDigits[strings.TrimLeft(key, "0")]; ok && isDigits(key) {
		return id
	}
	return -1
}
