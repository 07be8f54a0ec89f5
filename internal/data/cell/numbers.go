package cell

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// ErrNotANumber is for a word. Other errors are for a number that is written wrongly.
var ErrNotANumber = errors.New("is not a number")

func isSymbol(r rune) bool { return r == '%' || unicode.Is(unicode.Sc, r) }

// Symbol returns a number's currency or per cent sign, if it has one.
func Symbol(cell string) string {
	for at, r := range cell {
		switch {
		case r < utf8.RuneSelf && isSymbol(r):
			return cell[at : at+1]
		case isSymbol(r) || r == '％':
			return width.Fold.String(string(r))
		}
	}
	return ""
}

// undress removes what a spreadsheet's formats put around a number: a currency or per cent sign,
// and the brackets or the trailing minus of a negative amount.
func undress(text string) string {
	bare := func(text string) string {
		return strings.TrimFunc(text, func(r rune) bool { return r == ' ' || isSymbol(r) })
	}
	if len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')' {
		return "-" + bare(text[1:len(text)-1])
	}
	if rest, ok := strings.CutPrefix(text, "-"); ok {
		return "-" + bare(rest)
	}
	if rest, ok := strings.CutSuffix(bare(text), "-"); ok {
		return "-" + bare(rest)
	}
	return bare(text)
}

// HasTrailingMinus reports whether a cell would be like 584-, if it is a number.
func HasTrailingMinus(cell string) bool {
	return strings.ContainsAny(cell, "-\u2212–－") && strings.HasSuffix(strings.TrimRightFunc(plainSigns(cell), func(r rune) bool { return r == ' ' || isSymbol(r) }), "-")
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

// evidentThousands returns the mark that can only separate thousands, as in 1,234.5 and 1,234,567.
// Several points alone prove nothing, as an IP address has those too.
func evidentThousands(text string) string {
	switch commas := strings.Count(text, ","); {
	case commas == 0:
	case (commas > 1 || strings.Contains(text, ".")) && isGrouped(text, ","):
		return ","
	case isGrouped(text, "."):
		return "."
	}
	return ""
}

var otherSpaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "’", " ", "\u2212", "-", "–", "-")

func plainSigns(cell string) string { return width.Fold.String(otherSpaces.Replace(cell)) }

var otherMark = map[string]string{".": ",", ",": "."}

// A NumberParser reads the numbers of one file. 1,234 alone could be a
// fraction or a thousand, so unless the decimal mark is given, some number of
// the file must show it, and none may use the other.
type NumberParser struct {
	mark    string // given, or as first seen
	given   bool
	certain bool
	first   string // the first number with a mark, and its line
	line    int
	// pointInDoubt is for tables with semicolons, which come from where 1.234 is a thousand.
	pointInDoubt bool
	pointSettled bool // the mark is certain, and is the point
	// Thousands is the separator of thousands that a number has shown beyond doubt, if any has.
	Thousands string
}

// NewNumberParser takes the decimal mark, which may be empty, and what separates the file's cells.
func NewNumberParser(mark string, separator byte) NumberParser {
	return NumberParser{mark: mark, given: mark != "", certain: mark != "", pointInDoubt: separator == ';', pointSettled: mark == "."}
}

// Mark returns the decimal mark, as far as it is known.
func (p *NumberParser) Mark() string { return p.mark }

// Plain is the quick part of Parse. It takes only digits with a sign and a point, and changes nothing in the parser.
func (p *NumberParser) Plain(cell string) (float64, bool) {
	value, hasPoint, ok := parseShort(cell)
	if !ok && p.pointSettled && len(cell) > 15 { // as NumPy writes them, with an exponent
		value, ok = parseLong(cell)
		return value, ok && Usable(value)
	}
	return value, ok && (!hasPoint || p.pointSettled)
}

