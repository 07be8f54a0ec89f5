package fit

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
)

const (
	// maxCounted bounds the different words that a column's profile counts.
	maxCounted = 1 << 14
	// maxCountedNumbers is enough to tell codes and identifiers from measurements.
	maxCountedNumbers = 1 << 10
	// maxCountedFractions is lower, as fractions are no identifiers and a table may have thousands of such columns.
	maxCountedFractions = 64
	// sampleSize is how many values give a column's quartiles.
	sampleSize = 256
)

// rules are what the job says of every cell.
type rules struct {
	encode.Spelling
	missing *cell.Missing
}

// A numberStyle is what only a whole column shows of how it writes its numbers.
type numberStyle struct {
	thousands     string
	trailingMinus bool
}

// A profile is what a column's cells show in the training rows.
type profile struct {
	name, given string // given is the kind that the job sets
	rules       *rules
	parser      cell.NumberParser
	style       numberStyle // as the cells are read

	rows, missing, blanks int
	numbers, dates        int // cells that read as one; the other filled cells are words
	values                moments
	sample                []float64 // every stride-th number
	stride                int
	thousands             string // that some number has shown
	signed                int    // words that would be numbers with a trailing minus

	times                [2]moments // with the day first, and the month
	hasClock, shortYears bool
	order                string // of day and month, as first shown in any row

	unit, symbol         string // after the first number, as in "39.1 mm"; and the first currency or per cent sign
	withUnit, withSymbol int

	levels  labelSet
	counted int // cells among the levels, which stop counting once they are full
	words   int // in the cells that are not numbers

	mayBeCode bool // by its name
	repeats   repeatSample
	copies    copyCheck
	ids       idSet // in place of all the above, if the column is given as one of IDs
}

func newProfile(name, given string, r *rules, style numberStyle) *profile {
	folded := cell.Fold(name)
	return &profile{name: name, given: given, rules: r, style: style, mayBeCode: identifierName.MatchString(folded) || codeName.MatchString(folded)}
}

func (p *profile) filled() int { return p.rows - p.missing }

func (p *profile) isID() bool { return p.given == encode.KindID || p.given == encode.KindEmbedding }

// startFile forgets the decimal mark, which may differ from file to file.
func (p *profile) startFile(separator byte) {
	p.parser = cell.NewNumberParser(p.rules.Decimal, separator)
}

// mayShowOrder reports whether a row that is held out has something to show: how dates are written.
func (p *profile) mayShowOrder() bool {
	return (p.dates > 0 || p.filled() == 0) && p.order == "" && !p.isID()
}

// needsOnlyValues reports whether, from now on, a plain number is no more to the profile than its value, and perhaps a level to count.
func (p *profile) needsOnlyValues() bool {
	isNumbers := p.given == encode.KindNumber || p.given == "" && p.numbers > p.filled()/2
	return isNumbers && p.copies.isOver() && !p.mayBeCode && len(p.rules.missing.Codes) == 0 && p.style.thousands != "."
}

// add takes a cell of a training row.
func (p *profile) add(row cell.Row, i int) {
	p.rows++
	value, isNumber := row.Number(i)
	if !isNumber && p.style.thousands != "." {
		value, isNumber = p.parser.Plain(row.Cells[i])
	}
	text := row.Text(i)
	switch missing := p.rules.missing.Is(text); {
	case missing || p.isID() && cell.IsUsualBlank(text):
		p.missing++
		return
	case p.isID():
		p.ids.add(text)
		return
	case !isNumber:
		value, isNumber = p.parse(text)
	}
	if isNumber = isNumber && p.given != encode.KindDate; isNumber {
		p.addNumbers(value)
	} else {
		p.addWord(text)
	}
	p.addLevel(text, isNumber)
}

var numberWithUnit = regexp.MustCompile(`^[-+\x{2212}]?[\d.,]+( [\pL°][\pL/²³]{0,7})$`)

// parse also takes a number that is written wrongly, which gets its error when the rows are encoded.
func (p *profile) parse(text string) (value float64, isNumber bool) {
	if p.filled() == 1 {
		if m := numberWithUnit.FindStringSubmatch(text); m != nil {
			p.unit = strings.Clone(m[1])
		}
	}
	number := strings.TrimSuffix(text, p.unit)
	if len(number) < len(text) {
		p.withUnit++
	}
	parser := p.parser
	value, err := parser.Parse(number, p.style.thousands, 0)
	switch {
	case errors.Is(err, cell.ErrNotANumber):
		return 0, false
	case p.given == "" && !p.style.trailingMinus && cell.HasTrailingMinus(number): // It may be a grade.
		p.signed++
		return 0, false
	case err != nil:
		value = 0
	}
	if p.parser = parser; p.thousands == "" {
		p.thousands = parser.Thousands
	}
	if symbol := cell.Symbol(number); symbol != "" && (p.symbol == "" || p.symbol == symbol) {
		p.symbol, p.withSymbol = strings.Clone(symbol), p.withSymbol+1
	}
	return value, true
}

