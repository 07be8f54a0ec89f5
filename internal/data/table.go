package data

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// blockValues is about how many values a table keeps in one allocation, so that growing copies nothing.
const blockValues = 1 << 16

var totalLabels = []string{"total", "totals", "grand total", "sum"}

// A table holds the cells of a file as numbers. They stay float64 until they are
// standardised, as float32 would round a timestamp to minutes.
type table struct {
	names  []string // of the features
	blocks [][]float64
	labels []int32
}

// loadTables loads tables whose target column holds the classes.
func loadTables(config Config) (*Dataset, error) {
	var classes classSet
	train, err := readTable(config.Train, config, nil, &classes)
	if err != nil {
		return nil, inFile(config.Train, err)
	}
	trainRows, heldRows := config.split(len(train.labels))
	scale := train.scaling(trainRows)
	features := train.standardise(scale)
	d := &Dataset{
		Train:      Set{features, train.labels, trainRows},
		Validation: Set{features, train.labels, heldRows},
		Width:      features.width,
	}
	labels := [][]int32{train.labels}
	if config.Validation.given() {
		trained := int32(len(classes.classes))
		held, err := readTable(config.Validation, config, train.names, &classes)
		if err != nil {
			return nil, inFile(config.Validation, err)
		}
		if slices.Min(held.labels) >= trained {
			return nil, fmt.Errorf("%s: none of its labels, such as %s, is in %s",
				config.Validation.Name, quote(classes.classes[trained].spelling), config.Train.Name)
		}
		d.Validation = Set{held.standardise(scale), held.labels, sequence(len(held.labels))}
		labels = append(labels, held.labels)
	}
	if d.Classes, err = classes.sort(labels...); err != nil {
		return nil, fmt.Errorf("%s: column %s: %w", config.Train.Name, quote(config.Target), err)
	}
	return d, nil
}

// readTable reads the features called names, or all of them if names is nil.
func readTable(file File, config Config, names []string, classes *classSet) (*table, error) {
	records, err := openRecords(file, config.Target)
	if err != nil {
		return nil, err
	}
	target := records.index(config.Target)
	columns, err := records.features(target)
	if err == nil && names != nil {
		columns, err = records.arrange(columns, names, config.Train.Name)
	}
	if err != nil {
		return nil, err
	}
	t := &table{}
	for _, column := range columns {
		t.names = append(t.names, records.names[column])
	}
	numbers := newNumberParser(config.Decimal, records.separator)
	totalLine := 0 // set while the latest row could be a spreadsheet's sums
	for {
		cells, line, err := records.next()
		switch {
		case errors.Is(err, io.EOF) && t.labels == nil:
			return nil, errors.New("has no rows below its header")
		case errors.Is(err, io.EOF) && totalLine > 0:
			return nil, fmt.Errorf("line %d: the last row looks like the totals of the others; remove it", totalLine)
		case errors.Is(err, io.EOF):
			return t, numbers.finish()
		case err != nil:
			return nil, err
		case len(t.labels) >= min(maxRows, maxCells/len(columns)):
			return nil, fmt.Errorf("line %d: a table is limited to %d rows and %d cells", line, maxRows, maxCells)
		}
		inCell := func(column int, err error) error {
			return fmt.Errorf("line %d, column %d (%s): %w", line, column+1, quote(records.names[column]), err)
		}
		row := t.addRow()
		for i, column := range columns {
			if row[i], err = numbers.parse(cells[column], line); err != nil {
				return nil, inCell(column, err)
			}
		}
		if cells[target] == "" {
			return nil, inCell(target, errors.New("the label is missing"))
		}
		known := len(classes.classes)
		if t.labels[len(t.labels)-1], err = classes.add(cells[target]); err != nil {
			return nil, inCell(target, err)
		}
		totalLine = 0
		if len(classes.classes) > known && slices.Contains(totalLabels, classes.classes[known].key) {
			totalLine = line
		}
	}
}

func (t *table) blockRows() int { return max(blockValues/len(t.names), 1) }

func (t *table) addRow() []float64 {
	if len(t.labels)%t.blockRows() == 0 {
		t.blocks = append(t.blocks, make([]float64, t.blockRows()*len(t.names)))
	}
	t.labels = append(t.labels, 0)
	return t.row(len(t.labels) - 1)
}

func (t *table) row(i int) []float64 {
	width, rows := len(t.names), t.blockRows()
	return t.blocks[i/rows][i%rows*width:][:width]
}

// A scaling holds each column's mean and standard deviation. That of a constant column is exactly 0.
type scaling struct{ mean, deviation []float64 }

func (t *table) scaling(rows []int32) scaling {
	s := scaling{make([]float64, len(t.names)), make([]float64, len(t.names))}
	n := float64(len(rows))
	// Summing distances from the first row leaves no rounding error in a constant column.
	first := t.row(int(rows[0]))
	for _, row := range rows {
		for i, value := range t.row(int(row)) {
			s.mean[i] += value - first[i]
		}
	}
	for i := range s.mean {
		s.mean[i] = first[i] + s.mean[i]/n
	}
	for _, row := range rows {
		for i, value := range t.row(int(row)) {
			distance := value - s.mean[i]
			s.deviation[i] += float64(distance * distance)
		}
	}
	for i, sum := range s.deviation {
		s.deviation[i] = math.Sqrt(sum / n)
	}
	return s
}

// standardise moves the table's values into a matrix. A column that is constant
// in training becomes 0 everywhere, as nothing can be learnt about it.
func (t *table) standardise(s scaling) matrix {
	m := matrix{width: len(t.names), floats: make([]float32, len(t.labels)*len(t.names))}
	for row := range t.labels {
		into := m.floats[row*m.width:]
		for i, value := range t.row(row) {
			if s.deviation[i] > 0 {
				into[i] = float32((value - s.mean[i]) / s.deviation[i])
			}
		}
	}
	t.blocks = nil
	return m
}
