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
	places       []int // of each column among a row's cells
	targetPlaces []int // likewise, or none to leave the targets out
	numbers      numberParser
	order        string // of day and month
	words        wordHasher
	packed       []float32
	writer       targetWriter

	unknown []tally // for each column
	quiet   bool    // the row is one for training, whose rare categories are no surprise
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
	r := new(rowEncoder)
	r.start(e, places[:len(e.names)], h.separator)
	r.targetPlaces, r.writer = places[len(e.names):], newTargetWriter(e.targets)
	return r, nil
}

// start forgets all that earlier rows have shown, and keeps the memory.
func (r *rowEncoder) start(e *Encoder, places []int, separator byte) {
	*r = rowEncoder{
		Encoder: e, places: places, order: e.recipe.DateOrder, numbers: newNumberParser(e.recipe.Decimal, separator),
		words: r.words, packed: resize(r.packed, e.packedWidth), unknown: resize(r.unknown, len(e.names)),
	}
	clear(r.unknown)
}

func (e *Encoder) wanted(withTarget bool) []string {
	if withTarget {
		return slices.Concat(e.names, namesOf(e.targets))
	}
	return e.names
}

// skips reports, and counts, a row that has none of the targets that it needs.
func (r *rowEncoder) skips(cells []string) bool {
	if !lacksTargets(r.targets, r.targetPlaces, cells, r.recipe.Missing) {
		return false
	}
	r.writer.untargeted++
	return true
}

// pack writes a row's packed features into packed, and appends its words, IDs and targets to b.
func (r *rowEncoder) pack(packed []float32, b *Batch, cells []string, line int) error {
	for i := range r.recipe.Columns {
		c := &r.recipe.Columns[i]
		if err := r.packCell(packed[:c.slots], b, i, cells[r.places[i]], line); err != nil {
			return inCell(r.places[i], c.Name, cells[r.places[i]], "its kind in data.columns", err)
		}
		packed = packed[c.slots:]
	}
	for i, place := range r.targetPlaces {
		switch t, cell := &r.targets[i], cells[place]; {
		case t.lacks(cell, r.recipe.Missing):
			r.writer.addMissing(b)
		case t.Classes != nil:
			r.writer.addLabel(b, i, cell)
		default:
			value, err := r.numbers.parse(cell, line)
			if err != nil {
				return inCell(place, t.Name, cell, "data.task", err)
			}
			r.writer.addNumber(b, i, value)
		}
	}
	return nil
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
	case c.Kind == kindID:
		return r.addID(b, i, cell, missing || isBlank(cell))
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

func (r *rowEncoder) addID(b *Batch, i int, cell string, missing bool) (err error) {
	c, id := &r.recipe.Columns[i], int32(0)
	if !missing {
		id, err = c.ids.find(cell)
	}
	if b.IDs[c.idColumn] = append(b.IDs[c.idColumn], id); id == 0 && !r.quiet {
		r.unknown[i].add(cell)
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
		if t.rows == 0 {
			continue
		}
		c, what := &r.recipe.Columns[i], "a category unseen or rare in training"
		if c.Kind == kindID {
			what = "an ID that is missing or unseen in training"
		}
		lines = append(lines, fmt.Sprintf("column %s: %s, such as %s, counts as unknown in %s", quote(c.Name), what, t.first, count(t.rows, "row")))
	}
	return append(lines, r.writer.warnings()...)
}

// listOf names one thing or several, as in `columns "a", "b"`.
func listOf(thing string, names []string) string {
	if len(names) > 1 {
		thing += "s"
	}
	return thing + " " + header{names: names}.list()
}

func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
