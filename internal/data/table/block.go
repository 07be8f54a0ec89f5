package table

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A Block is some rows of one file. It has the columns of its [Query], in that order.
type Block struct {
	File *File
	// Separator is that of a CSV file, and otherwise 0.
	Separator byte
	// Lines has each row's first line, or in Parquet its number.
	Lines []int
	// Totals has the rows of a CSV file whose first cell is like "Total".
	Totals []int

	columns []string
	places  []int // of the columns in the file, or -1
	unit    string
	cells   []string
	numbers []float64 // empty for a file without types
	// decode, if it is set, has yet to fill the block. It may run on any goroutine.
	decode func(*Block) error

	fixed     []fixedCell
	emptyRows tally
	longCells tally  // quoted cells that may have swallowed a row
	seen      []bool // the columns that a line of JSON has had
}

// A fixedCell is the same in every row of a file.
type fixedCell struct {
	column int
	text   string
}

// A tally counts lines, and keeps the first.
type tally struct{ count, first int }

func (t *tally) add(other tally) {
	if t.count == 0 {
		t.first = other.first
	}
	t.count += other.count
}

var blocks = sync.Pool{New: func() any { return new(Block) }}

func newBlock(file *File, columns []string) *Block {
	b, _ := blocks.Get().(*Block)
	*b = Block{File: file, columns: columns, unit: "line", Lines: b.Lines[:0], Totals: b.Totals[:0], cells: b.cells[:0], numbers: b.numbers[:0]}
	return b
}

// Rows returns the number of rows, which may be 0.
func (b *Block) Rows() int { return len(b.Lines) }

// Row is valid as long as the block is.
func (b *Block) Row(i int) cell.Row {
	width := len(b.columns)
	row := cell.Row{Cells: b.cells[i*width:][:width]}
	if len(b.numbers) > 0 {
		row.Numbers = b.numbers[i*width:][:width]
	}
	return row
}

// Cell is one of a row's [cell.Row.Cells].
func (b *Block) Cell(row, column int) string { return b.cells[row*len(b.columns)+column] }

// Explain puts the place of a cell before its fault.
func (b *Block) Explain(row, column int, err error) error {
	name := cell.Quote(b.columns[column])
	if place := b.places[column]; b.Separator != 0 && place >= 0 {
		name = fmt.Sprintf("%d (%s)", place+1, name)
	}
	return b.File.Explain(fmt.Errorf("%s %d, column %s: %w", b.unit, b.Lines[row], name, err))
}

// addRow returns the new row's cells, which hold anything.
func (b *Block) addRow(line int) []string {
	at := len(b.cells)
	b.Lines, b.cells = append(b.Lines, line), slices.Grow(b.cells, len(b.columns))[:at+len(b.columns)]
	return b.cells[at:]
}

// addTypedRows adds rows of missing values.
func (b *Block) addTypedRows(firstLine, rows int) {
	at := len(b.cells)
	for i := range rows {
		b.addRow(firstLine + i)
	}
	clear(b.cells[at:])
	b.numbers = slices.Grow(b.numbers, len(b.cells)-at)[:len(b.cells)]
	if added := b.numbers[at:]; len(added) > 0 {
		added[0] = math.NaN()
		for n := 1; n < len(added); n *= 2 {
			copy(added[n:], added[:n])
		}
	}
}

func (b *Block) finish() error {
	if b.decode != nil {
		if err := b.decode(b); err != nil {
			return b.File.Explain(err)
		}
	}
	for _, f := range b.fixed {
		for row := range b.Rows() {
			b.Row(row).Cells[f.column] = f.text
		}
	}
	return nil
}
