package encode

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/data/cell"
)

const maxByte = 255

// floatWidth returns how many values a row of [Floats] has, or why the model takes no such rows.
func (e *Encoder) floatWidth() (int, error) {
	if e.recipe.Array != nil {
		return e.width, nil
	}
	for i := range e.recipe.Columns {
		if c := &e.recipe.Columns[i]; c.Kind != KindNumber {
			return 0, fmt.Errorf("column %s is of the kind %q, and plain floats can hold only numbers; give the row as named cells", cell.Quote(c.Name), c.Kind)
		}
	}
	return len(e.recipe.Columns), nil
}

// Floats overwrites b with rows of plain numbers, as the training file held them.
// An array's row has its values, which for bytes are from 0 to 255. A table's row follows
// [Encoder.Columns], with NaN for a missing value, and gives the bits that its exact values would as text.
// It allocates nothing once b has grown.
func Floats[T float32 | float64](e *Encoder, b *Batch, rows ...[]T) error {
	width, err := e.floatWidth()
	if err != nil {
		return err
	}
	b.Reset(e)
	for i, row := range rows {
		switch {
		case len(row) != width:
			return fmt.Errorf("row %d: has %s, but the model takes %d", i+1, cell.Count(len(row), "value"), width)
		case e.recipe.Array != nil:
			err = encodeArrayRow(b.AddRow(e.width), row, e.recipe.Array.Bytes)
		default:
			err = encodeTableRow(e, b.AddRow(e.width), row)
		}
		if err != nil {
			return fmt.Errorf("row %d: %w", i+1, err)
		}
		b.EndRow()
	}
	return nil
}

func encodeArrayRow[T float32 | float64](into []float32, row []T, isBytes bool) error {
	for i, value := range row {
		switch {
		case !cell.Usable(float64(value)):
			return fmt.Errorf("value %d is %v, which is not a finite float32", i+1, value)
		case !isBytes:
			into[i] = float32(value)
		case value < 0 || value > maxByte:
			return fmt.Errorf("value %d is %v, but the model was trained on bytes, which are from 0 to 255", i+1, value)
		default:
			into[i] = float32(value) / maxByte
		}
	}
	return nil
}

func encodeTableRow[T float32 | float64](e *Encoder, into []float32, row []T) error {
	clear(into)
	for i, given := range row {
		c, value := &e.columns[i], float64(given)
		switch {
		case math.IsNaN(value) || slices.ContainsFunc(e.missingNumbers, func(code float64) bool { return T(code) == given }):
			if c.Flagged {
				into[c.slots] = 1
			}
		case !cell.Usable(value):
			return fmt.Errorf("value %d (%s) is %v, which is not a finite float32", i+1, cell.Quote(c.Name), given)
		case value == 0:
			c.packValue(into, 0) // the text "-0" reads as 0
		default:
			c.packValue(into, value)
		}
		into = into[c.width:]
	}
	return nil
}
