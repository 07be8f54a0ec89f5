// Package encode turns rows into the numbers that a model takes, as a saved [Recipe] says.
//
// It gives the same bits on every machine. It reads no file, which keeps package serve small.
package encode

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/jobkey"
)

// An Encoder holds all that turns a row into numbers. It marshals to JSON
// exactly, and is safe for concurrent use.
type Encoder struct {
	recipe Recipe

	width, packedWidth int
	plain              bool // packed features are the features
	columns            []column
	quick              []quickColumn
	names              []string // of the columns
	idColumns          int
	targets            Targets
	missing            *cell.Missing
	missingNumbers     []float64
}

// New refuses a recipe that could not encode a row. The caller must not change the recipe's lists afterwards.
func New(r Recipe) (_ *Encoder, err error) {
	e := &Encoder{recipe: r, plain: true, missing: r.MissingValues(), missingNumbers: cell.NumbersAmong(r.Missing)}
	if err := r.check(); err != nil {
		return nil, err
	}
	if e.targets, err = r.PrepareTargets(); err != nil {
		return nil, err
	}
	if r.Array != nil {
		e.width, e.packedWidth = r.Array.Width, r.Array.Width
	}
	for _, saved := range r.Columns {
		c, err := newColumn(saved)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", cell.Quote(saved.Name), err)
		}
		if c.IsID() {
			c.idColumn = e.idColumns
			e.idColumns++
		}
		e.columns, e.names = append(e.columns, c), append(e.names, c.Name)
		e.quick = append(e.quick, quickColumn{c.Scaling, c.lowest, c.highest, c.slots, c.Kind == KindNumber && c.Unit+c.Symbol == "" && c.Thousands != "."})
		e.packedWidth += c.slots
		e.width += c.width
		e.plain = e.plain && !c.Flagged && c.Kind != KindCategory
	}
	return e, nil
}

// Parse reads what [Encoder.MarshalJSON] wrote.
func Parse(text string) (*Encoder, error) {
	var r Recipe
	if err := jobkey.DecodeStored([]byte(text), &r); err != nil {
		return nil, err
	}
	return New(r)
}

// MarshalJSON implements [json.Marshaler].
func (e *Encoder) MarshalJSON() ([]byte, error) { return json.Marshal(e.recipe) }

// Recipe returns what the Encoder was made from. The caller must not change its lists.
func (e *Encoder) Recipe() Recipe { return e.recipe }

// WithSeenMark returns an Encoder that knows the training file's decimal mark.
func (e *Encoder) WithSeenMark(mark string) *Encoder {
	changed := *e
	changed.recipe.SeenMark = mark
	return &changed
}

// WithSpelling returns an Encoder for a file that is written otherwise than the training file, as the given keys say.
func (e *Encoder) WithSpelling(given Spelling) (*Encoder, error) {
	r := e.recipe
	r.Spelling = r.With(given)
	return New(r)
}

// Unpack turns a row of [Encoder.PackedWidth] numbers into its features.
func (e *Encoder) Unpack(into, packed []float32) {
	if e.plain {
		copy(into, packed)
		return
	}
	clear(into)
	for i := range e.columns {
		switch c := &e.columns[i]; {
		case c.slots == 0:
		case math.IsNaN(float64(packed[0])):
			into[c.width-1] = 1
		case !c.isCategory:
			copy(into, packed[:c.slots])
		case packed[0] >= 0:
			into[int(packed[0])] = 1
		}
		into, packed = into[e.columns[i].width:], packed[e.columns[i].slots:]
	}
}

// Width returns the number of dense features in a row, which is 0 for text and IDs alone.
func (e *Encoder) Width() int { return e.width }

// PackedWidth returns the numbers that a row is stored as. A cell takes few of them, however wide its features are.
func (e *Encoder) PackedWidth() int { return e.packedWidth }

// Vocabulary returns the number of rows of the embedding table, which is 0 without text.
func (e *Encoder) Vocabulary() int { return e.recipe.Buckets }

// Columns returns the names of the columns that a row needs, in the order of their features. It is nil for arrays.
func (e *Encoder) Columns() []string { return slices.Clone(e.names) }

// Targets returns the targets, in the order of a row of [Batch.Targets]. There may be none.
func (e *Encoder) Targets() []Target { return e.recipe.AllTargets() }

// TargetCount returns how many Targets there are.
func (e *Encoder) TargetCount() int { return len(e.targets.list) }

// IsBytes reports whether the rows are those of an array of bytes.
func (e *Encoder) IsBytes() bool { return e.recipe.Array != nil && e.recipe.Array.Bytes }

// SingleTarget reports whether the target is that of data.target, or of a label file with one value in a row.
// Only then do [Batch.Labels] and [Encoder.Classes] apply.
func (e *Encoder) SingleTarget() bool { return len(e.targets.list) == 1 && !e.targets.listed }

// Classes returns the labels as they were spelled, or nil for regression. The caller must not change them.
func (e *Encoder) Classes() []string { return e.recipe.Target.Classes }
