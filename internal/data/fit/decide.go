package fit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
)

const (
	// fewValues is the most that a column can have and still be plainly a set of codes.
	fewValues = 20
	// maxCategories bounds a column's features. The rarest beyond it count as unknown.
	maxCategories = 1000
)

// These match folded names, so that letter case decides nothing.
var (
	identifierName = regexp.MustCompile(`(^|\PL)(id|uuid|guid)(\PL|$)|id$|^(row ?_?names?|unnamed: 0)$`)
	wordEndingInID = regexp.MustCompile(`(aid|acid|valid|humid|grid|lipid|rapid|solid|quid|fluid|oid|hybrid|covid|vivid|rigid|turbid|morbid|arid|(^|\PL)(bid|mid|kid|lid|did))$`)
	serialName     = regexp.MustCompile(`(^|\PL)(no|nr|num|number|key|code|index|row|phone|serial)\.?$`)
	personalName   = regexp.MustCompile(`name$`)
	timeName       = regexp.MustCompile(`year|month|week|day|hour|time|period|^(age|t)$`)
)

// Why a column is left out.
const (
	whyIdentifier = "an identifier"
	whySparse     = "sparse notes"
	whyGroups     = "the groups of data.split_by"
)

// A decision is what a column is, and for one that is left out, why.
type decision struct {
	*profile
	kind, why string
}

// decide takes the count of every row of the table.
func (p *profile) decide(tableRows int) (kind, why string) {
	name, distinct := cell.Fold(p.name), len(p.levels.labels)
	namedID := identifierName.MatchString(name) && !wordEndingInID.MatchString(name) && (!p.values.fractional || !p.mostly(p.numbers))
	switch {
	case p.given != "":
		return p.given, "as data.columns says"
	case p.filled() == 0:
		return kindIgnore, "empty"
	case distinct == 1 && p.missing == 0:
		return kindIgnore, "constant"
	case namedID && (distinct > maxCategories || p.hardlyRepeats() || 2*distinct > p.counted):
		return kindIgnore, whyIdentifier
	case namedID:
		return encode.KindCategory, ""
	case p.mostly(p.dates):
		return encode.KindDate, ""
	case !p.isNumeric(), p.hasUnit() && distinct <= fewValues && p.numbers+p.blanks < p.filled(): // "1 star", "2 stars"
		return p.kindOfWords(name)
	case p.isSerial(name, tableRows):
		return kindIgnore, whyIdentifier
	}
	return encode.KindNumber, ""
}

// isSerial tells whole numbers that only number the rows, in any order.
func (p *profile) isSerial(name string, tableRows int) bool {
	distinct := len(p.levels.labels)
	if p.values.fractional || distinct < fewValues || p.values.least < 0 {
		return false
	}
	if serialName.MatchString(name) && 10*distinct >= 9*p.counted {
		return true
	}
	unbroken := distinct == p.counted && p.missing == 0 && p.values.most-p.values.least < float64(tableRows)
	return unbroken && !timeName.MatchString(name) && (p.values.least <= 1 || distinct >= 100)
}

// hardlyRepeats reports whether a column has many values, with too few rows of each to learn from.
func (p *profile) hardlyRepeats() bool {
	distinct, common := len(p.levels.labels), 0
	for _, level := range p.levels.labels {
		if level.rows >= 10 {
			common += level.rows
		}
	}
	return distinct > fewValues && p.counted < 4*distinct && 5*common < p.counted
}

func (p *profile) kindOfWords(name string) (kind, why string) {
	distinct := len(p.levels.labels)
	varied := 2*distinct > p.counted || distinct == maxCounted && 2*p.counted < p.filled()
	isProse := !personalName.MatchString(name) && (p.words >= 3*p.filled() && varied || p.words >= 4*p.filled() && distinct > 100)
	switch sparse := 2*p.filled() < p.rows; {
	case sparse && (isProse || p.words >= 2*p.filled() && varied || p.words >= 3*p.filled() && 5*p.filled() < p.rows):
		return kindIgnore, whySparse
	case isProse:
		return encode.KindText, ""
	case distinct == p.counted && distinct >= 5, p.hardlyRepeats():
		return kindIgnore, whyIdentifier
	}
	return encode.KindCategory, ""
}

