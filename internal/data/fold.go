package data

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// fold returns what is compared of a column's name. It gives the result of x/text's cases.Fold,
// whose tables of languages would add a quarter of a megabyte to a program that imports package serve.
func fold(name string) string {
	var folded strings.Builder
	for char := range strings.SplitSeq(strings.Join(strings.Fields(name), " "), "") {
		switch r, _ := utf8.DecodeRuneInString(char); {
		case r == utf8.RuneError || r == 'ı':
			folded.WriteString(char)
		case r == 'ß' || r == 'ẞ':
			folded.WriteString("ss")
		case unicode.Is(unicode.Cherokee, r): // whose two cases that function swaps
			folded.WriteRune(unicode.SimpleFold(r))
		case strings.ContainsRune(ligatures, r):
			folded.WriteString(strings.Map(foldLetter, norm.NFKD.String(char)))
		default:
			folded.WriteString(strings.Map(foldLetter, norm.NFD.String(char)))
		}
	}
	return norm.NFC.String(folded.String())
}

// ligatures have no capital of their own, and so fold to their parts.
const ligatures = "ŉևẚﬀﬁﬂﬃﬄﬅﬆﬓﬔﬕﬖﬗ"

func foldLetter(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }
