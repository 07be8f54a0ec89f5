package data

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// usable reports whether a value is finite as a float32.
func usable(value float64) bool { return math.Abs(value) <= math.MaxFloat32 }

// parseDecimal is ParseFloat without the spellings that only programmers mean as numbers.
func parseDecimal(text string) (float64, bool) {
	for i := range len(text) {
		if c := text[i]; c > '9' && c != 'e' && c != 'E' {
			return 0, false
		}
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil || errors.Is(err, strconv.ErrRange)
}

// grouped matches a number whose thousands are set apart by the mark that is its key.
var grouped = map[string]*regexp.Regexp{
	" ": regexp.MustCompile(`^[+-]?[1-9]\d{0,2}( \d{3})+([.,]\d*)?$`),
	",": regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`),
	".": regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$`),
}

var otherSpaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ")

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

func newNumberParser(mark string, separator rune) numberParser {
	return numberParser{mark: mark, given: mark != "", certain: mark != "", pointInDoubt: separator == ';'}
}

func (p *numberParser) parse(cell string, line int) (float64, error) {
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
	text := strings.ReplaceAll(width.Fold.String(otherSpaces.Replace(cell)), "\u2212", "-")
	if strings.Contains(text, " ") && grouped[" "].MatchString(text) {
		text = strings.ReplaceAll(text, " ", "")
	}
	if thousands := otherMark[p.mark]; p.given && strings.Contains(text, thousands) && grouped[thousands].MatchString(text) {
		text = strings.ReplaceAll(text, thousands, "")
	}
	value, ok := parseDecimal(strings.Replace(text, ",", ".", 1))
	if !ok {
		return 0, p.notANumber(cell)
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
	p.certain = p.certain || mark == "." && !p.pointInDoubt || !grouped[mark].MatchString(text)
	return value, nil
}

const setDecimal = `set data.decimal to the decimal mark, "." or ","`

func (p *numberParser) notANumber(cell string) error {
	switch {
	case cell == "":
		return errors.New("the cell is empty, and a number is needed")
	case !p.given && (grouped[","].MatchString(cell) || grouped["."].MatchString(cell)):
		return fmt.Errorf("%s has a thousands separator; %s", quote(cell), setDecimal)
	}
	return fmt.Errorf("%s is not a number", quote(cell))
}

// finish reports a mark that the whole table left in doubt.
func (p *numberParser) finish() error {
	if p.mark != "" && !p.certain {
		return fmt.Errorf("line %d: %s could be a fraction or a number of thousands; %s", p.line, quote(p.first), setDecimal)
	}
	return nil
}
