package data

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
)

var totalLabels = []string{"total", "totals", "grand total", "sum"}

// loadTables reads the training file three times: for its targets, which fix the
// split; for the training rows' statistics; and to encode it. So no cell is ever
// held in more than its final 4 bytes.
func loadTables(config Config) (*Dataset, error) {
	t := &trainingTable{Config: config}
	d, err := t.load()
	if err != nil {
		return nil, inFile(config.Train.Name, err)
	}
	if !config.Validation.given() {
		return d, nil
	}
	var encoder *rowEncoder
	d.Validation, encoder, err = d.Encoder.readTable(config.Validation, 0, nil)
	if err == nil && encoder.unknownLabels.rows == d.Validation.Len() {
		err = fmt.Errorf("none of its labels, such as %s, is in %s", encoder.unknownLabels.first, config.Train.Name)
	}
	if err != nil {
		return nil, inFile(config.Validation.Name, err)
	}
	for _, warning := range encoder.warnings() {
		d.Notes = append(d.Notes, "warning: in validation, "+warning)
	}
	return d, nil
}

type trainingTable struct {
	Config
	header
	target     int // its place
	regression bool
	fileRows   int
	training   []bool // for each row with a target
}

func (t *trainingTable) load() (*Dataset, error) {
	r := recipe{Version: encoderVersion, Missing: t.Missing, Encoding: t.Encoding, Decimal: t.Decimal, DateOrder: t.DateOrder}
	rows, err := t.readTargets(&r.Target)
	if err != nil {
		return nil, err
	}
	trainRows, heldRows := t.split(rows)
	t.training = make([]bool, rows)
	for _, row := range trainRows {
		t.training[row] = true
	}
	profiles, err := t.readProfiles(&r.Target)
	if err != nil {
		return nil, err
	}
	notes, err := decideColumns(&r, profiles, t.fileRows, t.TextBuckets)
	if err != nil {
		return nil, err
	}
	d := &Dataset{Notes: append([]string{r.Target.note()}, notes...)}
	for place, name := range t.names {
		if name == "" {
			d.Notes = append(d.Notes, fmt.Sprintf("column %d: left out, it has no name", place+1))
		}
	}
	if d.Encoder, err = newEncoder(r); err != nil {
		return nil, err
	}
	all, encoder, err := d.Encoder.readTable(t.Train, rows, t.training)
	if err != nil {
		return nil, err
	}
	d.Encoder.recipe.SeenMark = encoder.numbers.mark
	d.Train, d.Validation = all, all
	d.Train.rows, d.Validation.rows = trainRows, heldRows
	if encoder.untargeted > 0 {
		d.Notes, encoder.untargeted = append(d.Notes, count(encoder.untargeted, "row")+" without a target left out"), 0
	}
	for _, warning := range encoder.warnings() {
		d.Notes = append(d.Notes, "warning: in validation, "+warning)
	}
	return d, nil
}

func openTable(content *stream, encoding string, wanted []string) (*recordReader, error) {
	switch {
	case content.startsWith(npyMagic):
		return nil, errors.New("is an NPY array, not a table (an array takes data.train_labels in place of data.target)")
	case content.startsWith("PK\x03\x04"):
		return nil, errors.New("is a zip archive or a spreadsheet; save the table as CSV")
	}
	return openRecords(content, encoding, wanted)
}

// scan calls start with a file's header, and visit with each row.
func scan(file File, encoding string, wanted []string, start func(header) error, visit func(cells []string, line int) error) error {
	content, err := file.open()
	if err != nil {
		return err
	}
	records, err := openTable(content, encoding, wanted)
	if err != nil {
		return err
	}
	if err := start(records.header); err != nil {
		return err
	}
	for rows := 0; ; rows++ {
		cells, line, err := records.next()
		switch {
		case errors.Is(err, io.EOF) && rows == 0:
			return errors.New("has no rows below its header")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case rows >= min(maxRows, maxCells/len(cells)):
			return fmt.Errorf("line %d: a table is limited to %d rows and %d cells", line, maxRows, maxCells)
		}
		if err := visit(cells, line); err != nil {
			return err
		}
	}
}

func (t *trainingTable) scan(visit func(cells []string, line int) error) error {
	return scan(t.Train, t.Encoding, []string{t.Target}, func(h header) error {
		if err := h.checkNames(); err != nil {
			return err
		}
		places, err := h.require(t.Target)
		if err == nil {
			t.header, t.target = h, places[0]
		}
		return err
	}, visit)
}

