package data

import (
	"errors"
	"fmt"
	"io"
)

// Rows streams a file through an [Encoder].
type Rows struct {
	// add appends at most most rows, or returns an error, which is io.EOF at the end.
	add       func(b *Batch, most int) error
	warnings  func() []string
	idColumns int
	err       error
}

// Open starts on a table or an array of any size, gzipped or not. Only an array has labels.
// With withTarget, batches have labels or targets, and rows without one are left out.
// An Encoder without a target takes no labels, and keeps every row.
func (e *Encoder) Open(features io.Reader, name string, labels io.Reader, withTarget bool) (*Rows, error) {
	content, err := newStream(features)
	if err != nil {
		return nil, inFile(name, err)
	}
	withTarget = withTarget && len(e.targets) > 0
	switch {
	case labels != nil && len(e.targets) == 0:
		return nil, fmt.Errorf("%s: the model was trained without labels, so it takes none", name)
	case e.Image().Len() > 0 && !content.isArray():
		return nil, fmt.Errorf("%s: is neither NPY nor IDX; the commands also take the path of a PNG or JPEG file, or of a folder of them", name)
	case e.recipe.Array != nil:
		return e.openArrayRows(content, name, labels, withTarget)
	case labels != nil:
		return nil, fmt.Errorf("%s: the model was trained on a table, whose labels are its %s", name, listOf("column", namesOf(e.targets)))
	}
	if err := checkEncoding(e.recipe.Encoding); err != nil {
		return nil, err
	}
	records, err := openTable(content, e.recipe.Encoding, e.wanted(withTarget))
	if err != nil {
		return nil, inFile(name, err)
	}
	encoder, err := e.newRowEncoder(records.header, withTarget)
	if err != nil {
		return nil, inFile(name, err)
	}
	return &Rows{idColumns: e.idColumns, warnings: encoder.warnings, add: func(b *Batch, _ int) error {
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
	for b.reset(r.idColumns); r.err == nil && b.Rows < most; {
		r.err = r.add(b, most-b.Rows)
	}
	if r.err == nil || errors.Is(r.err, io.EOF) && b.Rows > 0 {
		return b.Rows, nil
	}
	b.reset(r.idColumns)
	return 0, r.err
}

// Warnings has a line for each column with unknown categories or IDs so far, and for unknown and missing targets.
func (r *Rows) Warnings() []string { return r.warnings() }

func onLine(line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d, %w", line, err)
}
