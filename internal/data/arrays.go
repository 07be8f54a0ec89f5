package data

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/compute/kernel"
)

// loadArrays loads files of features, each with a file of labels.
func loadArrays(config Config) (*Dataset, error) {
	all, features, labels, err := readArrays(config.Train, config.TrainLabels)
	if err != nil {
		return nil, err
	}
	trainRows, heldRows := config.split(len(labels))
	r := recipe{Version: encoderVersion, Array: &array{features.width, features.isBytes}}
	if r.Target, err = arrayTarget(labels, trainRows, config.Task); err != nil {
		return nil, inFile(config.TrainLabels.Name, err)
	}
	e, err := newEncoder(r)
	if err != nil {
		return nil, inFile(config.Train.Name, err)
	}
	var unknown tally
	all.encoder = e
	e.addTargets(&all.held, labels, &unknown)
	d := &Dataset{Train: all, Validation: all, Encoder: e, Notes: []string{r.Target.note()}}
	d.Train.rows, d.Validation.rows = trainRows, heldRows
	if !config.Validation.given() {
		return d, nil
	}
	if d.Validation, features, labels, err = readArrays(config.Validation, config.ValidationLabels); err != nil {
		return nil, err
	}
	if err := features.checkLike(r.Array, config.Train.Name); err != nil {
		return nil, err
	}
	d.Validation.encoder, d.Validation.rows = e, sequence(len(labels))
	if e.addTargets(&d.Validation.held, labels, &unknown); unknown.rows > 0 {
		d.Notes = append(d.Notes, "warning: in validation, "+unknown.labelWarning())
	}
	return d, nil
}

func spell(label float64) string { return strconv.FormatFloat(label, 'f', -1, 64) }

// arrayTarget takes whole numbers for classes, unless few of them repeat.
func arrayTarget(labels []float64, trainRows []int32, task string) (t target, err error) {
	var p targetProfile
	for _, label := range labels {
		p.values.add(label)
		p.overflowed = p.overflowed || !p.levels.add(spell(label), maxClasses)
	}
	distinct := len(p.levels.classes)
	measured := distinct > 2 && p.values.fractional || distinct > 5*fewValues && 2*distinct > len(labels)
	if task == Regression || task == "" && measured {
		var m moments
		for _, row := range trainRows {
			m.add(labels[row])
		}
		return target{scaling: m.scaling()}, nil
	}
	p.levels.fillIndices()
	t.Classes, err = p.classes()
	return t, err
}

func (e *Encoder) addTargets(b *Batch, values []float64, unknown *tally) {
	if e.Classes() == nil {
		b.Targets = slices.Grow(b.Targets, len(values))
	} else {
		b.Labels = slices.Grow(b.Labels, len(values))
	}
	for _, value := range values {
		if e.Classes() == nil {
			b.Targets = append(b.Targets, float32(e.recipe.Target.apply(value)))
			continue
		}
		label := e.classes.find(spell(value))
		if b.Labels = append(b.Labels, label); label < 0 {
			unknown.add(spell(value))
		}
	}
}

// openHeld opens an array that is to be held in memory.
func openHeld(file File) (*arrayFile, error) {
	content, err := file.open()
	if err != nil {
		return nil, inFile(file.Name, err)
	}
	a, err := openArray(content, file.Name)
	switch {
	case err != nil:
		return nil, err
	case a.rows > maxRows:
		return nil, fmt.Errorf("%s: has %d rows, and the limit is %d", a.name, a.rows, maxRows)
	case a.rows*a.width > maxFileBytes, !a.isBytes && a.rows*a.width > maxFileBytes/4:
		return nil, inFile(a.name, errTooLarge)
	}
	return a, nil
}

func readLabels(a *arrayFile) (labels []float64, err error) {
	labels = make([]float64, 0, a.rows)
	for err == nil && a.chunk() > 0 {
		var chunk []float64
		chunk, err = a.read(a.chunk())
		labels = append(labels, chunk...)
	}
	return labels, err
}

// openPair finds all that the two headers show to be wrong, before memory is taken for either.
func openPair(featureFile, labelFile File) (features, labels *arrayFile, err error) {
	if labels, err = openHeld(labelFile); err != nil {
		return nil, nil, err
	}
	if err := labels.checkLabels(); err != nil {
		return nil, nil, err
	}
	if features, err = openHeld(featureFile); err != nil {
		return nil, nil, err
	}
	return features, labels, features.checkRows(labels.name, labels.rows)
}

func readArrays(featureFile, labelFile File) (set Set, a *arrayFile, labels []float64, err error) {
	a, labelArray, err := openPair(featureFile, labelFile)
	if err != nil {
		return set, nil, nil, err
	}
	if labels, err = readLabels(labelArray); err != nil {
		return set, nil, nil, err
	}
	if a.isBytes {
		set.bytes = make([]byte, a.rows*a.width)
	} else {
		set.held.Features = make([]float32, 0, a.rows*a.width)
	}
	for err == nil && a.chunk() > 0 {
		if a.isBytes {
			err = a.readBytes(set.bytes[a.done*a.width:][:a.chunk()*a.width])
		} else {
			set.held.Features, err = a.appendFloats(set.held.Features, a.chunk())
		}
	}
	return set, a, labels, err
}

// arrayRows streams an array, and its labels if they are wanted.
type arrayRows struct {
	*Encoder
	features, labels *arrayFile
	bytes            []byte
	unknown          tally
}

func (e *Encoder) openArrayRows(content *stream, name string, labels io.Reader, withTarget bool) (_ *Rows, err error) {
	r := &arrayRows{Encoder: e}
	if r.features, err = openArray(content, name); err != nil {
		return nil, err
	}
	if err = r.features.checkLike(e.recipe.Array, "the training file"); err == nil && withTarget {
		err = r.openLabels(labels)
	}
	if err != nil {
		return nil, err
	}
	return &Rows{add: r.add, warnings: r.warnings}, nil
}

func (r *arrayRows) openLabels(labels io.Reader) error {
	if labels == nil {
		return fmt.Errorf("%s: an array needs a file of labels", r.features.name)
	}
	name := "the labels of " + r.features.name
	content, err := newStream(labels)
	if err != nil {
		return inFile(name, err)
	}
	if r.labels, err = openArray(content, name); err != nil {
		return err
	}
	if err := r.labels.checkLabels(); err != nil {
		return err
	}
	return r.features.checkRows(name, r.labels.rows)
}

func (r *arrayRows) add(b *Batch, most int) (err error) {
	rows := min(most, r.features.chunk())
	if rows == 0 {
		return io.EOF
	}
	if r.features.isBytes {
		r.bytes = slices.Grow(r.bytes[:0], rows*r.width)[:rows*r.width]
		err = r.features.readBytes(r.bytes)
		for row := range slices.Chunk(r.bytes, r.width) {
			kernel.ScaleBytes(b.addRow(r.width), row)
		}
	} else {
		b.Features, err = r.features.appendFloats(b.Features, rows)
		b.Rows += rows
	}
	for range rows {
		b.endRow()
	}
	if err != nil || r.labels == nil {
		return err
	}
	labels, err := r.labels.read(rows)
	r.addTargets(b, labels, &r.unknown)
	return err
}

func (r *arrayRows) warnings() []string {
	if r.unknown.rows == 0 {
		return nil
	}
	return []string{r.unknown.labelWarning()}
}
