package train

import (
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

const trainingRound = 0

// A trainer is one worker's side of a job. Of what it changes, only the model's weights and buffers, the
// optimizer, the metrics and the stopper last from one call to the next, and those are the state.
type trainer struct {
	feed       feed
	validation validationPlan
	lastStep   int64
	// sample generates a short text. It is nil for a model of other data.
	sample func(*tensor.Engine) (string, error)

	model     *models.Model
	blueprint model.Blueprint
	frozen    []string    // the names of the weights and buffers that stay as they are
	trained   []nn.Param  // the other weights
	running   []nn.Buffer // the other buffers

	update    optimizerKeys
	groups    []nn.ParamGroup
	optimizer *nn.Optimizer
	metrics   *metrics
	stopper   *stopper // nil without early stopping
}

func (t *trainer) apply(c *replica.Context, total replica.Tensors) error {
	switch {
	case c.Round != trainingRound:
		return t.applyValidation(c, total)
	case t.stopper != nil && t.stopper.exhausted(): // A longer run would have stopped at the same step.
		c.Stop()
		return nil
	}
	return t.applyGradients(c, total)
}

func (t *trainer) applyGradients(c *replica.Context, total replica.Tensors) error {
	var sums [3]float64
	if err := receiveSums(total, sums[:]); err != nil {
		return err
	}
	rows, count, loss := sums[0], sums[1], sums[2]
	t.metrics.forget() // The last validation was of other weights.
	c.CountSamples(int(rows))
	if (t.validation.rows > 0 || t.sample != nil) && (t.validation.due(c.Step) || c.Step == t.lastStep) {
		c.NextRound()
	}
	if count == 0 { // No row of the batch had anything to learn from.
		return nil
	}
	t.metrics.recordTraining(c.Summary, loss/count)

	scale, err := t.clip(c, total, 1/count)
	if err != nil {
		return err
	}
	c.Summary.In("train").Scalar("lr", t.update.schedule(t.lastStep).Rate(t.update.LR, c.Step))
	if err := t.optimizer.Step(c.Engine, c.Step, total, scale); err != nil {
		return err
	}
	for _, buffer := range t.running {
		if err := buffer.Update(total); err != nil {
			return err
		}
	}
	for _, param := range t.trained {
		if !param.Sparse { // Most rows of a table are as they began, and there are millions.
			c.Summary.In("weights").Histogram(param.Name, param.Tensor, summary.Collections(weightsCollection))
		}
	}
	return nil
}

// clip returns the gradient's scale after clipping. It takes the norm only if that, or a summary, needs it.
func (t *trainer) clip(c *replica.Context, total replica.Tensors, scale float64) (float64, error) {
	slot := c.Summary.In("train").Claim("gradient_norm", summary.Collections(gradientsCollection))
	if t.update.ClipNorm == 0 && slot.Skip() {
		return scale, nil
	}
	norm, err := t.optimizer.GradientNorm(c.Engine, total, scale)
	if err != nil {
		return 0, err
	}
	slot.Scalar(norm)
	if t.update.ClipNorm > 0 {
		const epsilon = 1e-6 // that of PyTorch's clip_grad_norm_
		scale *= min(1, t.update.ClipNorm/(norm+epsilon))
	}
	return scale, nil
}
