package data

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// Rows streams a file through an [Encoder].
type Rows struct {
	// add appends at least one row and at most most, or returns an error, which is io.EOF at the end.
	add      func(b *Batch, most int) error
	warnings func() []string
	err      error
}

// Open starts on a table or an array of any size, gzipped or not. Only an array has labels.
// With withTarget, batches have labels or targets, and rows without one are left out.
func (e *Encoder) Open(features io.Reader, name string, labels io.Reader, withTarget bool) (*Rows, error) {
	content, err := newStream(features)
	if err != nil {
		return nil, inFile(name, err)
	}
	if e.recipe.Array != nil {
		return e.openArrayRows(content, name, labels, withTarget)
	}
	if labels != nil {
		return nil, fmt.Errorf("%s: the model was trained on a table, whose labels are its column %s", name, quote(e.Target()))
	}
	records, err := openTable(content, e.recipe.Encoding, e.wanted(withTarget))
	if err != nil {
		return nil, inFile(name, err)
	}
	encoder, err := e.newRowEncoder(records.header, withTarget)
	if err != nil {
		return nil, inFile(name, err)
	}
	return &Rows{warnings: encoder.warnings, add: func(b *Batch, _ int) error {
		for {
			cells, line, err := records.next()
			switch {
			case errors.Is(err, io.EOF):
				if doubt := encoder.finish(); doubt != nil {
					return inFile(name, doubt)
				}
				return io.EOF
			case err != nil:
				return inFile(name, err)
			case !encoder.skips(cells):
				return inFile(name, onLine(line, encoder.add(b, cells, line)))
			}
		}
	}}, nil
}

// Next overwrites b with the next rows, at most most. After the last it returns 0 and io.EOF.
func (r *Rows) Next(b *Batch, most int) (int, error) {
	for b.reset(); r.err == nil && b.Rows < most; {
		r.err = r.add(b, most-b.Rows)
	}
	if r.err == nil || errors.Is(r.err, io.EOF) && b.Rows > 0 {
		return b.Rows, nil
	}
	b.reset()
	return 0, r.err
}

// Warnings has a line for each column with unknown categories so far, and for unknown and missing targets.
func (r *Rows) Warnings() []string { return r.warnings() }

// Encode overwrites b with rows, each of which has its cells by the names of their columns.
func (e *Encoder) Encode(b *Batch, rows ...map[string]string) (warnings []string, err error) {
	if e.recipe.Array != nil {
		return nil, errors.New("the model was trained on arrays, which have no named columns")
	}
	names := e.Columns()
	encoder, err := e.newRowEncoder(header{names: names, separator: ','}, false)
	if err != nil {
		return nil, err
	}
	b.reset()
	cells := make([]string, len(names))
	for i, row := range rows {
		if err = cellsOf(cells, row, names); err == nil {
			err = encoder.add(b, cells, i+1)
		}
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", i+1, err)
		}
	}
	return encoder.warnings(), encoder.finish()
}

func cellsOf(cells []string, row map[string]string, names []string) error {
	var keys []string // set once some name is spelled otherwise
	var places []int
	for i, name := range names {
		cell, ok := row[name]
		if !ok {
			if keys == nil {
				keys = slices.Sorted(maps.Keys(row))
				places = header{names: keys}.find(names...)
			}
			if places[i] < 0 {
				return fmt.Errorf("has no column %s; give a missing value as an empty string", quote(name))
			}
			cell = row[keys[places[i]]]
		}
		cells[i] = strings.TrimSpace(cell)
	}
	return nil
}

func onLine(line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d, %w", line, err)
}
