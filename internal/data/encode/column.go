package encode

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/data/cell"
)

// What a column can be, as data.columns spells it.
const (
	KindNumber   = "number"
	KindCategory = "category"
	KindDate     = "date"
	KindText     = "text"
	KindID       = "id"
	// KindEmbedding is encoded as KindID is, but lists only the values that repeat.
	KindEmbedding = "embedding"
)

// A Column gives these features, in this order: its standardised value or one
// for each category; its compressed value; a sine and a cosine for each period;
// and whether it is missing. Text and IDs give none.
type Column struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Scaling
	Unit       string   `json:"unit,omitempty"` // which may follow a number
	Categories []string `json:"categories,omitempty"`
	// Compressed centres a heavy-tailed column on its bulk, which standardising squeezes into a point.
	Compressed *Scaling  `json:"compressed,omitempty"`
	Periods    []float64 `json:"periods,omitempty"` // in seconds
	Flagged    bool      `json:"flagged,omitempty"`
	IDs        []string  `json:"ids,omitempty"`
	// Verbatim says that the categories are codes, among which numbers are compared as text.
	Verbatim bool `json:"verbatim,omitempty"`
	// Thousands is the separator that the training file was seen to use in this column.
	Thousands string `json:"thousands,omitempty"`
	// Range has the least and the greatest value of training, and Symbol their currency or per cent sign.
	// They serve only for warnings. The first release saved neither.
	Range  []float64 `json:"range,omitempty"`
	Symbol string    `json:"symbol,omitempty"`
}

// IsID reports whether the column's values are numbered, for an embedding table to look up.
func (c *Column) IsID() bool { return c.Kind == KindID || c.Kind == KindEmbedding }

// A column is a Column that is ready to encode cells.
type column struct {
	Column
	slots, width    int
	isCategory      bool
	lowest, highest float64 // beyond which a value is far outside those of training
	categories      cell.LabelIndex
	ids             idIndex
	idColumn        int // its place in Batch.IDs
}

// A quickColumn has what most cells need of their column, in a few bytes.
type quickColumn struct {
	Scaling
	lowest, highest float64
	slots           int
	// isPlain is for numbers that need no more than digits and a point.
	isPlain bool
}

func newColumn(saved Column) (c column, err error) {
	switch c.Column = saved; {
	case c.Kind == KindText && c.Flagged:
		return c, errors.New("text has no flag")
	case c.Kind == KindText:
	case c.IsID() && c.Flagged:
		return c, errors.New("an ID has no flag")
	case c.IsID():
		c.ids, err = newIDIndex(c.IDs)
	case c.Kind == KindCategory:
		c.slots, c.width, c.isCategory = 1, len(c.Categories), true
		c.categories, err = cell.NewLabelIndex(c.Categories, c.Verbatim)
	case c.Kind == KindNumber, c.Kind == KindDate:
		err = c.prepareValues()
	default:
		return c, fmt.Errorf("%s is no kind of column", cell.Quote(c.Kind))
	}
	if c.Flagged {
		c.width++
	}
	return c, err
}

func (c *column) prepareValues() error {
	// A value is far outside at so many times the training range, or without that, so many standard deviations.
	const ranges, deviations = 5, 1000
	if c.slots = 1 + 2*len(c.Periods); c.Compressed != nil {
		c.slots++
	}
	c.width = c.slots
	switch {
	case c.Scale <= 0 || c.Compressed != nil && c.Compressed.Scale <= 0 || len(c.Periods) > 0 && slices.Min(c.Periods) < 1:
		return errors.New("a scale or a period is not positive")
	case c.Range == nil:
		margin := float64(deviations * c.Scale)
		c.lowest, c.highest = c.Center-margin, c.Center+margin
	case len(c.Range) != 2:
		return errors.New("a range needs two numbers")
	default:
		margin := float64(ranges * max(c.Range[1]-c.Range[0], c.Scale))
		c.lowest, c.highest = c.Range[0]-margin, c.Range[1]+margin
	}
	return nil
}

// In a packed row, a category is its index, or -1 if unknown. A flagged column's missing value is NaN.

func (c *column) packMissing(into []float32) {
	clear(into)
	if c.Flagged {
		into[0] = MissingTarget
	} else if c.isCategory {
		into[0] = -1
	}
}

func (c *column) packValue(into []float32, value float64) {
	if into[0] = float32(c.apply(value)); c.slots > 1 {
		c.packDerived(into[1:], value)
	}
}

func (c *column) packDerived(into []float32, value float64) {
	if c.Compressed != nil {
		distance := c.Compressed.apply(value)
		into[0], into = float32(math.Copysign(detmath.Log(1+math.Abs(distance)), distance)), into[1:]
	}
	for i, period := range c.Periods {
		angle := float64(2 * math.Pi * (math.Mod(value, period) / period))
		into[2*i], into[2*i+1] = float32(detmath.Sin(angle)), float32(detmath.Cos(angle))
	}
}