// column returns how the column is encoded.
func (d decision) column(dateOrder string) encode.Column {
	c := encode.Column{Name: d.name, Kind: d.kind, Flagged: d.missing+d.blanks > 0}
	switch d.kind {
	case encode.KindText:
		c.Flagged = false
	case encode.KindID, encode.KindEmbedding:
		// The values that come once teach an embedding's first row what a new value is like.
		c.IDs, c.Flagged = d.ids.sorted(d.kind == encode.KindEmbedding), false
	case encode.KindCategory:
		c.Categories, c.Verbatim = d.categories()
		c.Flagged = d.missing > 0
	case encode.KindNumber:
		if d.hasUnit() {
			c.Unit = d.unit
		}
		if 2*d.withSymbol > d.numbers {
			c.Symbol = d.symbol
		}
		c.Scaling, c.Compressed, c.Thousands, c.Range = d.values.scaling(), d.compressed(), d.style.thousands, []float64{d.values.least, d.values.most}
	case encode.KindDate:
		times := d.times[cell.ReadingOf(dateOrder)]
		c.Scaling, c.Range = times.scaling(), []float64{times.least, times.most}
		// A cycle can be learnt from enough rows that go round it more than once.
		for _, period := range []float64{cell.Day, cell.Week, cell.Year} {
			if times.n >= 100 && times.most-times.least >= 2*period && (period != cell.Day || d.hasClock) {
				c.Periods = append(c.Periods, period)
			}
		}
	}
	return c
}

func (p *profile) categories() (categories []string, verbatim bool) {
	levels, verbatim := p.levels.distinct()
	if len(levels) > fewValues && p.given == "" {
		levels = slices.DeleteFunc(levels, func(l counted) bool { return l.rows < 2 })
	}
	slices.SortFunc(levels, commonestFirst)
	return sortedSpellings(levels[:min(len(levels), maxCategories)]), verbatim
}

func isUsed(d decision) bool { return d.kind != kindIgnore }

// decideKinds leaves out the column of the split's groups, as validation would have none of its values.
func decideKinds(profiles []*profile, tableRows int, splitBy string) []decision {
	decisions := make([]decision, len(profiles))
	for i, p := range profiles {
		decisions[i].profile = p
		decisions[i].kind, decisions[i].why = p.decide(tableRows)
	}
	// A table's only columns are meant to be learnt from, whatever they look like.
	if !slices.ContainsFunc(decisions, isUsed) {
		for i, d := range decisions {
			switch {
			case d.why != whyIdentifier && d.why != whySparse || identifierName.MatchString(cell.Fold(d.name)):
			case d.isNumeric():
				decisions[i].kind = encode.KindNumber
			default:
				decisions[i].kind = encode.KindText
			}
		}
	}
	if i := slices.IndexFunc(decisions, func(d decision) bool { return d.name == splitBy && d.given == "" }); i >= 0 {
		if slices.ContainsFunc(decisions[:i], isUsed) || slices.ContainsFunc(decisions[i+1:], isUsed) {
			decisions[i].kind, decisions[i].why = kindIgnore, whyGroups
		}
	}
	return decisions
}

// setColumns fills in the columns of a recipe, and returns a note for each.
func setColumns(r *encode.Recipe, decisions []decision, buckets int) (notes []string, err error) {
	for _, d := range decisions {
		if d.kind == encode.KindDate {
			r.DateOrder = cmp.Or(r.DateOrder, d.order)
		}
	}
	words := 0
	for _, d := range decisions {
		var c encode.Column
		if isUsed(d) {
			c = d.column(r.DateOrder)
			r.Columns = append(r.Columns, c)
		}
		if d.kind == encode.KindText {
			words += d.words + 1
		}
		notes = append(notes, d.note(c))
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
