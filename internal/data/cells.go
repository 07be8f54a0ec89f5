package data

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// isMissing knows the spellings that mean nothing else in any column.
func isMissing(cell string, more []string) bool {
	switch cell {
	case "", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", `\N`, "?":
		return true
	}
	return slices.Contains(more, cell)
}

// isBlank knows those that are a category of their own among words, but missing among numbers or dates.
func isBlank(cell string) bool {
	switch cell {
	case "None", "none", "NONE", "NaT", "-", "--", "–", "—", ".":
		return true
	}
	return false
}

// A rowEncoder packs the rows of one table, and remembers what they have shown.
type rowEncoder struct {
	*Encoder
	places  []int // of each column among a row's cells
	target  int   // or -1 to leave it out
	numbers numberParser
	order   string // of day and month
	words   wordHasher
	packed  []float32

	unknown       []tally // for each column
	unknownLabels tally
	untargeted    int
	quiet         bool // the row is one for training, whose rare categories are no surprise
}

type tally struct {
	rows  int
	first string
}

func (t *tally) add(cell string) {
	if t.rows++; t.rows == 1 {
		t.first = quote(cell)
	}
}

func (e *Encoder) newRowEncoder(h header, withTarget bool) (*rowEncoder, error) {
	places, err := h.require(e.wanted(withTarget)...)
	if err != nil {
		return nil, err
	}
	r := &rowEncoder{
		Encoder: e, places: places, target: -1, order: e.recipe.DateOrder,
		numbers: newNumberParser(e.recipe.Decimal, h.separator),
		packed:  make([]float32, e.packedWidth), unknown: make([]tally, len(e.recipe.Columns)),
	}
	if withTarget {
		r.target = places[len(places)-1]
	}
	return r, nil
}

func (e *Encoder) wanted(withTarget bool) []string {
	if withTarget {
		return append(e.Columns(), e.Target())
	}
	return e.Columns()
}

// skips reports, and counts, a row that lacks the target that it needs.
func (r *rowEncoder) skips(cells []string) bool {
	if r.target < 0 || !lacksTarget(cells[r.target], r.recipe.Missing, r.Classes() == nil) {
		return false
	}
	r.untargeted++
	return true
}

func lacksTarget(cell string, missing []string, regression bool) bool {
	return isMissing(cell, missing) || regression && isBlank(cell)
}

// pack writes a row's packed features into packed, and appends its words and its target to b.
func (r *rowEncoder) pack(packed []float32, b *Batch, cells []string, line int) error {
	for i := range r.recipe.Columns {
		c := &r.recipe.Columns[i]
		if err := r.packCell(packed[:c.slots], b, i, cells[r.places[i]], line); err != nil {
			return inCell(r.places[i], c.Name, cells[r.places[i]], "its kind in data.columns", err)
		}
		packed = packed[c.slots:]
	}
	if r.target < 0 {
		return nil
	}
	cell := cells[r.target]
	if r.Classes() != nil {
		label := r.classes.find(cell)
		if b.Labels = append(b.Labels, label); label < 0 {
			r.unknownLabels.add(cell)
		}
		return nil
	}
	value, err := r.numbers.parse(cell, line)
	b.Targets = append(b.Targets, float32(r.recipe.Target.apply(value)))
	return inCell(r.target, r.Target(), cell, "data.task", err)
}

func (r *rowEncoder) packCell(into []float32, b *Batch, i int, cell string, line int) (err error) {
	var value float64
	c := &r.recipe.Columns[i]
	switch missing := isMissing(cell, r.recipe.Missing); {
	case c.Kind == kindText:
		if !missing {
			b.Words = r.words.hash(b.Words, cell, i, r.recipe.Buckets)
		}
		return nil
	case missing, c.Kind != kindCategory && isBlank(cell):
		c.packMissing(into)
		return nil
	case c.Kind == kindCategory:
		if into[0] = float32(c.categories.find(cell)); into[0] < 0 && !r.quiet {
			r.unknown[i].add(cell)
		}
		return nil
	case c.Kind == kindDate:
		value, err = parseDate(cell).in(&r.order, cell)
	default:
		value, err = r.numbers.parse(strings.TrimSuffix(cell, c.Unit), line)
	}
	if err == nil {
		c.packValue(into, value)
	}
	return err
}

// add appends a row to b as a model takes it.
func (r *rowEncoder) add(b *Batch, cells []string, line int) error {
	if err := r.pack(r.packed, b, cells, line); err != nil {
		return err
	}
	r.unpack(b.addRow(r.width), r.packed)
	b.endRow()
	return nil
}

func inCell(place int, name, cell, key string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, errNotANumber) || errors.Is(err, errNotADate) {
		err = fmt.Errorf("%s %w; correct it, or for training list it in data.missing or set %s", quote(cell), err, key)
	}
	return fmt.Errorf("column %d (%s): %w", place+1, quote(name), err)
}

func (r *rowEncoder) finish() error {
	return r.numbers.finish(cmp.Or(r.recipe.Decimal, r.recipe.SeenMark))
}

func (r *rowEncoder) warnings() (lines []string) {
	for i, t := range r.unknown {
		if t.rows > 0 {
			lines = append(lines, fmt.Sprintf("column %s: a category unseen or rare in training, such as %s, counts as unknown in %s",
				quote(r.recipe.Columns[i].Name), t.first, count(t.rows, "row")))
		}
	}
	if t := r.unknownLabels; t.rows > 0 {
		lines = append(lines, t.labelWarning())
	}
	if r.untargeted > 0 {
		lines = append(lines, count(r.untargeted, "row")+" without a target left out")
	}
	return lines
}

func (t tally) labelWarning() string {
	return fmt.Sprintf("a label unseen in training, such as %s, counts as a wrong prediction in %s", t.first, count(t.rows, "row"))
}

func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
