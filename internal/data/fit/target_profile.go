package fit

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
)

// maxClasses is above the largest common benchmarks, and below a column of identifiers.
const maxClasses = 100_000

var className = regexp.MustCompile(`label|class|category|topic`)

// A targetProfile is what the targets of a whole training file show.
type targetProfile struct {
	profile
	overflowed bool
}

// add takes a cell that is not missing.
func (p *targetProfile) add(row cell.Row, i int) {
	p.rows++
	value, isNumber := row.Number(i)
	if !isNumber {
		value, isNumber = p.parse(row.Cells[i])
	}
	if isNumber {
		p.addNumbers(value)
	} else if p.rules.missing.IsBlank(row.Cells[i]) {
		p.blanks++
	}
	if !p.overflowed {
		p.addLabel(row.Text(i))
	}
}

// parse knows no units, as the rows' targets are read without them.
func (p *targetProfile) parse(text string) (value float64, isNumber bool) {
	if value, ok := p.parser.Plain(text); ok {
		return value, true
	}
	value, err := p.parser.Parse(text, "", 0)
	switch {
	case errors.Is(err, cell.ErrNotANumber):
		return 0, false
	case cell.HasTrailingMinus(text):
		p.signed++
		return 0, false
	case err != nil:
		return 0, true
	case p.thousands == "":
		p.thousands = p.parser.Thousands
	}
	return value, true
}

func (p *targetProfile) addLabel(text string) {
	p.overflowed = p.overflowed || !p.levels.add(text, maxClasses)
}

// isCodes reports whether whole numbers are codes, as a leading zero says.
func (p *targetProfile) isCodes() bool { return p.levels.padded && !p.values.fractional }

// isRegression tells measurements and counts from the codes of classes.
func (p *targetProfile) isRegression(task string) bool {
	distinct := len(p.levels.labels)
	switch {
	case task != "":
		return task == Regression
	case p.isSigned():
		return true
	case !p.isNumeric(), p.isCodes(), distinct <= 2:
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
	rarest := slices.MinFunc(p.levels.labels, func(a, b counted) int { return a.rows - b.rows }).rows
	even := distinct <= 50 && rarest >= 5 && 3*rarest*distinct >= p.rows
	return !even && !className.MatchString(cell.Fold(p.name))
}

var errTooManyClasses = fmt.Errorf("has more than %d different labels, the limit on classes", maxClasses)

// classes returns the target with its sorted labels.
func (p *targetProfile) classes() (encode.Target, error) {
	switch labels, verbatim := p.levels.distinct(); {
	case p.overflowed || len(labels) > maxClasses:
		return encode.Target{}, errTooManyClasses
	case len(labels) < 2:
		return encode.Target{}, fmt.Errorf("every label is %s, and a classifier needs two classes", cell.Quote(labels[0].Spelling))
	default:
		return encode.Target{Name: p.name, Classes: sortedSpellings(labels), Verbatim: verbatim}, nil
	}
}

// stray finds a rare word among numbered classes, which would quietly become one more.
func (p *targetProfile) stray() (word string, found bool) {
	if !p.mostly(p.numbers) || p.rows-p.blanks-p.numbers > 2 {
		return "", false
	}
	for _, l := range p.levels.labels {
		if _, isNumber := p.parse(l.Spelling); !isNumber && !p.rules.missing.IsBlank(l.Spelling) {
			return l.Spelling, true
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
		for _, l := range slices.Backward(p.levels.labels) {
			if at := slices.Index(pair[:], strings.ToLower(l.Key)); at >= 0 {
				classes[at] = l.Spelling
			} else if p.numbers == 0 || !p.rules.missing.IsBlank(l.Spelling) { // among numbers, a blank is missing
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

// warnings are about classes that may not be those that were meant.
func (p *targetProfile) warnings(t encode.Target) (lines []string) {
	if t.Classes == nil {
		return nil
	}
	warn := func(format string, values ...any) {
		lines = append(lines, fmt.Sprintf("warning: %s: ", targetName(t))+fmt.Sprintf(format, values...))
	}
	if same := synonyms(t.Classes); same != nil {
		warn("the labels %s may mean the same, but each is a class of its own; spell them alike if they do", cell.List(same))
	}
	if merged := p.levels.mergedNumbers(); merged != "" && !t.Verbatim {
		warn("the labels %s", merged)
	}
	if _, found := p.levels.bySpelling[p.name]; found && p.name != "" {
		warn("its name is also one of its labels, so the table may have no header, or have it twice")
	}
	return lines
}

// synonyms returns the classes that all say yes, or all no, where most classes are such answers.
func synonyms(classes []string) []string {
	var sides [2][]string
	for _, class := range classes {
		key := strings.ToLower(cell.NewLabel(class).Key)
		for _, pair := range answers {
			if side := slices.Index(pair[:], key); side >= 0 {
				sides[side] = append(sides[side], class)
			}
		}
	}
	switch {
	case 2*(len(sides[0])+len(sides[1])) <= len(classes):
	case len(sides[1]) > 1:
		return sides[1]
	case len(sides[0]) > 1:
		return sides[0]
	}
	return nil
}
