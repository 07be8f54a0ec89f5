package data

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	// fewValues is the most that a column can have and still be plainly a set of codes.
	fewValues = 20
	// maxCategories bounds a column's features. The rarest beyond it count as unknown.
	maxCategories = 1000
)

// These match folded names, so that letter case decides nothing.
var (
	identifierName = pattern{source: `(^|\PL)(id|uuid|guid)(\PL|$)|id$|^(row ?_?names?|unnamed: 0)$`}
	wordEndingInID = pattern{source: `(aid|acid|valid|humid|grid|lipid|rapid|solid|quid|fluid|oid|hybrid|covid|vivid|rigid|turbid|morbid|arid|(^|\PL)(bid|mid|kid|lid|did))$`}
	serialName     = pattern{source: `(^|\PL)(no|nr|num|number|key|code|index|row|phone|serial)\.?$`}
	personalName   = pattern{source: `name$`}
	timeName       = pattern{source: `year|month|week|day|hour|time|period|^(age|t)$`}
)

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
	for _, level := range p.levels.classes {
		if !level.isNumber && !isBlank(level.spelling) {
			words++
		}
	}
	return words <= 3 && len(p.levels.classes)-words > fewValues
}

// kind tells what a column is, and for one that is left out, why. fileRows counts every row of the file.
func (p *profile) kind(fileRows int) (kind, why string) {
	name, distinct := fold(p.name), len(p.levels.classes)
	namedID := identifierName.compiled().MatchString(name) && !wordEndingInID.compiled().MatchString(name) && (!p.values.fractional || !p.mostly(p.numbers))
	switch {
	case p.given != "":
		return p.given, "as data.columns says"
	case p.filled() == 0:
		return kindIgnore, "empty"
	case distinct == 1 && p.missing == 0:
		return kindIgnore, "constant"
	case namedID && (distinct > fewValues || 2*distinct > p.counted):
		return kindIgnore, whyIdentifier
	case namedID:
		return kindCategory, ""
	case p.mostly(p.dates):
		return kindDate, ""
	case !p.isNumeric(), p.hasUnit() && distinct <= fewValues && p.numbers+p.blanks < p.filled(): // "1 star", "2 stars"
		return p.kindOfWords(name)
	case p.isSerial(name, fileRows):
		return kindIgnore, whyIdentifier
	}
	return kindNumber, ""
}

const (
	whyIdentifier = "an identifier"
	whySparse     = "sparse notes"
)

// isSerial tells whole numbers that only number the rows, in any order.
func (p *profile) isSerial(name string, fileRows int) bool {
	distinct := len(p.levels.classes)
	if p.values.fractional || distinct < fewValues || p.values.least < 0 {
		return false
	}
	if serialName.compiled().MatchString(name) && 10*distinct >= 9*p.counted {
		return true
	}
	unbroken := distinct == p.counted && p.missing == 0 && p.values.most-p.values.least < float64(fileRows)
	return unbroken && !timeName.compiled().MatchString(name) && (p.values.least <= 1 || distinct >= 100)
}

func (p *profile) kindOfWords(name string) (kind, why string) {
	distinct, common := len(p.levels.classes), 0
	for _, level := range p.levels.classes {
		if level.rows >= 10 {
			common += level.rows
		}
	}
	varied := 2*distinct > p.counted || distinct == maxCounted && 2*p.counted < p.filled()
	isProse := !personalName.compiled().MatchString(name) && (p.words >= 3*p.filled() && varied || p.words >= 4*p.filled() && distinct > 100)
	switch sparse := 2*p.filled() < p.rows; {
	case sparse && (isProse || p.words >= 2*p.filled() && varied || p.words >= 3*p.filled() && 5*p.filled() < p.rows):
		return kindIgnore, whySparse
	case isProse:
		return kindText, ""
	case distinct == p.counted && distinct >= 5, distinct > fewValues && p.counted < 4*distinct && 5*common < p.counted:
		return kindIgnore, whyIdentifier
	}
	return kindCategory, ""
}

