package table

import (
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
)

// A parquetColumn reads one column of a row group, page by page.
type parquetColumn struct {
	*parquet.Column
	convert   converter // nil for plain numbers, which are taken straight from their pages
	isFloat32 bool
	pages     parquet.Pages

	page parquet.Page
	// fillFromPage starts at a cell, and returns how many of so many rows the page still had.
	fillFromPage func(b *Block, at, most int) (int, error)
	room         numberRoom
}

// A numberRoom holds the numbers of a page that has only their indices into a dictionary.
type numberRoom struct {
	int32s   []int32
	int64s   []int64
	float32s []float32
	float64s []float64
}

// fill sets one column of a block. Scratch has room for that column's values.
func (c *parquetColumn) fill(b *Block, column int, scratch *[]parquet.Value) (err error) {
	for done := 0; done < b.Rows(); {
		if c.page == nil {
			if c.page, err = c.pages.ReadPage(); err != nil {
				return err
			}
			if c.convert == nil {
				c.startNumbers()
			} else {
				c.startValues(scratch)
			}
		}
		rows, err := c.fillFromPage(b, done*len(b.columns)+column, b.Rows()-done)
		if err != nil {
			return err
		}
		if done += rows; rows == 0 {
			c.releasePage()
		}
	}
	return nil
}

func (c *parquetColumn) startValues(scratch *[]parquet.Value) {
	reader := c.page.Values()
	c.fillFromPage = func(b *Block, at, most int) (int, error) {
		values := (*scratch)[:most]
		n, err := reader.ReadValues(values)
		for i := range values[:n] {
			if value := &values[i]; !value.IsNull() {
				c.convert(value, &b.cells[at], &b.numbers[at])
			}
			at += len(b.columns)
		}
		if isEnd(err) {
			err = nil
		}
		return n, err
	}
}

func (c *parquetColumn) startNumbers() {
	data := c.page.Data()
	var indices []int32
	if dictionary := c.page.Dictionary(); dictionary != nil {
		indices, data = data.Int32(), dictionary.Page().Data()
	}
	switch data.Kind() {
	case encoding.Int32:
		fillWithNumbers(c, lookUp(&c.room.int32s, data.Int32(), indices), func(v int32, _ *string, number *float64) { *number = float64(v) })
	case encoding.Int64:
		fillWithNumbers(c, lookUp(&c.room.int64s, data.Int64(), indices), setInteger)
	case encoding.Float:
		fillWithNumbers(c, lookUp(&c.room.float32s, data.Float(), indices), func(v float32, text *string, number *float64) { setFloat(float64(v), text, number) })
	default:
		fillWithNumbers(c, lookUp(&c.room.float64s, data.Double(), indices), setFloat)
	}
}

// lookUp takes a whole page at once, as the dictionaries of all the columns fit no cache. Without indices, the values are the page's own.
func lookUp[T any](room *[]T, values []T, indices []int32) []T {
	if indices == nil {
		return values
	}
	found := slices.Grow((*room)[:0], len(indices))[:len(indices)]
	for i, index := range indices {
		found[i] = values[index]
	}
	*room = found
	return found
}

// fillWithNumbers takes the page's values that are not null. It leaves to set only the few that may be more than a number.
func fillWithNumbers[T int32 | int64 | float32 | float64](c *parquetColumn, values []T, set func(T, *string, *float64)) {
	levels, defined, done := c.page.DefinitionLevels(), byte(c.MaxDefinitionLevel()), 0
	c.fillFromPage = func(b *Block, at, most int) (int, error) {
		rows, left, width := min(most, int(c.page.NumValues())-done), values, len(b.columns)
		for row, end := done, done+rows; row < end; row, at = row+1, at+width {
			if defined > 0 && levels[row] != defined {
				continue
			}
			if value := float64(left[0]); math.Abs(value) < 1<<53 && value != 0 {
				b.numbers[at] = value
			} else {
				set(left[0], &b.cells[at], &b.numbers[at])
			}
			left = left[1:]
		}
		values, done = left, done+rows
		return rows, nil
	}
}

func (c *parquetColumn) releasePage() {
	if c.page != nil {
		parquet.Release(c.page)
	}
	c.page, c.fillFromPage = nil, nil
}
