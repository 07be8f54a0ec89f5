// Package table reads the rows of CSV, JSON Lines and Parquet files as cells. It knows nothing of what cells mean.
//
// Several files are one table. A [Reader] gives the columns that a [Query] names, a [Block] of rows at a time.
package table

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/lockstep/lockstep/internal/data/array"
	"github.com/lockstep/lockstep/internal/data/stream"
)

const (
	// maxColumns keeps one row of separators from taking a hundred times its size.
	maxColumns = 1 << 20
	// maxRowBytes stops a quote that never closes from swallowing a table.
	maxRowBytes = 16 << 20
	// A block's text and cells fit a core's cache.
	blockBytes = 64 << 10
	blockCells = 1 << 15
)

// A File is a table, or a part of one.
type File struct {
	stream.File
	// Partition has the folders such as "year=2024" that the file lies in, with slashes between them. Each gives its rows a column.
	Partition string
}

// Options say how to read text.
type Options struct {
	// Encoding is that of a file which is neither UTF-8 nor marked UTF-16.
	Encoding string
	// Quoting says whether quotes enclose cells. If it is nil they do, but one that seems to swallow rows is an error.
	Quoting *bool
	// Trusted is for the files that a run has been trained on. They must read as they did then, whatever is in doubt.
	Trusted bool
}

// A format reads one file.
type format interface {
	// describe returns the file's columns, among which the wanted ones should be. It may use the file up.
	describe(wanted []string) (schema, error)
	// choose says which columns read is to give, and returns the place of each, or -1 if the file does not name it.
	choose(columns []string) (places []int, err error)
	// lacks is the error for a chosen column that the file does not name. It is nil where any row may yet bring the column.
	lacks(column string, chosen []string) error
	// read fills a block, or leaves that to the block's decode. At the end it returns io.EOF.
	read(b *Block) error
	close()
}

// A schema is what a file says of its columns.
type schema struct {
	names  []string
	nested []string
	// sparse says that a row may leave out any column, so a column's absence from a file is no fault.
	sparse bool
	notes  []string
}

var errEmpty = errors.New("the table is empty")

// open tells the format by the file's content. A CSV file's header is the line that has the landmarks.
func open(file File, o Options, landmarks []string) (format, error) {
	content, err := file.Open()
	switch {
	case err != nil:
		return nil, err
	case content.StartsWith(parquetMagic), content.StartsWith(encryptedParquetMagic):
		return openParquet(content)
	}
	if err := checkIsText(content); err != nil {
		return nil, err
	}
	if content.StartsWith(`{"`) {
		o.Encoding = "" // JSON has no other.
	}
	text := newTextReader(content, o.Encoding)
	head, err := text.readHead(o.Trusted)
	switch start := strings.TrimSpace(head); {
	case err != nil:
		return nil, err
	case start == "":
		return nil, errEmpty
	case isJSONLines(start):
		return &jsonLines{text: text, rest: head}, nil
	case isJSONArray(start):
		return nil, errors.New("is a JSON array; save it as JSON Lines, with one object on each line, as pandas does with lines=True")
	}
	return openCSV(text, head, o, landmarks)
}

// checkIsText names the formats that are often taken for a table.
func checkIsText(content *stream.Stream) error {
	const workbook = `is an Excel workbook; save the sheet as "CSV UTF-8"`
	switch {
	case array.IsNPY(content):
		return errors.New("is an NPY array, not a table (an array takes data.train_labels in place of data.target)")
	case content.StartsWith("\xd0\xcf\x11\xe0"):
		return errors.New(workbook)
	case content.StartsWith("ARROW1"):
		return errors.New("is an Arrow or Feather file; save the table as Parquet")
	case content.StartsWith("SQLite format 3\x00"):
		return errors.New("is an SQLite database; save the table as CSV")
	case content.StartsWith("\x28\xb5\x2f\xfd"), content.StartsWith("\xfd7zXZ"), content.StartsWith("BZh91AY"):
		return errors.New("is compressed, and not with gzip; unpack it first")
	case !content.StartsWith("PK\x03\x04"):
		return nil
	}
	switch start := string(content.Start(64 << 10)); {
	case strings.Contains(start, "xl/"), strings.Contains(start, "[Content_Types].xml"):
		return errors.New(workbook)
	case strings.Contains(start, "opendocument.spreadsheet"):
		return errors.New("is an OpenDocument spreadsheet; save the sheet as CSV")
	}
	return errors.New("is a zip archive, or a spreadsheet such as an Excel workbook; unpack it, or save the table as CSV")
}

func rowTooLong(line int) error {
	return fmt.Errorf("line %d: a row is longer than %d MiB, the limit", line, maxRowBytes>>20)
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) }
