package cell

import "strings"

// A scanner reads a cell from its start. The code that prediction runs uses it in place
// of a regular expression, which would add a third of a megabyte to a program that imports package serve.
type scanner struct{ rest string }

// skip passes the first of the words that comes next, in any case, and returns it as it was given. Otherwise it returns "".
func (s *scanner) skip(words ...string) string {
	for _, word := range words {
		if len(s.rest) >= len(word) && strings.EqualFold(s.rest[:len(word)], word) {
			s.rest = s.rest[len(word):]
			return word
		}
	}
	return ""
}

// digits passes and returns up to most digits, or none if fewer than least come next.
func (s *scanner) digits(least, most int) (digits string) {
	n := 0
	for n < min(most, len(s.rest)) && s.rest[n]-'0' <= 9 {
		n++
	}
	if n >= least {
		digits, s.rest = s.rest[:n], s.rest[n:]
	}
	return digits
}
