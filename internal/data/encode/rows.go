package encode

import (
	"errors"
	"io"
)

// Rows streams rows of any origin through an [Encoder].
type Rows struct {
	encoder  *Encoder
	add      func(b *Batch, most int) error
	warnings func() []string
	err      error
}

// NewRows takes a function that appends at most most rows to a batch, or returns an error, which is io.EOF at the end.
func (e *Encoder) NewRows(add func(b *Batch, most int) error, warnings func() []string) *Rows {
	return &Rows{encoder: e, add: add, warnings: warnings}
}

// Next overwrites b with the next rows, at most most. After the last it returns 0 and io.EOF.
func (r *Rows) Next(b *Batch, most int) (int, error) {
	for b.Reset(r.encoder); r.err == nil && b.Rows < most; {
		r.err = r.add(b, most-b.Rows)
	}
	if r.err == nil || errors.Is(r.err, io.EOF) && b.Rows > 0 {
		return b.Rows, nil
	}
	b.Reset(r.encoder)
	return 0, r.err
}

// Warnings says what the rows so far have had that training did not.
func (r *Rows) Warnings() []string { return r.warnings() }
