package data

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// namedScratch is what [Encoder.Encode] keeps in a Batch between calls.
type namedScratch struct {
	encoder rowEncoder
	places  []int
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
	s.places, s.cells = resize(s.places, len(e.names)), resize(s.cells, len(e.names))
	defer clear(s.cells) // which are the caller's
	for i := range s.places {
		s.places[i] = i
	}
	s.encoder.start(e, s.places, ',')
	b.reset(e.idColumns)
	for i, row := range rows {
		if err = cellsOf(s.cells, row, e.names); err == nil {
			err = s.encoder.add(b, s.cells, i+1)
		}
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", i+1, err)
		}
	}
	return s.encoder.warnings(), s.encoder.finish()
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
