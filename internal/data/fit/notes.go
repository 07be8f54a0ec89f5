package fit

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
)

// These decide only what a note advises.
var (
	codeName = regexp.MustCompile(`(^|\PL)(zip|post|postal|plz|fips|sku|user|customer|client|account|shop|store|item|product|merchant|vendor|seller|branch|region|district)$|code$`)
	bareKey  = regexp.MustCompile(`^[\w-]+$`)
)

// setKind is the advice that gives a column a kind.
func setKind(name, kind string) string {
	if bareKey.MatchString(name) {
		return fmt.Sprintf("set data.columns.%s = %q", name, kind)
	}
	return fmt.Sprintf("set it to %q in data.columns", kind)
}

// note says what was decided for a column, and names the key where another choice may be meant.
func (d decision) note(c encode.Column) string {
	note := fmt.Sprintf("column %s: %s", cell.Quote(d.name), d.describe(c))
	if advice := d.advice(c); advice != "" && d.given == "" {
		note += "; " + advice
	}
	return note
}

func (d decision) describe(c encode.Column) string {
	note, missing := d.kind, d.missing+d.blanks
	switch d.kind {
	case kindIgnore:
		return "left out, " + d.why
	case encode.KindText:
		return "text, as hashed words and word pairs"
	case encode.KindID, encode.KindEmbedding:
		note += ", " + cell.Count(len(c.IDs), "value")
		if rare := len(d.ids.repeats) - len(c.IDs); rare > 0 {
			note += fmt.Sprintf(" and %d too rare to learn", rare)
		}
		if missing > 0 {
			note += fmt.Sprintf(", %d missing", missing)
		}
	case encode.KindCategory:
		note, missing = note+d.describeCategories(c), d.missing
	case encode.KindNumber:
		if c.Compressed != nil {
			note += ", with its logarithm for a heavy tail"
		}
		if d.style.trailingMinus {
			note += ", negative where a minus follows"
		}
	}
	if c.Flagged {
		note += fmt.Sprintf(", %d missing and flagged", missing)
	}
	if d.kind == encode.KindDate && d.shortYears && d.rules.CenturyStart == 0 {
		note += "; " + cell.ShortYearsNote()
	}
	return note
}

func (d decision) describeCategories(c encode.Column) string {
	note := ", " + cell.Count(len(c.Categories), "value")
	levels, _ := d.levels.distinct()
	if rare := len(levels) - len(c.Categories); rare > 0 && len(d.levels.labels) == maxCounted {
		note += fmt.Sprintf(" and over %d too rare to learn", rare)
	} else if rare > 0 {
		note += fmt.Sprintf(" and %d too rare to learn", rare)
	}
	if len(c.Categories) == maxCategories && len(levels) > maxCategories {
		note += fmt.Sprintf("; to learn from more than the commonest %d, %s", maxCategories, setKind(d.name, encode.KindEmbedding))
	}
	if merged := d.levels.mergedNumbers(); merged != "" && !c.Verbatim {
		note += "; " + merged
	}
	return note
}

func (d decision) advice(c encode.Column) string {
	repeating := d.repeats.repeating()
	switch word, isMixed := d.wordAmongNumbers(); {
	case d.kind != encode.KindNumber && d.kind != encode.KindDate && isMixed:
		return fmt.Sprintf("%d of its cells are numbers, but some are not, such as %s: if all should be, correct those or list them in data.missing", d.numbers, cell.Quote(word))
	case d.why == whyIdentifier && !isUsed(d) && repeating > fewValues:
		return "its values repeat, so to learn from them " + setKind(d.name, encode.KindEmbedding)
	case d.kind == encode.KindNumber && d.looksLikeDates():
		return "if its values are dates, as in 20240131, " + setKind(d.name, encode.KindDate)
	case d.kind != encode.KindNumber || d.values.fractional || d.values.least < 0 || len(d.levels.labels) <= 2 || c.Symbol+c.Unit != "":
	case d.mayBeCode && repeating > maxCategories:
		return "if its values are codes, " + setKind(d.name, encode.KindEmbedding)
	case d.levels.padded || codeName.MatchString(cell.Fold(d.name)):
		return "if its values are codes, " + setKind(d.name, encode.KindCategory)
	}
	return ""
}

// wordAmongNumbers finds what keeps a column of many different numbers from being read as numbers.
func (p *profile) wordAmongNumbers() (word string, found bool) {
	numbers := 0
	for _, level := range p.levels.labels {
		if level.IsNumber {
			numbers++
		} else if word == "" && !p.rules.missing.IsBlank(level.Spelling) {
			word = level.Spelling
		}
	}
	return word, word != "" && numbers > fewValues && 3*p.numbers >= p.filled() && !p.mayBeCode && !p.isNumeric()
}

func (p *profile) looksLikeDates() bool {
	return !p.values.fractional && p.values.least >= 1800_01_01 && p.values.most <= 2200_12_31 &&
		!slices.ContainsFunc(p.sample, func(value float64) bool { return !cell.ParseDate(cell.Spell(value), 0).Valid() })
}

// TargetNotes says what was decided for the targets. Missing counts the rows that lack each, and may be nil.
func TargetNotes(targets []encode.Target, missing []int) (notes []string) {
	const shown = 50
	if len(targets) == 0 {
		return []string{"no target"}
	}
	for i, t := range targets[:min(len(targets), shown)] {
		note := fmt.Sprintf("%s: classification, %d classes", targetName(t), len(t.Classes))
		if t.Classes == nil {
			note = fmt.Sprintf("%s: regression, mean %.6g and standard deviation %.6g", targetName(t), t.Center, t.Scale)
		}
		if missing != nil && missing[i] > 0 {
			note += fmt.Sprintf(", %d missing", missing[i])
		}
		notes = append(notes, note)
	}
	if len(targets) > shown {
		rest := targets[shown:]
		numbers := len(slices.DeleteFunc(slices.Clone(rest), func(t encode.Target) bool { return t.Classes != nil }))
		notes = append(notes, fmt.Sprintf("%s: %d classification, %d regression", cell.Count(len(rest), "more target"), len(rest)-numbers, numbers))
	}
	return notes
}

func targetName(t encode.Target) string {
	if t.Name == "" {
		return "target"
	}
	return "target " + cell.Quote(t.Name)
}
