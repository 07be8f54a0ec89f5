package data

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/data/pixels"
)

const (
	encoderVersion = 1
	// maxStandardised keeps a wild value in a new row from overflowing the model.
	maxStandardised = 1e6
)

// An Encoder holds all that turns a row into numbers. It marshals to JSON
// exactly, and is safe for concurrent use.
type Encoder struct {
	recipe recipe

	width, packedWidth int
	plain              bool     // packed features are the features
	names              []string // of the columns
	idColumns          int
	targets            []preparedTarget
	missingNumbers     []float64
}

// A recipe is an Encoder as it is saved. docs/data.md describes it.
type recipe struct {
	Version  int      `json:"version"`
	Target   target   `json:"target,omitzero"`
	Targets  []target `json:"targets,omitempty"`
	NoTarget bool     `json:"no_target,omitempty"`
	Columns  []column `json:"columns,omitempty"`
	Array    *array   `json:"array,omitempty"`
	Buckets  int      `json:"text_buckets,omitempty"`

	Missing   []string `json:"missing,omitempty"`
	Encoding  string   `json:"encoding,omitempty"`
	Decimal   string   `json:"decimal,omitempty"`
	SeenMark  string   `json:"decimal_seen,omitempty"`
	DateOrder string   `json:"date_order,omitempty"`
}

type array struct {
	Width int          `json:"width"`
	Bytes bool         `json:"bytes"`
	Image pixels.Shape `json:"image,omitzero"`
}

type scaling struct {
	Center float64 `json:"center,omitempty"`
	Scale  float64 `json:"scale,omitempty"`
}

func (s scaling) apply(value float64) float64 {
	return min(max((value-s.Center)/s.Scale, -maxStandardised), maxStandardised)
}

// A column gives these features, in this order: its standardised value or one
// for each category; its compressed value; a sine and a cosine for each period;
// and whether it is missing. Text and IDs give none.
type column struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	scaling
	Unit       string   `json:"unit,omitempty"` // which may follow a number
	Categories []string `json:"categories,omitempty"`
	// Compressed centres a heavy-tailed column on its bulk, which standardising squeezes into a point.
	Compressed *scaling  `json:"compressed,omitempty"`
	Periods    []float64 `json:"periods,omitempty"` // in seconds
	Flagged    bool      `json:"flagged,omitempty"`
	IDs        []string  `json:"ids,omitempty"`

	categories classIndex
	ids        idIndex
	idColumn   int // its place in Batch.IDs
	slots      int
}

func newEncoder(r recipe) (*Encoder, error) {
	e := &Encoder{recipe: r, plain: true, missingNumbers: numbersAmong(r.Missing)}
	if err := r.check(); err != nil {
		return nil, err
	}
	var err error
	if e.targets, err = r.prepareTargets(); err != nil {
		return nil, err
	}
	if r.Array != nil {
		if err := r.Array.checkImage(); err != nil {
			return nil, err
		}
		e.width, e.packedWidth = r.Array.Width, r.Array.Width
	}
	for i := range r.Columns {
		c := &e.recipe.Columns[i]
		if err := c.prepare(); err != nil {
			return nil, fmt.Errorf("column %s: %w", quote(c.Name), err)
		}
		if c.Kind == kindID {
			c.idColumn = e.idColumns
			e.idColumns++
		}
		e.names = append(e.names, c.Name)
		e.packedWidth += c.slots
		e.width += c.width()
		e.plain = e.plain && !c.Flagged && c.Kind != kindCategory
	}
	return e, nil
}

