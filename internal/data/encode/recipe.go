package encode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/pixels"
	"github.com/lockstep/lockstep/internal/jobkey"
)

// Version is that of a [Recipe]. Later keys are optional, and one that is absent means what the first release did.
const Version = 1

// MaxTextBuckets bounds the embedding table of text.
const MaxTextBuckets = 1 << 24

// A Recipe is an [Encoder] as it is saved. docs/data.md describes it.
type Recipe struct {
	Version  int      `json:"version"`
	Target   Target   `json:"target,omitzero"`
	Targets  []Target `json:"targets,omitempty"`
	NoTarget bool     `json:"no_target,omitempty"`
	Columns  []Column `json:"columns,omitempty"`
	Array    *Array   `json:"array,omitempty"`
	Buckets  int      `json:"text_buckets,omitempty"`
	Spelling
	// Inherited says that the recipe was taken from the model that the run began with.
	Inherited bool `json:"inherited,omitempty"`
}

// Spelling says how a table's cells are written. Its fields are the job's keys, unless they say otherwise.
type Spelling struct {
	Missing  []string `json:"missing,omitempty"`
	Encoding string   `json:"encoding,omitempty"`
	Decimal  string   `json:"decimal,omitempty"`
	// SeenMark is the decimal mark that the training file used.
	SeenMark string `json:"decimal_seen,omitempty"`
	// DateOrder is the job's, or else the one that the training file showed.
	DateOrder string `json:"date_order,omitempty"`
	// MissingByValue says that a number in Missing is missing however it is spelled.
	MissingByValue bool     `json:"missing_by_value,omitempty"`
	NotMissing     []string `json:"not_missing,omitempty"`
	CenturyStart   int      `json:"century_start,omitempty"`
	Quoting        *bool    `json:"quoting,omitempty"`
}

// Check reports the first key with a value that it cannot have. It leaves the encoding to whoever reads a file.
func (s Spelling) Check() (err error) {
	if s.Decimal != "" {
		err = jobkey.OneOf("data.decimal", s.Decimal, ".", ",")
	}
	if s.DateOrder != "" {
		err = cmp.Or(err, jobkey.OneOf("data.date_order", s.DateOrder, cell.DayFirst, cell.MonthFirst))
	}
	if s.CenturyStart != 0 {
		err = cmp.Or(err, jobkey.Within("data.century_start", s.CenturyStart, 1000, 9900))
	}
	for _, spelling := range s.NotMissing {
		if spelling == "" || !cell.IsUsualMissing(spelling) {
			err = cmp.Or(err, jobkey.Bad("data.not_missing", `lists %s, but is for the words that count as missing by default, such as "NA", "null" and "?"`, cell.Quote(spelling)))
		}
	}
	return err
}

// With returns the spelling under the keys that another gives. Missing values add up.
func (s Spelling) With(given Spelling) Spelling {
	union := func(a, b []string) []string {
		return append(slices.Clone(a), slices.DeleteFunc(slices.Clone(b), func(text string) bool { return slices.Contains(a, text) })...)
	}
	s.Missing, s.NotMissing = union(s.Missing, given.Missing), union(s.NotMissing, given.NotMissing)
	s.MissingByValue = s.MissingByValue || len(cell.NumbersAmong(given.Missing)) > 0
	s.Encoding, s.Decimal, s.DateOrder = cmp.Or(given.Encoding, s.Encoding), cmp.Or(given.Decimal, s.Decimal), cmp.Or(given.DateOrder, s.DateOrder)
	s.CenturyStart, s.Quoting = cmp.Or(given.CenturyStart, s.CenturyStart), cmp.Or(given.Quoting, s.Quoting)
	return s
}

// MissingValues returns what tells the missing cells.
func (s Spelling) MissingValues() *cell.Missing {
	m := &cell.Missing{More: s.Missing, Kept: s.NotMissing}
	if s.MissingByValue {
		m.Codes = cell.NumbersAmong(s.Missing)
	}
	return m
}

// An Array is what a model knows of the array that it was trained on.
type Array struct {
	Width int          `json:"width"`
	Bytes bool         `json:"bytes"`
	Image pixels.Shape `json:"image,omitzero"`
}

// maxStandardised keeps a wild value in a new row from overflowing the model.
const maxStandardised = 1e6

// A Scaling standardises a number.
type Scaling struct {
	Center float64 `json:"center,omitempty"`
	Scale  float64 `json:"scale,omitempty"`
}

func (s Scaling) apply(value float64) float64 {
	switch standardised := (value - s.Center) / s.Scale; {
	case standardised > maxStandardised:
		return maxStandardised
	case standardised < -maxStandardised:
		return -maxStandardised
	default:
		return standardised
	}
}

func (r Recipe) check() error {
	const maxWidth = 1 << 32
	hasText := slices.ContainsFunc(r.Columns, func(c Column) bool { return c.Kind == KindText })
	switch a := r.Array; {
	case r.Version != Version:
		return fmt.Errorf("its version is %d, and this program reads %d", r.Version, Version)
	case (a == nil) == (len(r.Columns) == 0):
		return errors.New("it needs either columns or an array")
	case hasText != (r.Buckets > 0):
		return errors.New("its text columns and text_buckets do not agree")
	case a == nil:
	case a.Width < 1 || a.Width > maxWidth:
		return fmt.Errorf("its array has %d values in a row", a.Width)
	case a.Image != pixels.Shape{} && (min(a.Image.Height, a.Image.Width, a.Image.Channels) < 1 || a.Width/a.Image.Height/a.Image.Width != a.Image.Channels || a.Image.Len() != a.Width):
		return fmt.Errorf("its images of %v do not have %d values", a.Image, a.Width)
	}
	return cmp.Or(r.Check(), jobkey.Within("data.text_buckets", r.Buckets, 0, MaxTextBuckets))
}