// hasUnit reports whether the unit is the column's, and not one cell's slip.
func (p *profile) hasUnit() bool { return 2*p.withUnit > p.numbers }

func (p *profile) addNumbers(values ...float64) {
	p.stride = max(p.stride, 1)
	for next := len(p.sample) * p.stride; next < p.numbers+len(values); next = len(p.sample) * p.stride {
		if p.sample = append(p.sample, values[next-p.numbers]); len(p.sample) == 2*sampleSize {
			for i := range sampleSize {
				p.sample[i] = p.sample[2*i]
			}
			p.sample, p.stride = p.sample[:sampleSize], 2*p.stride
		}
	}
	p.numbers += len(values)
	p.values.add(values...)
}

// countsLevels is false once a column of numbers has shown enough different ones.
func (p *profile) countsLevels() bool {
	switch levels := len(p.levels.labels); {
	case p.given == encode.KindNumber:
		return levels < maxCountedFractions
	case p.given != "" || p.numbers <= p.filled()/2:
		return true
	case p.values.fractional:
		return levels < maxCountedFractions
	default:
		return levels < maxCountedNumbers
	}
}

func (p *profile) addLevel(text string, isNumber bool) {
	if (!isNumber || p.countsLevels()) && p.levels.add(text, maxCounted) {
		p.counted++
	}
	if !isNumber || p.mayBeCode {
		p.repeats.add(text)
	}
}

func (p *profile) addWord(text string) {
	if p.rules.missing.IsBlank(text) {
		p.blanks++
		return
	}
	p.words += encode.CountWords(text)
	const enoughToTell = 1000
	if p.given != encode.KindDate && p.dates == 0 && p.filled()-p.blanks > enoughToTell {
		return
	}
	d := cell.ParseDate(text, p.rules.CenturyStart)
	if !d.Valid() {
		return
	}
	if p.dates++; p.order == "" {
		p.order = d.Shows()
	}
	p.hasClock, p.shortYears = p.hasClock || d.HasClock && math.Mod(d.Seconds[0], cell.Day) != 0, p.shortYears || d.ShortYear
	for i := range p.times {
		p.times[i].add(d.Seconds[i])
	}
}

// mostly reports whether so many cells are numbers, or dates, that any other is a stray.
func (p *profile) mostly(cells int) bool {
	others := p.filled() - p.blanks - cells
	return cells > 0 && (others*9 <= cells || others <= 2 && cells > others)
}

// isNumeric also takes many different numbers beside a few words such as "unknown", however often those come.
func (p *profile) isNumeric() bool {
	if p.mostly(p.numbers) {
		return true
	}
	words := 0
	for _, level := range p.levels.labels {
		if !level.IsNumber && !p.rules.missing.IsBlank(level.Spelling) {
			words++
		}
	}
	return words <= 3 && len(p.levels.labels)-words > fewValues
}

// isSigned reports whether cells such as 584- are negative amounts. Among few values they may be grades.
func (p *profile) isSigned() bool {
	return p.signed > 0 && len(p.levels.labels) > fewValues && p.mostly(p.numbers+p.signed)
}

// shownThousands returns the separator that some column of numbers has shown beyond doubt in the last file.
func shownThousands(profiles []*profile) string {
	for _, p := range profiles {
		if p.parser.Thousands != "" && p.isNumeric() {
			return p.parser.Thousands
		}
	}
	return ""
}

// shownStyle returns how the column's numbers are to be read, as far as this pass has shown that.
// What separates thousands in another column of the file cannot be this one's decimal mark.
func (p *profile) shownStyle(ofFile string) numberStyle {
	style, thousands := p.style, p.thousands
	if thousands == "" && p.parser.Mark() == ofFile {
		thousands = ofFile
	}
	if style.trailingMinus = style.trailingMinus || p.isSigned() || p.signed > 0 && p.isNumeric(); style.thousands == "" && (p.isNumeric() || style.trailingMinus) {
		style.thousands = thousands
	}
	return style
}

// compressed returns the median and the spread of the middle half, for a column whose
// standard deviation is mostly that of its tail.
func (p *profile) compressed() *encode.Scaling {
	const fewestValues, heavy = 50, 3
	if len(p.sample) < fewestValues || len(p.levels.labels) < fewestValues {
		return nil
	}
	sorted := slices.Sorted(slices.Values(p.sample))
	n := len(sorted)
	spread := sorted[3*n/4] - sorted[n/4]
	if spread == 0 || p.values.scaling().Scale < heavy*spread {
		return nil
	}
	return &encode.Scaling{Center: sorted[n/2], Scale: spread}
}