func (r recipe) check() error {
	hasText := slices.ContainsFunc(r.Columns, func(c column) bool { return c.Kind == kindText })
	switch {
	case r.Version != encoderVersion:
		return fmt.Errorf("its version is %d, and this program reads %d", r.Version, encoderVersion)
	case (r.Array == nil) == (len(r.Columns) == 0):
		return errors.New("it needs either columns or an array")
	case r.Array != nil && (r.Array.Width < 1 || r.Array.Width > maxFileBytes):
		return fmt.Errorf("its array has %d values in a row", r.Array.Width)
	case hasText != (r.Buckets > 0):
		return errors.New("its text columns and text_buckets do not agree")
	}
	return Options{Decimal: r.Decimal, DateOrder: r.DateOrder, TextBuckets: r.Buckets}.Check()
}

func (c *column) prepare() (err error) {
	switch c.Kind {
	case kindText:
		if c.Flagged {
			return errors.New("text has no flag")
		}
	case kindID:
		if c.Flagged {
			return errors.New("an ID has no flag")
		}
		c.ids, err = newIDIndex(c.IDs)
	case kindCategory:
		c.slots = 1
		c.categories, err = newClassIndex(c.Categories)
	case kindNumber, kindDate:
		if c.slots = 1 + 2*len(c.Periods); c.Compressed != nil {
			c.slots++
		}
		if c.Scale <= 0 || c.Compressed != nil && c.Compressed.Scale <= 0 || len(c.Periods) > 0 && slices.Min(c.Periods) < 1 {
			return errors.New("a scale or a period is not positive")
		}
	default:
		return fmt.Errorf("%s is no kind of column", quote(c.Kind))
	}
	return err
}

func (c *column) width() int {
	width := c.slots
	if c.Kind == kindCategory {
		width = len(c.Categories)
	}
	if c.Flagged {
		width++
	}
	return width
}

// Rows are held packed, so that a cell takes 4 bytes however wide its features are.
// A category is its index, or -1 if unknown. A flagged column's missing value is NaN.

func (c *column) packMissing(into []float32) {
	clear(into)
	if c.Flagged {
		into[0] = float32(math.NaN())
	} else if c.Kind == kindCategory {
		into[0] = -1
	}
}

func (c *column) packValue(into []float32, value float64) {
	into[0], into = float32(c.apply(value)), into[1:]
	if c.Compressed != nil {
		distance := c.Compressed.apply(value)
		into[0], into = float32(math.Copysign(detmath.Log(1+math.Abs(distance)), distance)), into[1:]
	}
	for i, period := range c.Periods {
		angle := float64(2 * math.Pi * (math.Mod(value, period) / period))
		into[2*i], into[2*i+1] = float32(detmath.Sin(angle)), float32(detmath.Cos(angle))
	}
}

func (e *Encoder) unpack(into, packed []float32) {
	if e.plain {
		copy(into, packed)
		return
	}
	clear(into)
	for i := range e.recipe.Columns {
		c := &e.recipe.Columns[i]
		width := c.width()
		switch {
		case c.slots == 0:
		case math.IsNaN(float64(packed[0])):
			into[width-1] = 1
		case c.Kind != kindCategory:
			copy(into, packed[:c.slots])
		case packed[0] >= 0:
			into[int(packed[0])] = 1
		}
		into, packed = into[width:], packed[c.slots:]
	}
}

// Width returns the number of dense features in a row, which is 0 for text and IDs alone.
func (e *Encoder) Width() int { return e.width }

// Vocabulary returns the number of rows of the embedding table, which is 0 without text.
func (e *Encoder) Vocabulary() int { return e.recipe.Buckets }

// Columns returns the names of the columns that a row needs, in the order of their features. It is nil for arrays.
func (e *Encoder) Columns() []string { return slices.Clone(e.names) }

// MarshalJSON implements [json.Marshaler].
func (e *Encoder) MarshalJSON() ([]byte, error) { return json.Marshal(e.recipe) }

// UnmarshalJSON implements [json.Unmarshaler], and refuses what could not encode a row.
func (e *Encoder) UnmarshalJSON(text []byte) error {
	var r recipe
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil {
		return err
	}
	checked, err := newEncoder(r)
	if err == nil {
		*e = *checked
	}
	return err
}
