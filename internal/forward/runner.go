// Package forward takes batches of data through a model and its task, and checks what a user's
// functions return. Training, validation, eval and predict all go this way.
package forward

import (
	"errors"
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// A Runner holds one pass at a time, for one goroutine.
type Runner struct {
	// Tape has the pass of the last Forward.
	Tape nn.Tape

	model     *models.Model
	features  int
	image     model.Image
	context   int
	idColumns []model.IDColumn
	frozen    []string
	ids       map[string][]int32
	classes   []float32 // the labels, as targets
	pass      model.Pass
	outputs   nn.Value
}

// NewRunner takes the names of the weights that need no gradient.
func NewRunner(m *models.Model, b model.Blueprint, frozen []string) *Runner {
	return &Runner{model: m, features: b.Features, image: b.Image, context: b.Context, idColumns: b.IDs, frozen: frozen, ids: map[string][]int32{}}
}

// Forward starts a new tape, and takes a batch through the network. Of mode, only Training, Rand and Summary count.
func (r *Runner) Forward(engine *tensor.Engine, batch *encode.Batch, mode model.Pass) error {
	features, err := tensor.FromSlice(batch.Features, batch.Rows, r.features)
	if err != nil {
		return err
	}
	for i, column := range r.idColumns {
		r.ids[column.Name] = batch.IDs[i]
	}
	r.Tape.Reset(engine)
	if r.Tape.Freeze(r.frozen...); !mode.Training {
		r.Tape.NoGrad()
	}
	r.pass = model.Pass{
		Tape: &r.Tape, Rows: batch.Rows, Features: r.Tape.Input(features), Words: batch.Words, WordSplits: batch.WordSplits, IDs: r.ids,
		Tokens: batch.Tokens, Targets: r.targetsOf(batch), Labels: batch.Labels, Weights: batch.Weights,
		Training: mode.Training, Rand: mode.Rand, Summary: mode.Summary,
	}
	if r.image != (model.Image{}) {
		images, err := features.Reshape(batch.Rows, r.image.Height, r.image.Width, r.image.Channels)
		if err != nil {
			return err
		}
		r.pass.Images = r.Tape.Input(images)
	}
	r.outputs = r.model.Forward(r.pass)
	if err := r.Tape.Err(); err != nil {
		return err
	}
	x, rows, width := r.outputs.Tensor(), r.outputRows(), r.model.Outputs
	switch {
	case !x.Valid():
		return errors.New("the network's Forward returned no value of this pass")
	case width == 0 || x.Rank() == 2 && x.Dim(0) == rows && x.Dim(1) == width:
		return nil
	case r.model.OwnTask:
		return fmt.Errorf("the network's Forward returned shape %v, but these rows need [%d %d] unless the task has its own Loss and Columns", x.Dims(), rows, width)
	}
	return fmt.Errorf("the network's Forward returned shape %v, but these rows need [%d %d]", x.Dims(), rows, width)
}

// outputRows counts each token of a text as a row of its own.
func (r *Runner) outputRows() int { return r.pass.Rows * max(r.context, 1) }

// targetsOf gives labels as numbers too, so that a loss on Targets suits data.target as well as data.targets.
func (r *Runner) targetsOf(batch *encode.Batch) []float32 {
	if len(batch.Labels) == 0 || r.context > 0 {
		return batch.Targets
	}
	r.classes = r.classes[:0]
	for _, label := range batch.Labels {
		class := float32(label)
		if label < 0 {
			class = encode.MissingTarget
		}
		r.classes = append(r.classes, class)
	}
	return r.classes
}

// Outputs returns those of the last Forward.
func (r *Runner) Outputs() []float32 { return model.Floats(r.outputs) }

// Loss returns the task's loss for the last Forward.
func (r *Runner) Loss() (sum nn.Value, count float64, err error) {
	sum, count = r.model.Task.Loss(r.pass, r.outputs)
	switch x := sum.Tensor(); {
	case r.Tape.Err() != nil:
		err = fmt.Errorf("the task's Loss: %w", r.Tape.Err())
	case !x.Valid():
		err = errors.New("the task's Loss returned no value of this pass")
	case x.Len() != 1:
		err = fmt.Errorf("the task's Loss returned shape %v, but must return one number: add the rows' losses up with Tape.Sum", x.Dims())
	case !(count >= 0 && count <= math.MaxFloat64):
		err = fmt.Errorf("the task's Loss returned the count %v, which must be finite and at least 0", count)
	}
	return sum, count, err
}

// Predict returns the task's predictions for the last Forward, as [rows, width] in row-major order.
func (r *Runner) Predict() (values []float32, width int, err error) {
	task, rows := &r.model.Task, r.outputRows()
	predictions := task.Predict(r.pass, r.outputs)
	x := predictions.Tensor()
	switch {
	case r.Tape.Err() != nil:
		return nil, 0, fmt.Errorf("the task's Predict: %w", r.Tape.Err())
	case !x.Valid():
		return nil, 0, errors.New("the task's Predict returned no value of this pass")
	case x.Rank() == 0 || x.Dim(0) != rows || x.Len() == 0:
		return nil, 0, fmt.Errorf("the task's predictions have shape %v, but need numbers for each of %d rows", x.Dims(), rows)
	case task.Columns != nil && x.Len() != rows*len(task.Columns):
		return nil, 0, fmt.Errorf("the task's predictions have shape %v, but these rows and its Columns need [%d %d]", x.Dims(), rows, len(task.Columns))
	}
	return model.Floats(predictions), x.Len() / rows, nil
}
