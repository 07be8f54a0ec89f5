package tokenizer

import (
	"bytes"
	"unicode/utf8"
)

// A pattern returns the length of the first word of a text that is not empty.
//
// Each is a regular expression of the real library, written out. Go's regexp has no look-ahead,
// and other engines differ from the library's in their spaces, their case folding and their Unicode version.
type pattern func(t *classTable, text []byte) int

// patterns holds the expressions that a Split may have.
var patterns = map[string]pattern{
	`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`:                                          gpt2Word,
	`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`: llama3Word(3),
	`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`:      llama3Word(1),
}

func wholeText(_ *classTable, text []byte) int { return len(text) }

func gpt2Word(t *classTable, text []byte) int {
	if n := contraction(text, bytes.Equal); n > 0 {
		return n
	}
	start := optionalSpace(text)
	if c, _ := t.at(text, start); c&(letter|number|symbol) != 0 {
		return t.skip(text, start, c&^digit)
	}
	return spaces(text, t.skip(text, 0, space))
}

// llama3Word is Llama 3's pattern, with numbers in groups of up to the given length.
func llama3Word(group int) pattern {
	return func(t *classTable, text []byte) int {
		if n := contraction(text, bytes.EqualFold); n > 0 {
			return n
		}
		first, end := t.at(text, 0)
		if first&number != 0 {
			for range group - 1 {
				if c, size := t.at(text, end); c&number != 0 {
					end += size
				}
			}
			return end
		}
		if second, _ := t.at(text, end); (first|second)&letter != 0 && !isLineBreak(text[0]) {
			return t.skip(text, end, letter)
		}
		start := optionalSpace(text)
		if end = t.skip(text, start, symbol); end > start {
			for end < len(text) && isLineBreak(text[end]) {
				end++
			}
			return end
		}
		end = t.skip(text, 0, space)
		if i := bytes.LastIndexAny(text[:end], "\r\n"); i >= 0 {
			return i + 1
		}
		return spaces(text, end)
	}
}

var contractions = [][]byte{[]byte("s"), []byte("t"), []byte("re"), []byte("ve"), []byte("m"), []byte("ll"), []byte("d")}

// contraction returns the length of the 's, 't and so on that starts text, or 0.
func contraction(text []byte, equal func(a, b []byte) bool) int {
	if text[0] != '\'' {
		return 0
	}
	// Two bytes hold every ending, and also the long s, which folds to s.
	for end := 2; end <= min(3, len(text)); end++ {
		for _, ending := range contractions {
			if equal(text[1:end], ending) {
				return end
			}
		}
	}
	return 0
}

// spaces is \s+(?!\S)|\s+ on the run of spaces text[:end]: the last of several is left for the word that follows.
func spaces(text []byte, end int) int {
	if _, last := utf8.DecodeLastRune(text[:end]); end < len(text) && last < end {
		return end - last
	}
	return end
}

func optionalSpace(text []byte) int {
	if text[0] == ' ' {
		return 1
	}
	return 0
}

func isLineBreak(b byte) bool { return b == '\r' || b == '\n' }
