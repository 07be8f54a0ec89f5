package data

import (
	"errors"
	"io"
)

const dayFirst, monthFirst = "dmy", "mdy"

// An Encoder turns rows into numbers.
type Encoder struct {
	W int
	C []string
}

func (e *Encoder) Width() int                      { return e.W }
func (e *Encoder) Vocabulary() int                 { return 0 }
func (e *Encoder) Classes() []string               { return e.C }
func (e *Encoder) Target() string                  { return "" }
func (e *Encoder) TargetOf(output float32) float64 { return float64(output) }
func (e *Encoder) TargetScale() float64            { return 1 }
func (e *Encoder) Open(features io.Reader, name string, labels io.Reader, withTarget bool) (*Rows, error) {
	return nil, errors.ErrUnsupported
}

func (e *Encoder) Encode(b *Batch, rows ...map[string]string) (warnings []string, err error) {
	return nil, errors.ErrUnsupported
}

type Rows struct{}

func (r *Rows) Next(b *Batch, most int) (int, error) { return 0, io.EOF }
func (r *Rows) Warnings() []string                   { return nil }
func (s *Set) ClassCounts() []int                    { return nil }
