package data

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
)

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
	if err == nil {
		err = encoder.writer.checkKnown(config.Train.Name)
	}
	if err != nil {
		return nil, inFile(config.Validation.Name, err)
	}
	d.warnOfValidation(encoder.warnings())
	return d, nil
}

type trainingTable struct {
	Config
	header
	targets      []preparedTarget
	targetPlaces []int
	fileRows     int
	training     []bool // for each row with a target
}

func (t *trainingTable) load() (*Dataset, error) {
	r := recipe{Version: encoderVersion, Missing: t.Missing, Encoding: t.Encoding, Decimal: t.Decimal, DateOrder: t.DateOrder}
	rows, err := t.readTargets(&r)
	if err != nil {
		return nil, err
	}
	trainRows, heldRows := t.split(rows)
	t.training = make([]bool, rows)
	for _, row := range trainRows {
		t.training[row] = true
	}
	profiles, err := t.readProfiles(&r)
	if err != nil {
		return nil, err
	}
	if err := checkIDSizes(profiles); err != nil {
		return nil, err
	}
	notes, err := decideColumns(&r, profiles, t.fileRows, t.TextBuckets)
	if err != nil {
		return nil, err
	}
	for place, name := range t.names {
		if name == "" {
			notes = append(notes, fmt.Sprintf("column %d: left out, it has no name", place+1))
		}
	}
	d := new(Dataset)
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
	d.Notes = slices.Concat(d.Encoder.targetNotes(all), notes, encoder.writer.takeUntargeted())
	d.warnOfValidation(encoder.warnings())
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
	wanted := t.targetNames()
	if len(wanted) == 0 {
		wanted = slices.Sorted(maps.Keys(t.Columns))
	}
	return scan(t.Train, t.Encoding, wanted, func(h header) error {
		if err := h.checkNames(); err != nil {
			return err
		}
		places, err := h.require(t.targetNames()...)
		if err == nil {
			t.header, t.targetPlaces = h, places
		}
		return err
	}, visit)
}

// readProfiles returns a profile for each named column but the targets, in the order of their features.
// It also scales the targets that are numbers.
func (t *trainingTable) readProfiles(r *recipe) ([]*profile, error) {
	byPlace, byKey := make([]*profile, len(t.names)), map[string]*profile{}
	isTarget := make([]bool, len(t.names))
	for _, place := range t.targetPlaces {
		isTarget[place] = true
	}
	for place, name := range t.names {
		if name != "" && !isTarget[place] {
			byPlace[place] = &profile{name: name, parser: newNumberParser(t.Decimal, t.separator)}
			byKey[sortKey(name)] = byPlace[place]
		}
	}
	if len(byKey) == 0 {
		return nil, fmt.Errorf("has no column besides the %s", listOf("target", namesOf(t.targets)))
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

	values := make([]moments, len(t.targets))
	row, numbers := 0, newNumberParser(t.Decimal, t.separator)
	err = t.scan(func(cells []string, line int) error {
		if lacksTargets(t.targets, t.targetPlaces, cells, t.Missing) {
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
		for i, place := range t.targetPlaces {
			if target := &t.targets[i]; training && target.Classes == nil && !target.lacks(cells[place], t.Missing) {
				value, _ := numbers.parse(cells[place], line) // any error comes when the rows are encoded
				values[i].add(value)
			}
		}
		return nil
	})
	r.scaleTargets(values)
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
	held.reset(e.idColumns)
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
		return Set{}, nil, fmt.Errorf("no row has a value in the %s", listOf("target", namesOf(e.targets)))
	}
	set.rows = sequence(held.Rows)
	return set, encoder, encoder.finish()
}
