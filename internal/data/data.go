// Package data reads training files, and says which rows each replica gets at each step.
//
// [Load] turns arrays, tables or decoded images into a [Dataset], a [Sampler] picks rows from it, and
// its [Encoder] turns new rows into the same numbers.
// All give the same bits on every machine. Every error is one line
// that names the file.
package data

import (
	"errors"
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

// Config says what to load: tables with Target or Targets, arrays with TrainLabels, or decoded images with ImageSize.
// Validation and ValidationLabels may be left out.
type Config struct {
	Train, TrainLabels           File
	Validation, ValidationLabels File
	Options
	// ValidationFraction is the share of Train held out, by Seed, when there is no Validation.
	ValidationFraction float64
	Seed               uint64
	// AnyTargets is for a model with its own task. It allows Targets, label files with several values
	// in a row, and no target at all, in which case the content of Train tells a table from an array.
	AnyTargets bool
	// ImageKind is the model's kind, if that takes only images.
	ImageKind string
	// Unpacker, if it is set, keeps a large array of bytes out of memory.
	Unpacker Unpacker
}

// A Dataset is ready for a model.
type Dataset struct {
	// Train has at least one row. Validation may have none.
	Train, Validation Set
	Encoder           *Encoder
	// Notes has a line for each decision about the data, and for each warning.
	Notes []string
}

// Load reads and checks the files.
func Load(config Config) (*Dataset, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	if err := config.checkSources(); err != nil {
		return nil, err
	}
	switch {
	case config.ImageSize != nil:
		return loadImages(config)
	case len(config.targetNames()) == 0 && (config.TrainLabels.given() || config.Train.isArray()):
		return loadArrays(config)
	case config.imageKey() != "":
		return nil, fmt.Errorf("%s is for images, but %s is a table: give a folder of images, or an array of [N, height, width]", config.imageKey(), config.Train.Name)
	}
	return loadTables(config)
}

// checkSources refuses targets that are missing, or that come from two places.
func (c Config) checkSources() error {
	columns, labels := len(c.targetNames()) > 0, c.TrainLabels.given()
	switch {
	case !c.Train.given():
		return errors.New("data.train is missing: name the file to train on")
	case c.ImageSize != nil: // The file holds the labels.
	case len(c.Targets) > 0 && !c.AnyTargets:
		return errors.New("data.targets is for a model with its own task; this model predicts one column, data.target")
	case columns && labels:
		return errors.New("data.train_labels is for arrays, and target columns are for tables: keep one")
	case !columns && !labels && !c.AnyTargets:
		return errors.New("data.target is missing: name the column to predict, or set data.train_labels for an array")
	case !columns && !labels && c.Task != "":
		return errors.New("data.task says what the target is, but the job has no target")
	case labels && c.Validation.given() && !c.ValidationLabels.given():
		return errors.New("data.validation needs data.validation_labels")
	case !labels && c.ValidationLabels.given():
		return errors.New("data.validation_labels needs data.train_labels")
	}
	return nil
}

func (d *Dataset) warnOfValidation(warnings []string) {
	for _, warning := range warnings {
		d.Notes = append(d.Notes, "warning: in validation, "+warning)
	}
}

// split divides the n rows of the training file. If any are to be held out, at
// least one is, and at least one always remains to train on.
func (c Config) split(n int) (train, validation []int32) {
	rows := sequence(n)
	if c.Validation.given() || c.ValidationFraction == 0 {
		return rows, nil
	}
	held := min(max(int(math.Round(float64(float64(n)*c.ValidationFraction))), 1), n-1)
	shuffle(rows, detmath.NewSource(splitStream, c.Seed, 0))
	return rows[held:], rows[:held]
}

func sequence(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// inFile puts a file's name before an error, if there is one.
func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}
