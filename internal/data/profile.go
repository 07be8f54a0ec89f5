package data

import (
	"errors"
	"math"
	"slices"
	"strings"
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

// moments sums distances from the first value, which leaves no rounding error in a
// constant column, and little in a column of timestamps.
type moments struct {
	n                   int
	first, sum, squares float64
	least, most         float64
	fractional          bool
}

func (m *moments) add(value float64) {
	if m.n++; m.n == 1 {
		m.first, m.least, m.most = value, value, value
	}
	distance := value - m.first
	m.sum += distance
	m.squares += float64(distance * distance)
	if value < m.least {
		m.least = value
	} else if value > m.most {
		m.most = value
	}
	m.fractional = m.fractional || value != math.Trunc(value)
}

// scaling has the mean and the standard deviation, or 1 in place of 0.
func (m *moments) scaling() scaling {
	n := float64(max(m.n, 1))
	shift := m.sum / n
	s := scaling{m.first + shift, math.Sqrt(max(m.squares/n-float64(shift*shift), 0))}
	if s.Scale == 0 {
		s.Scale = 1
	}
	return s
}

// A profile is what a column's cells show in the training rows.
type profile struct {
	name, given string // given is the kind that the job sets
	parser      numberParser

	rows, missing, blanks int
	numbers, dates        int // cells that read as one; the other filled cells are words
	values                moments
	sample                []float64 // every stride-th number
	stride                int
	times                 [2]moments // with the day first, and the month
	hasClock              bool
	order                 string // of day and month, as first shown in any row

	unit     string // after the first number, as in "39.1 mm"
	withUnit int

	levels  classSet
	counted int // cells among the levels, which stop counting once they are full
	words   int // in the cells that are not numbers

	ids idSet // in place of all the above, if the column is given as one of IDs
}

func (p *profile) filled() int { return p.rows - p.missing }

// add takes a cell. A row that is held out shows only how dates are written.
func (p *profile) add(cell string, missing []string, training bool) {
	if p.given == kindID {
		p.addID(cell, missing, training)
		return
	}
	if !training {
		if p.order == "" && (p.dates > 0 || p.filled() == 0) {
			p.order = parseDate(cell).shows()
		}
		return
	}
	if p.rows++; isMissing(cell, missing) {
		p.missing++
		return
	}
	if p.filled() == 1 {
		if m := numberWithUnit.compiled().FindStringSubmatch(cell); m != nil {
			p.unit = m[1]
		}
	}
	number, most := strings.TrimSuffix(cell, p.unit), maxCounted
	if len(number) < len(cell) {
		p.withUnit++
	}
	if value, err := p.parser.parse(number, 0); !errors.Is(err, errNotANumber) && p.given != kindDate {
		// A number that is written wrongly gets its error when the rows are encoded.
		p.addNumber(value)
		if p.given == "" && p.numbers > p.filled()/2 {
			if most = maxCountedNumbers; p.values.fractional {
				most = maxCountedFractions
			}
		}
	} else {
		p.addWord(cell)
	}
	if (most == maxCounted || len(p.levels.classes) < most) && p.levels.add(cell, maxCounted) {
		p.counted++
	}
}

func (p *profile) addID(cell string, missing []string, training bool) {
	switch {
	case !training:
	case isMissing(cell, missing) || isBlank(cell):
		p.missing++
	default:
		p.ids.add(cell)
	}
}

var numberWithUnit = pattern{source: `^[-+\x{2212}]?[\d.,]+( [\pL°][\pL/²³]{0,7})$`}

// hasUnit reports whether the unit is the column's, and not one cell's slip.
func (p *profile) hasUnit() bool { return 2*p.withUnit > p.numbers }

func (p *profile) addNumber(value float64) {
	if p.stride = max(p.stride, 1); p.numbers&(p.stride-1) == 0 {
		if p.sample = append(p.sample, value); len(p.sample) == 2*sampleSize {
			for i := range sampleSize {
				p.sample[i] = p.sample[2*i]
			}
			p.sample, p.stride = p.sample[:sampleSize], 2*p.stride
		}
	}
	p.numbers++
	p.values.add(value)
}

func (p *profile) addWord(cell string) {
	if isBlank(cell) {
		p.blanks++
		return
	}
	p.words += countWords(cell)
	const enoughToTell = 1000
	if p.given != kindDate && p.dates == 0 && p.filled()-p.blanks > enoughToTell {
		return
	}
	d := parseDate(cell)
	if d.valid == [2]bool{} {
		return
	}
	if p.dates++; p.order == "" {
		p.order = d.shows()
	}
	p.hasClock = p.hasClock || d.hasClock && math.Mod(d.seconds[0], day) != 0
	for i := range p.times {
		p.times[i].add(d.seconds[i])
	}
}

// compressed returns the median and the spread of the middle half, for a column whose
// standard deviation is mostly that of its tail.
func (p *profile) compressed() *scaling {
	const fewestValues, heavy = 50, 3
	if len(p.sample) < fewestValues || len(p.levels.classes) < fewestValues {
		return nil
	}
	sorted := slices.Sorted(slices.Values(p.sample))
	n := len(sorted)
	spread := sorted[3*n/4] - sorted[n/4]
	if spread == 0 || p.values.scaling().Scale < heavy*spread {
		return nil
	}
	return &scaling{sorted[n/2], spread}
}
