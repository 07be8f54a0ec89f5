// Package predictor uses a trained model: it restores one from its weights and metadata, predicts and evaluates.
// Packages train and serve both stand on it, so it must link no network code and no database.
package predictor

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/tensor"
)

// How many rows are in memory at a time changes no prediction. Images come fewer at a time, to stay within 16 MiB of activations.
const (
	maxBatchRows        = 256
	maxImageActivations = 1 << 22
)

func batchRows(keys models.Keys, b model.Blueprint) int {
	if b.Image == (model.Image{}) {
		return maxBatchRows
	}
	return min(max(maxImageActivations/keys.Activations(b), 1), maxBatchRows)
}

// A Predictor is a model with its preprocessing. It is safe for concurrent use.
type Predictor struct {
	model     *models.Model
	encoder   *encode.Encoder
	blueprint model.Blueprint
	batchRows int
	// workspaces keeps the memory of calls that have returned.
	workspaces sync.Pool
}

// newPredictor takes over a model whose weights no longer change.
func newPredictor(m *models.Model, keys models.Keys, encoder *encode.Encoder, b model.Blueprint) (*Predictor, error) {
	p := &Predictor{model: m, encoder: encoder, blueprint: b, batchRows: batchRows(keys, b)}
	if m.Task.Columns != nil {
		return p, nil
	}
	return p, models.Guard(func() error { return p.with(p.nameColumns) })
}

// nameColumns predicts a blank row, as only that shows how many numbers a task without Columns returns.
func (p *Predictor) nameColumns(w *workspace) error {
	w.batch = encode.Batch{Rows: 1, Features: make([]float32, p.blueprint.Features), WordSplits: []int32{0, 0}}
	for range p.blueprint.IDs {
		w.batch.IDs = append(w.batch.IDs, []int32{0})
	}
	if err := w.forward(); err != nil {
		return err
	}
	_, width, err := w.runner.Predict()
	for i := range width {
		p.model.Task.Columns = append(p.model.Task.Columns, model.Column{Name: "output_" + strconv.Itoa(i)})
	}
	return err
}

// Encoder returns the preprocessing.
func (p *Predictor) Encoder() *encode.Encoder { return p.encoder }

// Inputs returns the names of the columns that a row needs. It is nil for arrays.
func (p *Predictor) Inputs() []string { return p.encoder.Columns() }

// Classes returns a copy of the labels of a prediction's probabilities.
func (p *Predictor) Classes() []string { return slices.Clone(p.model.Classes) }

// Columns returns a copy of the columns of a prediction's values.
func (p *Predictor) Columns() []model.Column {
	columns := slices.Clone(p.model.Task.Columns)
	for i := range columns {
		columns[i].Classes = slices.Clone(columns[i].Classes)
	}
	return columns
}

// A workspace is what one call at a time needs.
type workspace struct {
	engine *tensor.Engine // of one thread, so that there is nothing to close
	runner *forward.Runner
	batch  encode.Batch
}

// with lends use a workspace.
func (p *Predictor) with(use func(*workspace) error) error {
	w, ok := p.workspaces.Get().(*workspace)
	if !ok {
		engine, err := tensor.NewEngine(1)
		if err != nil {
			return err
		}
		for _, param := range p.model.Params {
			engine.Freeze(param.Tensor)
		}
		w = &workspace{engine: engine, runner: forward.NewRunner(p.model, p.blueprint, nil)}
	}
	defer p.workspaces.Put(w)
	return use(w)
}

// forward takes the workspace's batch through the network.
func (w *workspace) forward() error {
	w.engine.Reset()
	return w.runner.Forward(w.engine, &w.batch, model.Pass{})
}

// run takes the workspace's batch through the network, and then calls task. Before is the number of earlier rows.
func (p *Predictor) run(w *workspace, before int, task func() error) error {
	return models.Guard(func() error {
		if err := w.forward(); err != nil {
			return err
		}
		if p.model.Outputs > 0 { // A task of the user's may have a use for infinities.
			if err := checkFinite(w.runner.Outputs(), p.model.Outputs, before); err != nil {
				return err
			}
		}
		return task()
	})
}

func checkFinite(values []float32, width, before int) error {
	if at := forward.IndexNotFinite(values); at >= 0 {
		return fmt.Errorf("data row %d gives an output that is not finite: its numbers are far beyond those of training", before+at/width+1)
	}
	return nil
}

// eachBatch reads the rows into a workspace, and tells use how many came before.
func (p *Predictor) eachBatch(rows *encode.Rows, use func(w *workspace, before int) error) error {
	return p.with(func(w *workspace) error {
		for before := 0; ; before += w.batch.Rows {
			if _, err := rows.Next(&w.batch, p.batchRows); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if err := use(w, before); err != nil {
				return err
			}
		}
	})
}