// column returns how the profile's column is encoded as a kind, and says so in words.
func (p *profile) column(kind, dateOrder string) (c column, note string) {
	c, note = column{Name: p.name, Kind: kind}, kind
	missing := p.missing + p.blanks
	switch kind {
	case kindText:
		return c, "text, as hashed words and word pairs"
	case kindID:
		c.IDs = p.ids.sorted()
		if note += ", " + count(len(c.IDs), "value"); missing > 0 {
			note += fmt.Sprintf(", %d missing", missing)
		}
		return c, note
	case kindCategory:
		c.Categories, missing = p.categories(), p.missing
		note += ", " + count(len(c.Categories), "value")
		if rare := len(p.levels.classes) - len(c.Categories); rare > 0 {
			note += fmt.Sprintf(" and %d too rare to learn", rare)
		}
	case kindNumber:
		if p.hasUnit() {
			c.Unit = p.unit
		}
		if c.scaling, c.Compressed = p.values.scaling(), p.compressed(); c.Compressed != nil {
			note += ", with its logarithm for a heavy tail"
		}
	case kindDate:
		times := p.times[readingOf(dateOrder)]
		c.scaling = times.scaling()
		// A cycle can be learnt from enough rows that go round it more than once.
		for _, period := range []float64{day, week, year} {
			if times.n >= 100 && times.most-times.least >= 2*period && (period != day || p.hasClock) {
				c.Periods = append(c.Periods, period)
			}
		}
	}
	if c.Flagged = missing > 0; c.Flagged {
		note += fmt.Sprintf(", %d missing and flagged", missing)
	}
	return c, note
}

func (p *profile) categories() []string {
	levels := slices.Clone(p.levels.classes)
	if len(levels) > fewValues && p.given == "" {
		levels = slices.DeleteFunc(levels, func(c class) bool { return c.rows < 2 })
	}
	slices.SortFunc(levels, func(a, b class) int { return cmp.Or(b.rows-a.rows, strings.Compare(a.key, b.key)) })
	return sortClasses(levels[:min(len(levels), maxCategories)])
}

// decideColumns fills in the columns of a recipe from their profiles, and returns a note for each.
func decideColumns(r *recipe, profiles []*profile, fileRows, buckets int) (notes []string, err error) {
	kinds, whys := make([]string, len(profiles)), make([]string, len(profiles))
	for i, p := range profiles {
		if kinds[i], whys[i] = p.kind(fileRows); kinds[i] == kindDate {
			r.DateOrder = cmp.Or(r.DateOrder, p.order)
		}
	}
	// A table's only columns are meant to be learnt from, whatever they look like.
	if !slices.ContainsFunc(kinds, func(kind string) bool { return kind != kindIgnore }) {
		for i, p := range profiles {
			switch {
			case whys[i] != whyIdentifier && whys[i] != whySparse || identifierName.compiled().MatchString(fold(p.name)):
			case p.isNumeric():
				kinds[i] = kindNumber
			default:
				kinds[i] = kindText
			}
		}
	}
	words := 0
	for i, p := range profiles {
		note := "left out, " + whys[i]
		if kinds[i] != kindIgnore {
			var c column
			c, note = p.column(kinds[i], r.DateOrder)
			r.Columns = append(r.Columns, c)
		}
		if kinds[i] == kindText {
			words += p.words + 1
		}
		notes = append(notes, fmt.Sprintf("column %s: %s", quote(p.name), note))
	}
	if r.Columns == nil {
		const shown = 4
		return nil, fmt.Errorf("has no column to learn from (%s); data.columns overrules that", strings.Join(notes[:min(len(notes), shown)], "; "))
	}
	if words > 0 {
		r.Buckets = cmp.Or(buckets, defaultBuckets(words))
	}
	return notes, nil
}

// defaultBuckets grows with the text, up to a table that is still quick to checkpoint.
func defaultBuckets(words int) int {
	buckets := 1 << 12
	for buckets < min(words, 1<<18) {
		buckets *= 2
	}
	return buckets
}
