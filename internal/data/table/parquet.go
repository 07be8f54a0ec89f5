package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/stream"
)

const (
	parquetMagic          = "PAR1"
	encryptedParquetMagic = "PARE"
)

// unnamedIndex matches the row numbers that pandas saves, which in a CSV file have no name.
var unnamedIndex = regexp.MustCompile(`^__index_level_\d+__$`)

// A parquetFile reads only the chosen columns, a page of each at a time.
type parquetFile struct {
	file   *parquet.File
	schema schema
	leaves []*parquet.Column // for each of the schema's names

	chosen []*parquetColumn // nil where the file lacks the column
	groups []parquet.RowGroup
	left   int64 // rows of the current group
	done   int   // rows of the file
	values []parquet.Value
}

// guard names the fault of a damaged file, on which the library may also panic.
func guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			// It is not wrapped, as an io.EOF in it must not pass for the end of the rows.
			err = errors.New("is a Parquet file that is damaged or cut short: " + cell.Quote(err.Error()))
		}
	}()
	return call()
}

func openParquet(content *stream.Stream) (*parquetFile, error) {
	if content.StartsWith(encryptedParquetMagic) {
		return nil, errors.New("is an encrypted Parquet file; save it without encryption")
	}
	whole, err := content.Whole()
	if err != nil {
		return nil, err
	}
	f := new(parquetFile)
	return f, guard(func() (err error) {
		if f.file, err = parquet.OpenFile(whole, whole.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true)); err != nil {
			return err
		}
		f.groups = f.file.RowGroups()
		for _, column := range f.file.Root().Columns() {
			switch name := strings.TrimSpace(strings.ToValidUTF8(column.Name(), "\ufffd")); {
			case !column.Leaf() || column.Repeated():
				f.schema.nested = append(f.schema.nested, name)
			case name == "" || unnamedIndex.MatchString(name):
				f.schema.notes = append(f.schema.notes, fmt.Sprintf("column %s: left out, it has no name of its own", cell.Quote(name)))
			default:
				f.schema.names, f.leaves = append(f.schema.names, name), append(f.leaves, column)
			}
		}
		return nil
	})
}

func (f *parquetFile) describe([]string) (schema, error) {
	_, err := f.choose(f.schema.names)
	return f.schema, err
}

func (f *parquetFile) choose(columns []string) ([]int, error) {
	places, copies := cell.Find(f.schema.names, columns...), map[string]int{}
	for _, name := range f.schema.names {
		copies[name]++
	}
	f.chosen = make([]*parquetColumn, len(columns))
	for i, place := range places {
		if place < 0 {
			continue
		}
		if name := f.schema.names[place]; copies[name] > 1 {
			return nil, fmt.Errorf("two columns are called %s", cell.Quote(name))
		}
		f.chosen[i] = &parquetColumn{Column: f.leaves[place]}
	}
	return places, guard(func() error {
		elements := leafElements(f.file.Metadata())
		for _, c := range f.chosen {
			if c != nil {
				c.convert, c.isFloat32 = converterOf(c.Type(), elements[c.Index()]), c.Type().Kind() == parquet.Float
			}
		}
		return nil
	})
}

func (f *parquetFile) lacks(column string, chosen []string) error {
	if cell.Find(f.schema.nested, column)[0] >= 0 {
		return errNested(column)
	}
	return lacks(f.schema.names, "its columns are", column, chosen)
}

func (f *parquetFile) read(b *Block) error {
	b.unit = "row"
	for f.left <= 0 {
		if len(f.groups) == 0 {
			return io.EOF
		}
		if err := guard(f.nextGroup); err != nil {
			return err
		}
	}
	rows := int(min(f.left, int64(max(blockCells/max(len(f.chosen), 1), 1))))
	b.addTypedRows(f.done+1, rows)
	f.left, f.done = f.left-int64(rows), f.done+rows
	if len(f.values) < rows {
		f.values = make([]parquet.Value, rows)
	}
	b.decode = f.shortenFloats
	return guard(func() error {
		for i, c := range f.chosen {
			if c == nil {
				continue
			}
			if err := c.fill(b, i, &f.values); err != nil {
				return fmt.Errorf("column %s: %w", c.Name(), err)
			}
		}
		return nil
	})
}

// shortenFloats makes each float32 its shortest decimal, such as 0.1, as that is what a CSV file would have.
func (f *parquetFile) shortenFloats(b *Block) error {
	var digits [32]byte
	for column, c := range f.chosen {
		for at := column; c != nil && c.isFloat32 && at < len(b.numbers); at += len(f.chosen) {
			if number := &b.numbers[at]; !math.IsNaN(*number) {
				value, _ := cell.ParseDecimal(string(strconv.AppendFloat(digits[:0], *number, 'f', -1, 32)))
				setFloat(value, &b.cells[at], number)
			}
		}
	}
	return nil
}

func (f *parquetFile) nextGroup() error {
	f.close()
	group := f.groups[0]
	f.groups, f.left = f.groups[1:], group.NumRows()
	for _, c := range f.chosen {
		if c == nil {
			continue
		}
		chunk := group.ColumnChunks()[c.Index()]
		if chunk.NumValues() != f.left {
			return fmt.Errorf("%d rows have %d values of %s", f.left, chunk.NumValues(), c.Name())
		}
		c.pages = chunk.Pages()
	}
	return nil
}

// close gives the pages' memory back to the library.
func (f *parquetFile) close() {
	for _, c := range f.chosen {
		if c != nil && c.pages != nil {
			c.releasePage()
			_ = c.pages.Close() // only read
			c.pages = nil
		}
	}
}
