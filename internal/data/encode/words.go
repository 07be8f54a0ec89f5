package encode

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"
)

// golden is 2⁶⁴ over the golden ratio, which spreads small numbers over all bits.
const golden = 0x9e3779b97f4a7c15

// A wordHasher turns text into rows of an embedding table.
type wordHasher struct{ word []byte }

// standsAlone is for scripts without spaces, where each character counts as a word.
func standsAlone(r rune) bool {
	return r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.So)
}

// hash appends a bucket for each word and each pair of neighbours. Words take the
// lower half of the buckets, so that the far more numerous pairs do not blur them.
func (h *wordHasher) hash(ids []int32, text string, column, buckets int) []int32 {
	pairs := uint64(buckets / 2)
	singles := uint64(buckets) - pairs
	var previous uint64
	first := true
	endWord := func() {
		if len(h.word) == 0 {
			return
		}
		sum := xxhash.Sum64(h.word) + uint64(column)*golden
		ids = append(ids, int32(sum%singles))
		if !first && pairs > 0 {
			ids = append(ids, int32(singles+(previous*golden+sum)>>32%pairs))
		}
		previous, first, h.word = sum, false, h.word[:0]
	}
	for _, r := range norm.NFKC.String(text) {
		switch {
		case standsAlone(r):
			endWord()
			h.word = utf8.AppendRune(h.word, r)
			endWord()
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r):
			h.word = utf8.AppendRune(h.word, unicode.ToLower(r))
		default:
			endWord()
		}
	}
	endWord()
	return ids
}

// CountWords goes by spaces, so that an address or a code is one word.
func CountWords(text string) (words int) {
	for range strings.FieldsSeq(text) {
		words++
	}
	characters := 0
	for _, r := range text {
		if standsAlone(r) {
			characters++
		}
	}
	return words + characters/2
}
