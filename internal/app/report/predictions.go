package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lockstep/lockstep/model"
)

// signedNumber matches what a spreadsheet reads as a number although it starts as a formula does.
var signedNumber = regexp.MustCompile(`^[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$`)

// labelCell keeps a label as it was spelled, as far as no spreadsheet or terminal would run it.
func labelCell(label string) string {
	if strings.ContainsFunc(label, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		label = Printable(label)
	}
	if bare := strings.TrimSpace(label); strings.IndexAny(bare, "=+-@") == 0 && !signedNumber.MatchString(bare) {
		return "'" + label
	}
	return label
}

// Predictions writes a model's predictions as CSV. An error shows at Flush.
type Predictions struct {
	out       *csv.Writer
	columns   []model.Column // with each class as its cell
	withFiles bool
	record    []string // the file, and then the columns
	begun     bool
}

// NewPredictions leaves the header to the first Add or Flush, so that a file which is refused gives no output.
// With withFiles, the first column names each row's file.
func NewPredictions(w io.Writer, columns []model.Column, withFiles bool) *Predictions {
	p := &Predictions{out: csv.NewWriter(w), withFiles: withFiles, record: []string{"file"}}
	for _, column := range columns {
		cells := make([]string, len(column.Classes))
		for i, class := range column.Classes {
			cells[i] = labelCell(class)
		}
		column.Classes = cells
		p.columns, p.record = append(p.columns, column), append(p.record, labelCell(column.Name))
	}
	return p
}

func (p *Predictions) write() {
	if p.withFiles {
		_ = p.out.Write(p.record)
	} else {
		_ = p.out.Write(p.record[1:])
	}
}

func (p *Predictions) begin() {
	if !p.begun {
		p.begun = true
		p.write()
	}
}

// Add writes a row, which has a value for each column.
func (p *Predictions) Add(file string, values []float64) {
	p.begin()
	if !utf8.ValidString(file) || strings.ContainsFunc(file, unicode.IsControl) {
		file = Printable(file)
	}
	p.record[0] = labelCell(file)
	cells := p.record[1:]
	for i, value := range values {
		switch column := &p.columns[i]; {
		case len(column.Classes) > 0:
			cells[i] = column.Classes[int(value)]
		case column.Scale == 0: // The value is the network's own float32, so further digits would be noise.
			cells[i] = strconv.FormatFloat(value, 'g', -1, 32)
		default:
			cells[i] = number(value).String()
		}
	}
	p.write()
}

// Flush writes what is held back, and returns the first error so far.
func (p *Predictions) Flush() error {
	p.begin()
	p.out.Flush()
	return p.out.Error()
}

// WriteMetrics writes the figures of an evaluation: for people, or exactly, as one JSON object.
// They are those of count rows or tokens, as unit says.
func WriteMetrics(w io.Writer, unit string, count int64, metrics map[string]float64, asJSON bool) error {
	table, object := [][]string{{unit, strconv.FormatInt(count, 10)}}, map[string]any{unit: count}
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		table, object[name] = append(table, []string{name, fmt.Sprintf("%.6g", metrics[name])}), number(metrics[name])
	}
	if asJSON {
		return json.NewEncoder(w).Encode(object)
	}
	return writeTable(w, table)
}
