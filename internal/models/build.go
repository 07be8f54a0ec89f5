package models

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// A Model is a network whose task has its defaults filled in. Only Columns may still be nil.
type Model struct {
	model.Network
	// Weights are the Params and the Buffers by name, which are all that a trained model saves.
	Weights map[string]tensor.Tensor
	// Outputs is how many numbers Forward must return for a row, or 0 if the task takes any shape.
	Outputs int
	// OwnTask is whether any part of the task is the user's.
	OwnTask bool
	// OwnLoss and OwnPredictions say which parts.
	OwnLoss, OwnPredictions bool
	// Classes is set under the built-in predictions of a classifier: the label, and then a probability for each of these.
	Classes []string
}

// A Problem is what a model is built for.
type Problem struct {
	model.Blueprint
	// NameFeatures makes the Blueprint's FeatureColumns, which only a user's kind gets. It may be nil.
	NameFeatures func() []model.Column
	// SingleTarget is whether there is a built-in task. A list of one target has none, as its value may be missing.
	SingleTarget bool
}

// Build returns the model that keys describe, with its first weights. Package languagemodel builds
// the built-in transformer, which would be too much code for package serve.
func Build(keys Keys, p Problem, kinds Kinds) (*Model, error) {
	kind, own := kinds.Find(keys.Kind)
	build := newSequential
	switch {
	case own:
		m, err := buildOwn(kind, keys, p)
		if err != nil {
			return nil, fmt.Errorf("model %q: %w", keys.Kind, err)
		}
		return m, nil
	case keys.IsConvolutional():
		build = newConvolutional
	case !slices.Contains(reservedNames, keys.Kind):
		return nil, fmt.Errorf("this program has no model of kind %q; use the binary that was built with that kind, or in Go pass the kind to Load", keys.Kind)
	}
	network, err := build(keys, p.Blueprint)
	if err != nil {
		return nil, err
	}
	return New(network, p)
}

func buildOwn(kind Kind, keys Keys, p Problem) (*Model, error) {
	text, err := json.Marshal(keys.Own)
	if err != nil {
		return nil, err
	}
	if p.NameFeatures != nil {
		p.FeatureColumns = p.NameFeatures()
	}
	var network model.Network
	err = Guard(func() (err error) {
		network, err = kind.Build(p.Blueprint, text)
		return err
	})
	if err != nil && len(p.Targets) == 0 && p.Context == 0 && !errors.Is(err, ErrNoTarget) { // A layer of 0 outputs is a likely cause.
		return nil, fmt.Errorf("%w (the job has no target)", err)
	}
	if err != nil {
		return nil, err
	}
	return New(network, p)
}

type paramList []nn.Param

func (p paramList) Params() []nn.Param { return p }

// New checks a network, and completes its task.
func New(network model.Network, p Problem) (m *Model, err error) {
	switch {
	case len(network.Params) == 0:
		return nil, errors.New("the network has no weights")
	case network.Forward == nil:
		return nil, errors.New("the network has no Forward")
	}
	m = &Model{Network: network}
	if m.Weights, err = nn.Weights(paramList(network.Params)); err != nil {
		return nil, err
	}
	if err := cmp.Or(m.addBuffers(), m.completeTask(p)); err != nil {
		return nil, err
	}
	return m, nil
}
