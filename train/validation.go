package train

import (
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// Validation takes its rows in chunks of about 1 MiB of activations, so that its
// memory does not grow with their number. The size depends on the model alone,
// as it decides the order in which the loss is added up.
const (
	chunkActivations = 1 << 18
	minChunkRows     = 16
	maxChunkRows     = 256
)

func (l *lane) computeValidation(c *replica.Context) error {
	set := &l.trainer.dataset.Validation
	from, to := data.Share(set.Len(), c.ID, c.Replicas)
	if from == to {
		return nil
	}
	score := forward.NewScore(l.trainer.model)
	for ; from < to; from += len(l.chunk) {
		rows := l.chunk[:min(len(l.chunk), to-from)]
		for i := range rows {
			rows[i] = int32(from + i)
		}
		if err := l.score(c.Engine, set, rows, score); err != nil {
			return err
		}
		c.Engine.Reset()
	}
	if err := score.CheckTallies(); err != nil {
		return err
	}
	return sendScore(c, score)
}

// score adds rows of a set to a score.
func (l *lane) score(engine *tensor.Engine, set *data.Set, rows []int32, score *forward.Score) error {
	if err := l.forward(engine, set, rows, model.Pass{}); err != nil {
		return err
	}
	return score.Add(l.runner)
}

func (t *trainer) applyValidation(c *replica.Context, total replica.Tensors) error {
	score := forward.NewScore(t.model)
	if err := receiveScore(total, score); err != nil {
		return err
	}
	figures := score.Figures()
	if err := forward.CheckFigures(figures); err != nil {
		return err
	}
	t.metrics.recordValidation(c.Summary, figures)
	if t.stopper == nil {
		return nil
	}
	err := t.stopper.observe(score.Loss.Sum, t.metrics, c.Step%t.perEpoch == 0)
	if t.stopper.exhausted() {
		c.Stop()
	}
	return err
}
