package train

import (
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// A lane computes one replica at a time. It only reads the trainer, so lanes can run side by side.
type lane struct {
	trainer *trainer
	runner  *forward.Runner
	batch   data.Batch // the rows on the runner's tape
	chunk   []int32    // the rows of a pass in validation
}

func (t *trainer) newLane() *lane {
	return &lane{trainer: t, runner: forward.NewRunner(t.model, t.blueprint, t.frozen), chunk: make([]int32, t.chunkRows)}
}

func (l *lane) compute(c *replica.Context) error {
	if c.Round == trainingRound {
		return l.computeGradients(c)
	}
	return l.computeValidation(c)
}

func (l *lane) computeGradients(c *replica.Context) error {
	rows := l.trainer.sampler.Rows(c.Step, c.ID)
	if len(rows) == 0 {
		return nil
	}
	loss, count, err := l.learn(c.Engine, rows, model.Pass{Training: true, Rand: c.Rand(), Summary: c.Summary}, c)
	if err != nil {
		return err
	}
	return sendSums(c, float64(len(rows)), count, loss)
}

// learn sends sink the gradient of the loss of some training rows.
func (l *lane) learn(engine *tensor.Engine, rows []int32, mode model.Pass, sink nn.Sink) (loss, count float64, err error) {
	if err := l.forward(engine, &l.trainer.dataset.Train, rows, mode); err != nil {
		return 0, 0, err
	}
	sum, count, err := l.runner.Loss()
	if err != nil {
		return 0, 0, err
	}
	loss = sum.Scalar()
	if loss == 0 && count == 0 { // Rows with nothing to learn from may have a constant for their loss.
		return 0, 0, nil
	}
	return loss, count, l.runner.Tape.Backward(sum, sink)
}

// forward takes rows of a set through the network.
func (l *lane) forward(engine *tensor.Engine, set *data.Set, rows []int32, mode model.Pass) error {
	features, err := engine.Empty(tensor.Float32, len(rows), l.trainer.blueprint.Features)
	if err != nil {
		return err
	}
	if l.batch.Features, err = tensor.Data[float32](features); err != nil {
		return err
	}
	set.Gather(&l.batch, rows)
	return l.runner.Forward(engine, &l.batch, mode)
}
