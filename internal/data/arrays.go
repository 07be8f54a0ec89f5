package data

import "fmt"

// loadArrays loads files of features, each with a file of labels or all without.
func loadArrays(config Config) (*Dataset, error) {
	targets := 1
	if config.AnyTargets {
		targets = anyWidth
	}
	all, features, labels, err := config.readArrays(config.Train, config.TrainLabels, targets)
	if err != nil {
		return nil, err
	}
	trainRows, heldRows := config.split(len(all.rows))
	for _, rows := range [][]int32{trainRows, heldRows} {
		for i, row := range rows {
			rows[i] = all.rows[row]
		}
	}
	r := recipe{Version: encoderVersion}
	if r.Array, err = config.describeArray(features); err != nil {
		return nil, err
	}
	decided, err := labels.decideTargets(trainRows, config.Task)
	if err != nil {
		return nil, inFile(config.TrainLabels.Name, err)
	}
	r.setTargets(decided, len(decided) > 1)
	e, err := newEncoder(r)
	if err != nil {
		return nil, inFile(config.Train.Name, err)
	}
	writer := newTargetWriter(e.targets)
	all.encoder = e
	writer.hold(&all.held, labels)
	d := &Dataset{Train: all, Validation: all, Encoder: e, Notes: append(e.targetNotes(all), writer.takeUntargeted()...)}
	d.Train.rows, d.Validation.rows = trainRows, heldRows
	if !config.Validation.given() {
		return d, nil
	}
	if d.Validation, features, labels, err = config.readArrays(config.Validation, config.ValidationLabels, len(decided)); err != nil {
		return nil, err
	}
	if err := features.checkLike(r.Array, config.Train.Name); err != nil {
		return nil, err
	}
	d.Validation.encoder = e
	writer.hold(&d.Validation.held, labels)
	d.warnOfValidation(writer.warnings())
	return d, nil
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

// openPair finds all that the two headers show to be wrong, before memory is taken for either.
// Without a file of labels, labels is nil.
func openPair(featureFile, labelFile File, targets int) (features, labels *arrayFile, err error) {
	if !labelFile.given() {
		features, err = openHeld(featureFile)
		return features, nil, err
	}
	if labels, err = openHeld(labelFile); err != nil {
		return nil, nil, err
	}
	if err := labels.useAsLabels(targets); err != nil {
		return nil, nil, err
	}
	if labels.rows*labels.width > maxLabels {
		return nil, nil, fmt.Errorf("%s: has %d labels, and the limit is %d", labels.name, labels.rows*labels.width, maxLabels)
	}
	if features, err = openHeld(featureFile); err != nil {
		return nil, nil, err
	}
	return features, labels, features.checkRows(labels.name, labels.rows)
}

// readArrays returns a set of the rows that are to be used, as yet without their targets.
func (c Config) readArrays(featureFile, labelFile File, targets int) (set Set, a *arrayFile, labels labelArray, err error) {
	a, labelSource, err := openPair(featureFile, labelFile, targets)
	if err != nil {
		return set, nil, labels, err
	}
	if labels.rows = a.rows; labelSource != nil {
		if labels, err = readLabels(labelSource); err != nil {
			return set, nil, labels, err
		}
	}
	if set.rows = labels.usedRows(); len(set.rows) == 0 {
		return set, nil, labels, fmt.Errorf("%s: every label is NaN", labelFile.Name)
	}
	if set.images = c.Unpacker.onDisk(featureFile, a.layout); set.images != nil {
		return set, a, labels, nil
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
