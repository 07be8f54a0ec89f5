package cell

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Quote shows a user's text in a message: on one line, inert and short.
func Quote(text string) string {
	const most = 60
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*q…", most, text)
	}
	return fmt.Sprintf("%q", text)
}

// List quotes the texts, or only the first and the last few.
func List(texts []string) string {
	const atEachEnd = 4
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = Quote(text)
	}
	if len(quoted) > 2*atEachEnd {
		quoted = slices.Replace(quoted, atEachEnd, len(quoted)-atEachEnd, "…")
	}
	return strings.Join(quoted, ", ")
}

// ListOf names one thing or several, as in `columns "a", "b"`.
func ListOf(thing string, names []string) string {
	if len(names) > 1 {
		thing += "s"
	}
	return thing + " " + List(names)
}

// Count is as in "1 row" and "2 rows".
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
