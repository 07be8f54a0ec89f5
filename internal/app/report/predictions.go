package report

import (
	"encoding/csv"
	"io"
	"regexp"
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
	out     *csv.Writer
	columns []model.Column // with each class as its cell
	record  []string       // the leading cells, and then the columns
	begun   bool
}

// NewPredictions leaves the header to the first Add or Flush, so that a file which is refused gives no output.
// Leading names the columns of text that come before the predictions, such as a row's ID or its file.
func NewPredictions(w io.Writer, leading []string, columns []model.Column) *Predictions {
	p := &Predictions{out: csv.NewWriter(w)}
	for _, name := range leading {
		p.record = append(p.record, labelCell(name))
	}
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

func (p *Predictions) write() { _ = p.out.Write(p.record) }

// FileCell keeps a file's name on one line.
func FileCell(file string) string {
	if !utf8.ValidString(file) || strings.ContainsFunc(file, unicode.IsControl) {
		return Printable(file)
	}
	return file
}

func (p *Predictions) begin() {
	if !p.begun {
		p.begun = true
		p.write()
	}
}

// Add writes a row, which has a cell for each leading column and a value for each other.
func (p *Predictions) Add(leading []string, values []float64) {
	p.begin()
	for i, text := range leading {
		p.record[i] = labelCell(text)
	}
	cells := p.record[len(leading):]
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
