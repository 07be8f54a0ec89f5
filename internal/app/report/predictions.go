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
	out     *csv.Writer
	columns []model.Column // with each class as its cell
	record  []string
}

// NewPredictions starts with the header.
func NewPredictions(w io.Writer, columns []model.Column) *Predictions {
	p := &Predictions{out: csv.NewWriter(w)}
	for _, column := range columns {
		cells := make([]string, len(column.Classes))
		for i, class := range column.Classes {
			cells[i] = labelCell(class)
		}
		column.Classes = cells
		p.columns, p.record = append(p.columns, column), append(p.record, labelCell(column.Name))
	}
	_ = p.out.Write(p.record)
	return p
}

// Add writes a row, which has a value for each column.
func (p *Predictions) Add(values []float64) {
	for i, value := range values {
		switch column := &p.columns[i]; {
		case len(column.Classes) > 0:
			p.record[i] = column.Classes[int(value)]
		case column.Scale == 0: // The value is the network's own float32, so further digits would be noise.
			p.record[i] = strconv.FormatFloat(value, 'g', -1, 32)
		default:
			p.record[i] = number(value).String()
		}
	}
	_ = p.out.Write(p.record)
}

// Flush writes what is held back, and returns the first error so far.
func (p *Predictions) Flush() error {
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
