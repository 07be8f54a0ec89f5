package train

import (
	"slices"

	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/internal/programs/rowmodel"
)

// A Model is a trained network with its preprocessing. It needs no cluster, no
// training data and no closing, and is safe for concurrent use.
type Model struct {
	predictor *predictor.Predictor
	warnings  []string
}

// Load reads a run's folder, or a file from "lockstep export". Kinds are the user's own, if the model is of one.
//
// To predict from an exported file, prefer package serve. It makes a far smaller program, and also
// takes floats and images, and gives all the columns of a model with its own task.
func Load(path string, kinds ...Kind) (*Model, error) {
	restored, warnings, err := rowmodel.Load(path, modelKinds(kinds))
	if err != nil {
		return nil, err
	}
	return &Model{predictor: restored, warnings: warnings}, nil
}

// Classes returns the labels as they were spelled, in the order of a prediction's probabilities.
// It is nil for regression, and for a task with its own predictions.
func (m *Model) Classes() []string { return m.predictor.Classes() }

// Warnings has a message if the weights come from a run that is not finished.
func (m *Model) Warnings() []string { return slices.Clone(m.warnings) }
