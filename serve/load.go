package serve

import (
	"fmt"
	"os"

	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/internal/weightfile"
	"github.com/lockstep/lockstep/model"
)

// A Model is a trained network with its preprocessing. [Load] makes one. It needs no
// closing, and is safe for concurrent use. Each call computes on its own goroutine alone.
type Model struct{ predictor *predictor.Predictor }

// Load reads a safetensors or NPZ file from "lockstep export". Kinds are the user's own, if the model is of one.
func Load(path string, kinds ...model.Kind) (*Model, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf(`%s is a folder; if it holds a run, export it first, with "lockstep export RUN -o model.safetensors"`, path)
	case !info.Mode().IsRegular(): // Opening a pipe could wait for ever.
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	contents, err := weightfile.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as an exported model: %w", path, err)
	}
	restored, err := predictor.Restore(contents.Metadata, contents.Tensors, kinds)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Model{restored}, nil
}

// Inputs returns the names of the columns that a row needs, in the order of a row of floats.
// It is nil for a model that was trained on arrays.
func (m *Model) Inputs() []string { return m.predictor.Inputs() }

// Classes returns the labels as they were spelled, in the order of a prediction's Probabilities.
// It is nil for regression, and for a task with its own predictions.
func (m *Model) Classes() []string { return m.predictor.Classes() }

// Columns describes the Values of a prediction, which are what "lockstep predict" writes.
func (m *Model) Columns() []model.Column { return m.predictor.Columns() }
