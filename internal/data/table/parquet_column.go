package table

import (
	"bytes"
	"math"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
)

// A parquetColumn reads one column of a row group, page by page.
type parquetColumn struct {
	*parquet.Column
	convert   converter // nil for plain numbers, which are taken straight from their pages
	isFloat32 bool
	pages     parquet.Pages

	page   parquet.Page
	values parquet.ValueReader
	// A page of plain numbers has done so many rows, and so many that are not null.
	row, filled int
}

// fill sets one column of a block. It takes room for that column's values.
func (c *parquetColumn) fill(b *Block, column int, room []parquet.Value) (err error) {
	for done := 0; done < len(room); {
		if c.page == nil {
			if c.page, err = c.pages.ReadPage(); err != nil {
				return err
			}
			c.values, c.row, c.filled = c.page.Values(), 0, 0
		}
		var rows int
		if at := done*len(b.columns) + column; c.convert == nil {
			rows = c.fillNumbers(b, at, len(room)-done)
		} else if rows, err = c.fillValues(b, at, room[done:]); err != nil {
			return err
		}
		if done += rows; rows == 0 {
			c.releasePage()
		}
	}
	return nil
}

// fillValues starts at a cell, and returns how many rows the page had for the room.
func (c *parquetColumn) fillValues(b *Block, at int, room []parquet.Value) (int, error) {
	n, err := c.values.ReadValues(room)
	for i := range room[:n] {
		if value := &room[i]; !value.IsNull() {
			c.convert(value, &b.cells[at], &b.numbers[at])
		}
		at += len(b.columns)
	}
	if isEnd(err) {
		err = nil
	}
	return n, err
}

const numbersAtOnce = 256

// fillNumbers is fillValues for up to so many rows of plain numbers.
func (c *parquetColumn) fillNumbers(b *Block, at, most int) int {
	rows, data := min(most, numbersAtOnce, int(c.page.NumValues())-c.row), c.page.Data()
	var indices []int32
	if dictionary := c.page.Dictionary(); dictionary != nil {
		indices, data = data.Int32(), dictionary.Page().Data()
	}
	switch data.Kind() {
	case encoding.Int32:
		copyNumbers(c, b, at, rows, data.Int32(), indices, func(v int32, _ *string, number *float64) { *number = float64(v) })
	case encoding.Int64:
		copyNumbers(c, b, at, rows, data.Int64(), indices, setInteger)
	case encoding.Float:
		copyNumbers(c, b, at, rows, data.Float(), indices, func(v float32, text *string, number *float64) { setFloat(float64(v), text, number) })
	default:
		copyNumbers(c, b, at, rows, data.Double(), indices, setFloat)
	}
	return rows
}

// copyNumbers takes a page's values, or its dictionary's and its indices into those. It leaves to set only the few that may be more than a number.
func copyNumbers[T int32 | int64 | float32 | float64](c *parquetColumn, b *Block, at, rows int, values []T, indices []int32, set func(T, *string, *float64)) {
	var levels []byte
	filled, defined := rows, byte(c.MaxDefinitionLevel())
	if defined > 0 {
		levels = c.page.DefinitionLevels()[c.row:][:rows]
		filled = bytes.Count(levels, []byte{defined})
	}
	var room [numbersAtOnce]T
	if indices == nil {
		values = values[c.filled:][:filled]
	} else {
		values = lookUp(room[:filled], values, indices[c.filled:][:filled])
	}
	for row, width := 0, len(b.columns); row < rows; row, at = row+1, at+width {
		if levels != nil && levels[row] != defined {
			continue
		}
		if value := float64(values[0]); math.Abs(value) < 1<<53 && value != 0 {
			b.numbers[at] = value
		} else {
			set(values[0], &b.cells[at], &b.numbers[at])
		}
		values = values[1:]
	}
	c.row, c.filled = c.row+rows, c.filled+filled
}

// lookUp is a loop of its own so that its waits for memory overlap, as the dictionaries of all columns fit no cache.
func lookUp[T any](into, dictionary []T, indices []int32) []T {
	for i, index := range indices {
		into[i] = dictionary[index]
	}
	return into
}

func (c *parquetColumn) releasePage() {
	if c.page != nil {
		parquet.Release(c.page)
	}
	c.page, c.values = nil, nil
}
