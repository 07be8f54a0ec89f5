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
	out    *csv.Writer
	labels map[string]string // each class's cell
	record []string
}

// NewPredictions starts with the header. Classes is empty for regression.
func NewPredictions(w io.Writer, classes []string) *Predictions {
	p := &Predictions{out: csv.NewWriter(w), labels: map[string]string{}, record: []string{"prediction"}}
	for _, class := range classes {
		p.labels[class] = labelCell(class)
		p.record = append(p.record, labelCell("probability_"+class))
	}
	_ = p.out.Write(p.record)
	return p
}

// AddClass writes a row of a classifier.
func (p *Predictions) AddClass(label string, probabilities []float32) {
	p.record[0] = p.labels[label]
	for i, probability := range probabilities {
		p.record[1+i] = strconv.FormatFloat(float64(probability), 'g', -1, 32)
	}
	_ = p.out.Write(p.record)
}

// AddValue writes a row of a regression.
func (p *Predictions) AddValue(value float64) {
	p.record[0] = number(value).String()
	_ = p.out.Write(p.record)
}

// Flush writes what is held back, and returns the first error so far.
func (p *Predictions) Flush() error {
	p.out.Flush()
	return p.out.Error()
}

// WriteMetrics writes the figures of an evaluation: for people, or exactly, as one JSON object.
func WriteMetrics(w io.Writer, rows int, metrics map[string]float64, asJSON bool) error {
	table, object := [][]string{{"rows", strconv.Itoa(rows)}}, map[string]any{"rows": rows}
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		table, object[name] = append(table, []string{name, fmt.Sprintf("%.6g", metrics[name])}), number(metrics[name])
	}
	if asJSON {
		return json.NewEncoder(w).Encode(object)
	}
	return writeTable(w, table)
}
