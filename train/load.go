package train

import (
	"fmt"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/programs/weights"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// A Model is a trained network with its preprocessing. It needs no cluster, no
// training data and no closing, and is safe for concurrent use.
type Model struct {
	network  Network
	encoder  *data.Encoder
	outputs  int
	warnings []string
	// workspaces keeps the memory of calls that have returned.
	workspaces sync.Pool
}

// Load reads a run's folder, or a file from "lockstep export". Kinds are the user's own, if the model is of one.
func Load(path string, kinds ...Kind) (*Model, error) {
	saved, err := weights.Read(path)
	if err != nil {
		return nil, err
	}
	network, encoder, err := restoreNetwork(saved.Metadata, saved.Tensors, kinds)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Model{network: network, encoder: encoder, outputs: blueprintOf(encoder, 0).Outputs, warnings: saved.Warnings}, nil
}

// Classes returns the labels as they were spelled, in the order of a prediction's probabilities. It is nil for regression.
func (m *Model) Classes() []string { return slices.Clone(m.encoder.Classes()) }

// Warnings says if the weights are those of a run that is not finished.
func (m *Model) Warnings() []string { return slices.Clone(m.warnings) }

// A workspace is what one call at a time needs.
type workspace struct {
	engine *tensor.Engine // of one thread, so that there is nothing to close
	tape   nn.Tape
}

func (m *Model) borrowWorkspace() (*workspace, error) {
	if w, ok := m.workspaces.Get().(*workspace); ok {
		return w, nil
	}
	engine, err := tensor.NewEngine(1)
	if err != nil {
		return nil, err
	}
	for _, param := range m.network.Params() {
		engine.Freeze(param.Tensor)
	}
	return &workspace{engine: engine}, nil
}

// forward calls use with the network's outputs for a batch, which are valid until it returns.
func (m *Model) forward(batch *data.Batch, use func(tape *nn.Tape, outputs nn.Value, values []float32) error) error {
	w, err := m.borrowWorkspace()
	if err != nil {
		return err
	}
	defer m.workspaces.Put(w)

	w.engine.Reset()
	w.tape.Reset(w.engine)
	features, err := tensor.FromSlice(batch.Features, batch.Rows, m.encoder.Width())
	if err != nil {
		return err
	}
	outputs := m.network.Forward(Pass{Tape: &w.tape, Features: w.tape.Input(features), Words: batch.Words, WordSplits: batch.WordSplits})
	if err := w.tape.Err(); err != nil {
		return err
	}
	if dims, want := outputs.Tensor().Dims(), []int{batch.Rows, m.outputs}; !slices.Equal(dims, want) {
		return fmt.Errorf("the network's outputs have shape %v, not %v", dims, want)
	}
	values, err := tensor.ToSlice[float32](outputs.Tensor())
	if err != nil {
		return err
	}
	return use(&w.tape, outputs, values)
}
