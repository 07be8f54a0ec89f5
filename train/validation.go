package train

import (
	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

func (l *lane) computeValidation(c *replica.Context) error {
	t := l.trainer
	from, to := sample.Share(t.validation.rows, c.ID, c.Replicas)
	if from == to {
		return nil
	}
	score := forward.NewScore(t.model)
	for ; from < to; from += t.validation.chunkRows {
		rows := min(t.validation.chunkRows, to-from)
		if err := l.reserve(c.Engine, rows); err != nil {
			return err
		}
		if err := t.feed.gatherValidation(&l.batch, from, from+rows); err != nil {
			return err
		}
		if err := l.score(c.Engine, score); err != nil {
			return err
		}
		c.Engine.Reset()
	}
	if err := score.CheckTallies(); err != nil {
		return err
	}
	return sendScore(c, score)
}

// score adds the lane's batch to a score.
func (l *lane) score(engine *tensor.Engine, score *forward.Score) error {
	if err := l.runner.Forward(engine, &l.batch, model.Pass{}); err != nil {
		return err
	}
	return score.Add(l.runner)
}

// writeSample runs in the round of validation, which a run's speed leaves out.
func (l *lane) writeSample(c *replica.Context) error {
	if l.trainer.sample == nil {
		return nil
	}
	slot := c.Summary.Claim("sample", summary.Collections(samplesCollection))
	if slot.Skip() {
		return nil
	}
	text, err := l.trainer.sample(c.Engine)
	slot.Text(text)
	return err
}

func (t *trainer) applyValidation(c *replica.Context, total replica.Tensors) error {
	if t.validation.rows == 0 { // The round was for a sample.
		return nil
	}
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
	err := t.stopper.observe(score.Loss.Sum, t.metrics, t.validation.due(c.Step))
	if t.stopper.exhausted() {
		c.Stop()
	}
	return err
}
