package tokenizer

import "unicode/utf8"

// A stage cuts segments of text into smaller ones for the next stage. A segment may arrive in several parts, and last marks its end.
// What a stage passes on never depends on where the parts were cut, which is why a stream gives the IDs of the whole text.
type stage func(part []byte, last bool)

// buffered makes a stage of a function that returns how much of its text it has used. The rest comes again before the next part.
// The function must use all of a last part.
func buffered(use func(text []byte, last bool) int) stage {
	var rest []byte
	return func(text []byte, last bool) {
		if len(rest) > 0 {
			rest = append(rest, text...)
			text = rest
		}
		rest = append(rest[:0], text[use(text, last):]...)
	}
}

// splitWords passes on each word of a pattern as a whole segment.
func splitWords(word pattern, next stage) stage {
	table := classes()
	return buffered(func(text []byte, last bool) (used int) {
		for rest := text; len(rest) > MaxWord || last && len(rest) > 0; rest = text[used:] {
			n := word(table, window(rest))
			next(rest[:n], true)
			used += n
		}
		return used
	})
}

// window returns the whole characters within the first MaxWord bytes.
func window(text []byte) []byte {
	if len(text) <= MaxWord {
		return text
	}
	end := MaxWord
	for end > MaxWord-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// splitDigits makes a segment of each digit if individual is set, and otherwise of each run of digits.
func splitDigits(individual bool, next stage) stage {
	table := classes()
	afterDigit := false
	return buffered(func(text []byte, last bool) int {
		start, i := 0, 0
		for i < len(text) && (last || utf8.FullRune(text[i:])) {
			c, size := table.at(text, i)
			isDigit := c&digit != 0
			if isDigit != afterDigit || isDigit && individual {
				next(text[start:i], true)
				start = i
			}
			afterDigit = isDigit
			i += size
		}
		next(text[start:i], last)
		afterDigit = afterDigit && !last
		return i
	})
}

// addPrefixSpace puts a space before each segment that starts with something else.
func addPrefixSpace(next stage) stage {
	begun, prefix := false, []byte(" ")
	return func(part []byte, last bool) {
		if !begun && len(part) > 0 && part[0] != ' ' {
			next(prefix, false)
		}
		begun = !last && (begun || len(part) > 0)
		next(part, last)
	}
}
