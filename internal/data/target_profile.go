package data

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

var className = pattern{source: `label|class|category|topic`}

// A targetProfile is what the targets of a whole training file show.
type targetProfile struct {
	profile
	overflowed bool
}

func (p *targetProfile) add(cell string) {
	p.rows++
	if value, err := p.parser.parse(cell, 0); !errors.Is(err, errNotANumber) {
		p.addNumber(value)
	} else if isBlank(cell) {
		p.blanks++
	}
	p.overflowed = p.overflowed || !p.levels.add(cell, maxClasses)
}

// isRegression tells measurements and counts from the codes of classes.
func (p *targetProfile) isRegression(task string) bool {
	if task != "" || !p.isNumeric() {
		return task == Regression
	}
	distinct := len(p.levels.classes)
	switch {
	case distinct <= 2:
		return false
	case p.values.fractional:
		return true
	case distinct <= 10:
		return p.rows < 2*distinct && p.values.most-p.values.least >= float64(distinct)
	}
	// More codes than that count up from 0 or 1 and, unlike counts and scores, have no thin tail.
	if p.values.least < 0 || p.values.least > 1 || p.values.most > float64(distinct) {
		return true
	}
	rarest := slices.MinFunc(p.levels.classes, func(a, b class) int { return a.rows - b.rows }).rows
	even := distinct <= 50 && rarest >= 5 && 3*rarest*distinct >= p.rows
	return !even && !className.compiled().MatchString(fold(p.name))
}

// classes returns the sorted labels.
func (p *targetProfile) classes() ([]string, error) {
	switch classes := p.levels.classes; {
	case p.overflowed:
		return nil, fmt.Errorf("has more than %d different labels, the limit on classes", maxClasses)
	case len(classes) < 2:
		return nil, fmt.Errorf("every label is %s, and a classifier needs two classes", quote(classes[0].spelling))
	default:
		return sortClasses(classes), nil
	}
}

// stray finds a rare word among numbered classes, which would quietly become one more.
func (p *targetProfile) stray() (word string, found bool) {
	if !p.mostly(p.numbers) || p.rows-p.blanks-p.numbers > 2 {
		return "", false
	}
	for _, c := range p.levels.classes {
		if _, err := p.parser.parse(c.spelling, 0); errors.Is(err, errNotANumber) && !isBlank(c.spelling) {
			return c.spelling, true
		}
	}
	return "", false
}

// answers are the ways to spell no and yes, as the keys of their classes in lower case.
var answers = [][2]string{{"0", "1"}, {"no", "yes"}, {"false", "true"}, {"n", "y"}, {"f", "t"}}

// noAndYes returns the classes of a column of such answers, or nil. A rare label may show only one of the two.
func (p *targetProfile) noAndYes() []string {
	for _, pair := range answers {
		classes, fits := pair, true
		for _, c := range slices.Backward(p.levels.classes) {
			if at := slices.Index(pair[:], strings.ToLower(c.key)); at >= 0 {
				classes[at] = c.spelling
			} else if p.numbers == 0 || !isBlank(c.spelling) { // among numbers, a blank is missing
				fits = false
				break
			}
		}
		if fits {
			return classes[:]
		}
	}
	return nil
}
