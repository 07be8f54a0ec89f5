package cell

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}

// IsPadded reports whether a cell is digits with a leading zero, which marks a code.
func IsPadded(cell string) bool { return len(cell) > 1 && cell[0] == '0' && isDigits(cell) }

// IDKey returns what is compared of an ID. It is text, so that no two integers round to one.
// pandas writes 7 as 7.0 in a column that has gaps.
func IDKey(cell string) string {
	if first, _ := utf8.DecodeRuneInString(cell); first >= '０' && first <= '９' && isDigits(width.Fold.String(cell)) {
		return width.Fold.String(cell)
	}
	if n := len(cell) - len(".0"); n > 0 && (cell[n:] == ".0" || cell[n:] == ",0") && isDigits(strings.TrimPrefix(cell[:n], "-")) {
		return cell[:n]
	}
	return norm.NFC.String(cell)
}

// IsRoundedID reports whether a cell is like 1.23E+15, as a spreadsheet writes a long number.
func IsRoundedID(cell string) bool {
	s := scanner{cell}
	if s.digits(1, 1) == "" || s.skip(".", ",") != "" && s.digits(1, len(cell)) == "" {
		return false
	}
	return s.skip("e+") != "" && isDigits(s.rest)
}
