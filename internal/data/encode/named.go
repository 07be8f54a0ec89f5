package encode

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// namedScratch is what [Encoder.Encode] keeps in a Batch between calls.
type namedScratch struct {
	encoder RowEncoder
	cells   []string
}

// Encode overwrites b with rows, each of which has its cells by the names of their columns.
// A call that reuses b allocates only for dates, for warnings, and for what is spelled otherwise than in training.
func (e *Encoder) Encode(b *Batch, rows ...map[string]string) (warnings []string, err error) {
	if e.recipe.Array != nil {
		return nil, errors.New("the model was trained on arrays, which have no named columns")
	}
	if b.named == nil {
		b.named = new(namedScratch)
	}
	s := b.named
	s.cells = resize(s.cells, len(e.names))
	defer clear(s.cells) // which are the caller's
	s.encoder.Start(e, ',', false)
	b.Reset(e)
	for i, row := range rows {
		if err := cellsOf(s.cells, row, e.names); err != nil {
			return nil, fmt.Errorf("row %d: %w", i+1, err)
		}
		if column, err := s.encoder.Add(b, cell.Row{Cells: s.cells}, i+1); err != nil {
			return nil, fmt.Errorf("row %d: column %d (%s): %w", i+1, column+1, cell.Quote(e.names[column]), err)
		}
	}
	var found Warnings
	found.Take(&s.encoder, nil)
	return found.Lines(), s.encoder.Finish()
}

func cellsOf(cells []string, row map[string]string, names []string) error {
	var keys []string // set once some name is spelled otherwise
	var places []int
	for i, name := range names {
		text, ok := row[name]
		if !ok {
			if keys == nil {
				keys = slices.Sorted(maps.Keys(row))
				places = cell.Find(keys, names...)
			}
			if places[i] < 0 {
				return fmt.Errorf("has no column %s; give a missing value as an empty string", cell.Quote(name))
			}
			text = row[keys[places[i]]]
		}
		cells[i] = strings.TrimSpace(text)
	}
	return nil
}