// Parse reads a cell. Thousands is the separator that the cell's column is known to use, if any.
func (p *NumberParser) Parse(cell, thousands string, line int) (float64, error) {
	if value, ok := p.Plain(cell); ok && (thousands != "." || p.given) {
		return value, nil
	}
	if isPlainlyNoNumber(cell) {
		return 0, ErrNotANumber
	}
	value, err := p.parseMarked(cell, thousands, line)
	if err == nil && !Usable(value) {
		return 0, fmt.Errorf("%s is too large for a float32", Quote(cell))
	}
	return value, err
}

// isPlainlyNoNumber spares words, codes such as "B12" and dates the search for a number's dress.
func isPlainlyNoNumber(cell string) bool {
	isDigit := func(i int) bool { return i >= 0 && i < len(cell) && cell[i]-'0' <= 9 }
	for i := range len(cell) {
		c := cell[i]
		if lower := c | ' '; lower-'a' < 26 && lower != 'e' || c == '/' || c == ':' || c == '-' && isDigit(i-1) && isDigit(i+1) {
			return true
		}
	}
	return !strings.ContainsFunc(cell, unicode.IsDigit)
}

func (p *NumberParser) parseMarked(cell, thousands string, line int) (float64, error) {
	text := cell
	if _, plain := ParseDecimal(cell); !plain { // as this allocates
		text = undress(plainSigns(cell))
	}
	if strings.Contains(text, " ") && isGrouped(text, " ") {
		text = strings.ReplaceAll(text, " ", "")
	}
	evident := evidentThousands(text)
	switch {
	case p.given:
		thousands, evident = otherMark[p.mark], ""
	case evident != "":
		thousands = evident
	}
	if thousands != "" && strings.Contains(text, thousands) && isGrouped(text, thousands) {
		text = strings.ReplaceAll(text, thousands, "")
	}
	value, ok := parseWithEitherMark(text)
	switch at := strings.IndexAny(text, ".,"); {
	case !ok:
		return 0, p.notANumber(cell, text)
	case evident != "":
		p.Thousands = evident
		return value, p.see(otherMark[evident], true, cell, line)
	case at >= 0:
		mark := text[at : at+1]
		return value, p.see(mark, mark == "." && !p.pointInDoubt || !isGrouped(text, mark), cell, line)
	}
	return value, nil
}

// see takes the decimal mark of a number.
func (p *NumberParser) see(mark string, certain bool, cell string, line int) error {
	switch {
	case p.mark == "":
		p.mark, p.first, p.line = mark, cell, line
	case mark != p.mark && p.given:
		return fmt.Errorf("%s is not a number with data.decimal = %q", Quote(cell), p.mark)
	case mark != p.mark:
		return fmt.Errorf("%s and %s on line %d use different marks; %s", Quote(cell), Quote(p.first), p.line, setDecimal)
	}
	p.certain = p.certain || certain
	p.pointSettled = p.certain && p.mark == "."
	return nil
}

// Join adds what another parser has seen in later rows of the same file, and reports whether the two agree.
func (p *NumberParser) Join(later *NumberParser) bool {
	return later.mark == "" || p.see(later.mark, later.certain, later.first, later.line) == nil
}

const setDecimal = `set data.decimal to the decimal mark, "." or ","`

func (p *NumberParser) notANumber(cell, text string) error {
	if !p.given && strings.ContainsAny(text, ".,") && (isGrouped(text, ",") || isGrouped(text, ".")) {
		return fmt.Errorf("%s has a thousands separator; %s", Quote(cell), setDecimal)
	}
	return ErrNotANumber
}

// Finish reports a mark that the whole file left in doubt, unless it is the training file's.
func (p *NumberParser) Finish(trained string) error {
	if p.mark != "" && !p.certain && p.mark != trained {
		return fmt.Errorf("line %d: %s could be a fraction or a number of thousands; %s, or write thousands without a separator", p.line, Quote(p.first), setDecimal)
	}
	return nil
}
