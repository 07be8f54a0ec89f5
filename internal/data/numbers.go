package data

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// usable reports whether a value is finite as a float32.
func usable(value float64) bool { return math.Abs(value) <= math.MaxFloat32 }

// parseDecimal is ParseFloat without the spellings that only programmers mean as numbers.
func parseDecimal(text string) (float64, bool) {
	if value, _, ok := parseShort(text); ok {
		return value, true
	}
	for i := range len(text) {
		if c := text[i]; c > '9' && c != 'e' && c != 'E' {
			return 0, false
		}
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil || errors.Is(err, strconv.ErrRange)
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// parseShort reads most cells in a third of ParseFloat's time, and to the same
// bits: up to 15 digits are exact, so the one division rounds correctly.
func parseShort(text string) (value float64, hasPoint, ok bool) {
	body := strings.TrimPrefix(text, "-")
	if len(body) == 0 || len(body) > 15 || body == "." {
		return 0, false, false
	}
	digits, decimals := int64(0), 0
	for i := range len(body) {
		switch c := body[i]; {
		case c-'0' <= 9:
			digits = digits*10 + int64(c-'0')
		case c == '.' && !hasPoint:
			hasPoint, decimals = true, len(body)-1-i
		default:
			return 0, false, false
		}
	}
	if len(body) < len(text) {
		digits = -digits
	}
	return float64(digits) / powersOfTen[decimals], hasPoint, true
}

// errNotANumber is for a word. Other errors are for a number that is written wrongly.
var errNotANumber = errors.New("is not a number")

// undress removes what a spreadsheet's formats put around a number: a currency
// or per cent sign, and the brackets of a negative amount.
func undress(text string) string {
	sign := ""
	if len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')' {
		sign, text = "-", text[1:len(text)-1]
	} else if rest, ok := strings.CutPrefix(text, "-"); ok {
		sign, text = "-", rest
	}
	return sign + strings.TrimFunc(text, func(r rune) bool { return r == '%' || r == ' ' || unicode.Is(unicode.Sc, r) })
}

// isGrouped reports whether text is a number whose thousands are set apart by a mark: a space, a comma or a point.
func isGrouped(text, mark string) bool {
	s := scanner{text}
	s.skip("+", "-")
	if first := s.digits(1, 3); first == "" || first[0] == '0' || !strings.HasPrefix(s.rest, mark) {
		return false
	}
	for s.skip(mark) != "" {
		if s.digits(3, 3) == "" {
			return false
		}
	}
	if s.skip(".", ",") != "" {
		s.digits(0, len(text))
	}
	return s.rest == ""
}

var otherSpaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "’", " ", "\u2212", "-", "–", "-")

var otherMark = map[string]string{".": ",", ",": "."}

// A numberParser reads the numbers of one table. 1,234 alone could be a
// fraction or a thousand, so unless the decimal mark is given, some number of
// the table must show it, and none may use the other.
type numberParser struct {
	mark    string // given, or as first seen
	given   bool
	certain bool
	first   string // the first number with a mark, and its line
	line    int
	// pointInDoubt is for tables with semicolons, which come from where 1.234 is a thousand.
	pointInDoubt bool
}

func newNumberParser(mark string, separator byte) numberParser {
	return numberParser{mark: mark, given: mark != "", certain: mark != "", pointInDoubt: separator == ';'}
}

func (p *numberParser) parse(cell string, line int) (float64, error) {
	if value, hasPoint, ok := parseShort(cell); ok && (!hasPoint || p.certain && p.mark == ".") {
		return value, nil
	}
	if !strings.ContainsFunc(cell, unicode.IsDigit) {
		return 0, errNotANumber
	}
	value, ok := parseDecimal(cell)
	if settled := p.certain && p.mark == "."; !ok || !settled && strings.Contains(cell, ".") {
		var err error
		if value, err = p.parseMarked(cell, line); err != nil {
			return 0, err
		}
	}
	if !usable(value) {
		return 0, fmt.Errorf("%s is too large for a float32", quote(cell))
	}
	return value, nil
}

// parseMarked handles all but plain numbers in a table whose mark is known to be the point.
func (p *numberParser) parseMarked(cell string, line int) (float64, error) {
	text := cell
	if _, plain := parseDecimal(cell); !plain { // as this allocates
		text = undress(width.Fold.String(otherSpaces.Replace(cell)))
	}
	if strings.Contains(text, " ") && isGrouped(text, " ") {
		text = strings.ReplaceAll(text, " ", "")
	}
	if thousands := otherMark[p.mark]; p.given && strings.Contains(text, thousands) && isGrouped(text, thousands) {
		text = strings.ReplaceAll(text, thousands, "")
	}
	value, ok := parseDecimal(strings.Replace(text, ",", ".", 1))
	if !ok {
		return 0, p.notANumber(cell, text)
	}
	at := strings.IndexAny(text, ".,")
	if at < 0 {
		return value, nil
	}
	mark := text[at : at+1]
	switch {
	case p.mark == "":
		p.mark, p.first, p.line = mark, cell, line
	case mark != p.mark && p.given:
		return 0, fmt.Errorf("%s is not a number with data.decimal = %q", quote(cell), p.mark)
	case mark != p.mark:
		return 0, fmt.Errorf("%s and %s on line %d use different marks; %s", quote(cell), quote(p.first), p.line, setDecimal)
	}
	p.certain = p.certain || mark == "." && !p.pointInDoubt || !isGrouped(text, mark)
	return value, nil
}

const setDecimal = `set data.decimal to the decimal mark, "." or ","`

func (p *numberParser) notANumber(cell, text string) error {
	if !p.given && strings.ContainsAny(text, ".,") && (isGrouped(text, ",") || isGrouped(text, ".")) {
		return fmt.Errorf("%s has a thousands separator; %s", quote(cell), setDecimal)
	}
	return errNotANumber
}

// finish reports a mark that the whole table left in doubt, unless it is the training file's.
func (p *numberParser) finish(trained string) error {
	if p.mark != "" && !p.certain && p.mark != trained {
		return fmt.Errorf("line %d: %s could be a fraction or a number of thousands; %s", p.line, quote(p.first), setDecimal)
	}
	return nil
}
