package data

import (
	"fmt"
	"strconv"
)

// loadArrays loads files of features, each with a file of labels.
func loadArrays(config Config) (*Dataset, error) {
	var classes classSet
	all, err := readArrays(config.Train, config.TrainLabels, &classes)
	if err != nil {
		return nil, err
	}
	d := &Dataset{Train: all, Validation: all, Width: all.features.width}
	d.Train.rows, d.Validation.rows = config.split(len(all.labels))
	labels := [][]int32{all.labels}
	if config.Validation.given() {
		if d.Validation, err = readArrays(config.Validation, config.ValidationLabels, &classes); err != nil {
			return nil, err
		}
		if err := sameLayout(d.Validation.features, all.features, config.Train.Name); err != nil {
			return nil, inFile(config.Validation, err)
		}
		d.Validation.rows = sequence(len(d.Validation.labels))
		labels = append(labels, d.Validation.labels)
	}
	if err := classes.fillIndices(); err != nil {
		return nil, inFile(config.TrainLabels, err)
	}
	d.Classes, err = classes.sort(labels...)
	return d, inFile(config.TrainLabels, err)
}

func readArrays(featureFile, labelFile File, classes *classSet) (Set, error) {
	values, err := readIDXLabels(labelFile)
	if err != nil {
		return Set{}, inFile(labelFile, err)
	}
	features, rows, err := readIDXFeatures(featureFile)
	if err != nil {
		return Set{}, inFile(featureFile, err)
	}
	if len(values) != rows {
		return Set{}, fmt.Errorf("%s: has %d labels, but %s has %d rows", labelFile.Name, len(values), featureFile.Name, rows)
	}
	labels := make([]int32, rows)
	for i, value := range values {
		if labels[i], err = classes.add(strconv.FormatFloat(value, 'f', -1, 64)); err != nil {
			return Set{}, inFile(labelFile, err)
		}
	}
	return Set{features: features, labels: labels}, nil
}

func sameLayout(validation, train matrix, trainName string) error {
	if validation.width != train.width {
		return fmt.Errorf("has %d values in a row, but %s has %d", validation.width, trainName, train.width)
	}
	if (validation.bytes == nil) != (train.bytes == nil) {
		return fmt.Errorf("its element type differs from that of %s, and only bytes are scaled by 1/255", trainName)
	}
	return nil
}
