package encode

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// IDColumns returns the columns of [Batch.IDs], in its order. A column's IDs[i] has the number i+1, and any other value 0.
func (e *Encoder) IDColumns() (columns []Column) {
	for i := range e.columns {
		if e.columns[i].IsID() {
			columns = append(columns, e.columns[i].Column)
		}
	}
	return columns
}

// An idIndex numbers IDs from 1.
type idIndex map[string]int32

func newIDIndex(ids []string) (idIndex, error) {
	index := make(idIndex, len(ids))
	for i, id := range ids {
		if index[id] = int32(i + 1); len(index) <= i {
			return nil, fmt.Errorf("%s is listed twice", cell.Quote(id))
		}
	}
	return index, nil
}

// find returns 0 for an ID that is not in the index.
func (x idIndex) find(text string) (int32, error) {
	if cell.IsRoundedID(text) {
		return 0, fmt.Errorf("%s is an ID that has been rounded; save the column as text", cell.Quote(text))
	}
	return x[cell.IDKey(text)], nil
}