// readTargets decides the task, and returns how many rows have a target.
func (t *trainingTable) readTargets(into *target) (rows int, err error) {
	var p targetProfile
	totals, totalLine := 0, 0 // the line is set while the latest row could be a spreadsheet's sums
	err = t.scan(func(cells []string, line int) error {
		if t.fileRows++; t.fileRows == 1 {
			p.name, p.parser = t.names[t.target], newNumberParser(t.Decimal, t.separator)
		}
		if isMissing(cells[t.target], t.Missing) {
			return nil
		}
		p.add(cells[t.target])
		if totalLine = 0; isTotal(cells[0]) || isTotal(cells[t.target]) {
			totals, totalLine = totals+1, line
		}
		return nil
	})
	switch {
	case err != nil:
		return 0, err
	case totals == 1 && totalLine > 0:
		return 0, fmt.Errorf("line %d: the last row looks like the totals of the others; remove it", totalLine)
	case p.rows == p.blanks:
		return 0, fmt.Errorf("no row has a value in the target %s", quote(p.name))
	}
	into.Name = p.name
	if t.regression = p.isRegression(t.Task); t.regression {
		return p.rows - p.blanks, nil
	}
	if word, found := p.stray(); found && t.Task == "" {
		return 0, t.scan(func(cells []string, line int) error {
			if cells[t.target] != word {
				return nil
			}
			return onLine(line, inCell(t.target, p.name, word, "data.task", errNotANumber))
		})
	}
	if into.Classes, err = p.classes(); err == nil && t.Task == "" && len(into.Classes) > 5*fewValues && 2*len(into.Classes) > p.rows {
		err = fmt.Errorf(`has %d different labels in %d rows, like an identifier; if they are classes, set data.task = "classification"`, len(into.Classes), p.rows)
	}
	if err != nil {
		return 0, fmt.Errorf("column %s: %w", quote(p.name), err)
	}
	return p.rows, nil
}

func isTotal(cell string) bool {
	return slices.ContainsFunc(totalLabels, func(label string) bool { return strings.EqualFold(label, cell) })
}

// readProfiles returns a profile for each named column but the target, in the order of their features.
func (t *trainingTable) readProfiles(into *target) ([]*profile, error) {
	byPlace, byKey := make([]*profile, len(t.names)), map[string]*profile{}
	for place, name := range t.names {
		if name != "" && place != t.target {
			byPlace[place] = &profile{name: name, parser: newNumberParser(t.Decimal, t.separator)}
			byKey[sortKey(name)] = byPlace[place]
		}
	}
	if len(byKey) == 0 {
		return nil, fmt.Errorf("has no column besides the target %s", quote(into.Name))
	}
	given := slices.Sorted(maps.Keys(t.Columns))
	places, err := t.require(given...)
	if err != nil {
		return nil, fmt.Errorf("for data.columns, %w", err)
	}
	for i, place := range places {
		if byPlace[place] == nil {
			return nil, fmt.Errorf("data.columns names %s, which is no feature; data.task says what the target is", quote(given[i]))
		}
		byPlace[place].given = t.Columns[given[i]]
	}

	var targets moments
	row, numbers := 0, newNumberParser(t.Decimal, t.separator)
	err = t.scan(func(cells []string, line int) error {
		if lacksTarget(cells[t.target], t.Missing, t.regression) {
			return nil
		}
		if row == len(t.training) || len(cells) != len(byPlace) {
			return errChanged
		}
		training := t.training[row]
		row++
		for place, p := range byPlace {
			if p != nil && p.given != kindIgnore {
				p.add(cells[place], t.Missing, training)
			}
		}
		if t.regression && training {
			value, _ := numbers.parse(cells[t.target], line) // any error comes when the rows are encoded
			targets.add(value)
		}
		return nil
	})
	if t.regression {
		into.scaling = targets.scaling()
	}
	var profiles []*profile
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		profiles = append(profiles, byKey[key])
	}
	return profiles, err
}

var errChanged = errors.New("changed while it was being read")

// readTable encodes a whole file. For the training file, rows and training are known beforehand.
func (e *Encoder) readTable(file File, rows int, training []bool) (Set, *rowEncoder, error) {
	var encoder *rowEncoder
	set := Set{encoder: e}
	held := &set.held
	held.Features = make([]float32, 0, rows*e.packedWidth)
	held.reset()
	err := scan(file, e.recipe.Encoding, e.wanted(true), func(h header) (err error) {
		encoder, err = e.newRowEncoder(h, true)
		return err
	}, func(cells []string, line int) error {
		if encoder.skips(cells) {
			return nil
		}
		encoder.quiet = held.Rows < len(training) && training[held.Rows]
		if err := encoder.pack(held.addRow(e.packedWidth), held, cells, line); err != nil {
			return onLine(line, err)
		}
		if len(held.Words) > math.MaxInt32 {
			return fmt.Errorf("line %d: a table is limited to %d words and word pairs", line, math.MaxInt32)
		}
		held.endRow()
		return nil
	})
	switch {
	case err != nil:
		return Set{}, nil, err
	case training != nil && held.Rows != rows:
		return Set{}, nil, errChanged
	case held.Rows == 0:
		return Set{}, nil, fmt.Errorf("no row has a value in the target %s", quote(e.Target()))
	}
	set.rows = sequence(held.Rows)
	return set, encoder, encoder.finish()
}
