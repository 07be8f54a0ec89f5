package cell

import (
	"math"
	"strconv"
)

// A Row is the trimmed cells of one row of a table.
type Row struct {
	Cells []string
	// Numbers is nil, unless the file has types. Then it has each cell's number, or NaN where it is none.
	// No decimal mark applies to such a number, and its text in Cells may be left empty.
	Numbers []float64
}

// Number returns a cell that the file holds as a number.
func (r Row) Number(i int) (value float64, typed bool) {
	if r.Numbers == nil {
		return 0, false
	}
	return r.Numbers[i], !math.IsNaN(r.Numbers[i])
}

// Text returns a cell as a CSV file would spell it.
func (r Row) Text(i int) string {
	if value, typed := r.Number(i); typed && r.Cells[i] == "" {
		return Spell(value)
	}
	return r.Cells[i]
}

// Spell returns the shortest text, with no exponent, that reads back as the number.
func Spell(number float64) string {
	if whole := int64(number); float64(whole) == number && whole > 0 && whole < 1<<53 {
		return strconv.FormatInt(whole, 10) // which is quicker
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}
