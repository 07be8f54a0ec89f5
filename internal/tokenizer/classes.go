package tokenizer

import (
	"sync"
	"unicode/utf8"
)

// A class is a set of the kinds of character that decide where words end.
type class uint8

const (
	letter class = 1 << iota // \p{L}
	number                   // \p{N}
	space                    // \s
	symbol                   // none of those three
	digit                    // what the pre-tokeniser Digits splits at
)

// A classTable has the class of every code point.
type classTable [utf8.MaxRune + 1]class

// classes is built from tables of our own. Go's change with its version, and the IDs of a text must not.
var classes = sync.OnceValue(func() *classTable {
	table := new(classTable)
	for c, ranges := range map[class][][2]rune{letter: letterRanges, number: numberRanges, space: spaceRanges, digit: digitRanges} {
		for _, r := range ranges {
			for point := r[0]; point <= r[1]; point++ {
				table[point] |= c
			}
		}
	}
	for point, c := range table {
		if c&(letter|number|space) == 0 {
			table[point] |= symbol
		}
	}
	return table
})

// at returns the class and size of the character at text[i], or zeros at the end. A byte that is not UTF-8 is a symbol.
func (t *classTable) at(text []byte, i int) (class, int) {
	if i >= len(text) {
		return 0, 0
	}
	if text[i] < utf8.RuneSelf {
		return t[text[i]], 1
	}
	point, size := utf8.DecodeRune(text[i:])
	return t[point], size
}

// skip returns the end of the run of characters of class want that starts at text[i].
func (t *classTable) skip(text []byte, i int, want class) int {
	for {
		c, size := t.at(text, i)
		if c&want == 0 {
			return i
		}
		i += size
	}
}
