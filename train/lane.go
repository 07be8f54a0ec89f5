package train

import (
	"cmp"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/internal/worker"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// A lane computes one replica at a time. It only reads the trainer, so lanes can run side by side.
type lane struct {
	trainer *trainer
	runner  *forward.Runner
	batch   encode.Batch // the rows on the runner's tape
	rounder *rounder     // nil unless gradients are rounded to bfloat16
}

func (t *trainer) newLane() *lane {
	return &lane{trainer: t, runner: forward.NewRunner(t.model, t.blueprint, t.frozen)}
}

func (l *lane) compute(c *replica.Context) error {
	if c.Round == trainingRound {
		return l.computeGradients(c)
	}
	return cmp.Or(l.computeValidation(c), l.writeSample(c))
}

func (l *lane) computeGradients(c *replica.Context) error {
	rows := l.trainer.feed.share(c.Step, c.ID)
	if rows == 0 {
		return nil
	}
	if err := l.gatherTraining(c.Engine, c.Step, c.ID, rows); err != nil {
		return err
	}
	worker.AllowPauses(c)
	var sink nn.Sink = c
	if l.rounder != nil {
		l.rounder.begin(c)
		sink = l.rounder
	}
	loss, count, err := l.learn(c.Engine, model.Pass{Training: true, Rand: c.Rand(), Summary: c.Summary}, sink)
	if err != nil {
		return err
	}
	return sendSums(c, float64(rows), count, loss)
}

// learn sends sink the gradient of the loss of the lane's batch.
func (l *lane) learn(engine *tensor.Engine, mode model.Pass, sink nn.Sink) (loss, count float64, err error) {
	if err := l.runner.Forward(engine, &l.batch, mode); err != nil {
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

// gatherTraining makes the first rows of a replica's share the lane's batch.
func (l *lane) gatherTraining(engine *tensor.Engine, step int64, replica, rows int) error {
	if err := l.reserve(engine, rows); err != nil {
		return err
	}
	return l.trainer.feed.gatherTraining(&l.batch, step, replica, rows)
}

// reserve gives the batch's features the engine's memory.
func (l *lane) reserve(engine *tensor.Engine, rows int) error {
	features, err := engine.Empty(tensor.Float32, rows, l.trainer.blueprint.Features)
	if err == nil {
		l.batch.Features, err = tensor.Data[float32](features)
	}
	return err
}
