package data

import (
	"errors"
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/stream"
	"github.com/lockstep/lockstep/internal/data/table"
)

// Open streams one table or array, as the encoder was fitted on. Only an array has labels.
func Open(e *encode.Encoder, file stream.File, labels io.Reader, withTargets bool) (*encode.Rows, error) {
	if e.Recipe().Array != nil {
		return OpenArray(e, file, labels, withTargets)
	}
	if labels != nil {
		return nil, file.Explain(ErrLabelsOfTable(e))
	}
	return OpenTable(e, []table.File{{File: file}}, TableOptions{WithTargets: withTargets})
}

// ErrLabelsOfTable is the fault of giving a file of labels to the model of a table.
func ErrLabelsOfTable(e *encode.Encoder) error {
	if e.TargetCount() == 0 {
		return errors.New("the model was trained without labels, so it takes none")
	}
	return fmt.Errorf("the model was trained on a table, whose labels are its %s", cell.ListOf("column", targetNames(e)))
}

// TableOptions say what is wanted of a table besides its features.
type TableOptions struct {
	// WithTargets gives batches their labels or targets, and leaves out the rows without one.
	WithTargets bool
	// Keep names columns whose cells OnKept gets, for each row that goes into a batch.
	Keep   []string
	OnKept func(cells []string)
}

// tableRows streams a table.
type tableRows struct {
	TableOptions
	reader     *table.Reader
	keptPlaces []int // among a row's cells
	encoder    encode.RowEncoder
	warnings   encode.Warnings

	file  *table.File
	block *table.Block
	done  int // of the block's rows
}

// OpenTable streams a table of any size.
func OpenTable(e *encode.Encoder, files []table.File, o TableOptions) (_ *encode.Rows, err error) {
	if err := table.CheckEncoding(e.Recipe().Encoding); err != nil {
		return nil, err
	}
	r, q := &tableRows{TableOptions: o}, queryOf(e, o.WithTargets, false)
	for _, name := range o.Keep {
		place := cell.Find(q.Columns, name)[0]
		if place < 0 {
			place, q.Columns = len(q.Columns), append(q.Columns, name)
		}
		r.keptPlaces = append(r.keptPlaces, place)
	}
	if r.reader, err = table.NewReader(files, q); err != nil {
		return nil, err
	}
	r.encoder.Start(e, 0, o.WithTargets)
	return e.NewRows(r.add, func() []string { return append(r.warnings.Lines(), r.reader.Warnings()...) }), nil
}

func (r *tableRows) add(b *encode.Batch, _ int) error {
	for r.block == nil || r.done == r.block.Rows() {
		if err := r.nextBlock(); err != nil {
			return err
		}
	}
	defer r.warnings.Take(&r.encoder, nil)
	i, row := r.done, r.block.Row(r.done)
	if r.done++; r.encoder.Skips(row) {
		return nil
	}
	if column, err := r.encoder.Add(b, row, r.block.Lines[i]); err != nil {
		return r.block.Explain(i, column, err)
	}
	if r.OnKept != nil {
		cells := make([]string, len(r.keptPlaces))
		for i, place := range r.keptPlaces {
			cells[i] = row.Text(place)
		}
		r.OnKept(cells)
	}
	return nil
}

func (r *tableRows) nextBlock() (err error) {
	r.done = 0
	if r.block, err = r.reader.Next(); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err == nil && r.block.File == r.file {
		return nil
	}
	if doubt := r.encoder.Finish(); doubt != nil {
		return r.file.Explain(doubt)
	}
	if err == nil {
		r.file = r.block.File
		r.encoder.Start(r.encoder.Encoder, r.block.Separator, r.WithTargets)
	}
	return err
}
