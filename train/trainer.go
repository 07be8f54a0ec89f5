package train

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

const trainingRound = 0

// A trainer is one worker's side of a job. Of what it changes, only the network, the
// optimizer, the metrics and the stopper last from one call to the next, and those are the state.
type trainer struct {
	dataset      *data.Dataset
	sampler      *data.Sampler
	perEpoch     int64
	lastStep     int64
	update       optimizerKeys
	classWeights []float32 // nil for none

	network   Network
	params    []nn.Param
	optimizer *nn.Optimizer
	metrics   metrics
	stopper   *stopper // nil without early stopping

	tape   nn.Tape
	batch  data.Batch // the rows on the tape
	chunk  []int32
	scorer *scorer
}

// fork returns compute with scratch memory of its own.
func (t *trainer) fork() func(*replica.Context) error {
	own := &trainer{
		dataset: t.dataset, sampler: t.sampler, classWeights: t.classWeights, network: t.network,
		chunk: make([]int32, len(t.chunk)), scorer: newScorer(t.dataset.Encoder),
	}
	return own.compute
}

func (t *trainer) compute(c *replica.Context) error {
	if c.Round == trainingRound {
		return t.computeGradients(c)
	}
	return t.computeValidation(c)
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

func (t *trainer) computeGradients(c *replica.Context) error {
	rows := t.sampler.Rows(c.Step, c.ID)
	if len(rows) == 0 {
		return nil
	}
	outputs, err := t.forward(c.Engine, &t.dataset.Train, rows, Pass{Training: true, Rand: c.Rand(), Summary: c.Summary})
	if err != nil {
		return err
	}
	loss := lossOf(&t.tape, outputs, &t.batch, t.dataset.Encoder, t.classWeights)
	if err := t.tape.Backward(loss, c); err != nil {
		return err
	}
	weight := float64(len(rows))
	if t.classWeights != nil {
		weight = 0
		for _, label := range t.batch.Labels {
			weight += float64(t.classWeights[label])
		}
	}
	return sendSums(c, float64(len(rows)), weight, loss.Scalar())
}

// forward starts a new tape, and takes rows of a set through the network.
func (t *trainer) forward(engine *tensor.Engine, set *data.Set, rows []int32, pass Pass) (nn.Value, error) {
	features, err := engine.Empty(tensor.Float32, len(rows), t.dataset.Encoder.Width())
	if err != nil {
		return nn.Value{}, err
	}
	if t.batch.Features, err = tensor.Data[float32](features); err != nil {
		return nn.Value{}, err
	}
	set.Gather(&t.batch, rows)
	t.tape.Reset(engine)
	pass.Tape, pass.Features, pass.Words, pass.WordSplits = &t.tape, t.tape.Input(features), t.batch.Words, t.batch.WordSplits
	outputs := t.network.Forward(pass)
	if err := t.tape.Err(); err != nil {
		return nn.Value{}, err
	}
	width := blueprintOf(t.dataset.Encoder, 0).Outputs
	if got := outputs.Tensor().Dims(); !slices.Equal(got, []int{len(rows), width}) {
		return nn.Value{}, fmt.Errorf("the network's Forward returned shape %v, but these rows need [%d %d]", got, len(rows), width)
	}
	return outputs, nil
}

func (t *trainer) applyGradients(c *replica.Context, total replica.Tensors) error {
	var sums [3]float64
	if err := receiveSums(total, sums[:]); err != nil {
		return err
	}
	rows, weight, loss := sums[0], sums[1], sums[2]
	t.metrics.recordTraining(c.Summary, loss/weight)
	c.CountSamples(int(rows))
	if t.dataset.Validation.Len() > 0 && (c.Step%t.perEpoch == 0 || c.Step == t.lastStep) {
		c.NextRound()
	}

	scale, err := t.clip(c, total, 1/weight)
	if err != nil {
		return err
	}
	lr := t.update.rateAt(c.Step, t.lastStep)
	c.Summary.In("train").Scalar("lr", lr)
	t.optimizer.SetLR(lr)
	if err := t.optimizer.Step(c.Engine, c.Step, total, scale); err != nil {
		return err
	}
	for _, param := range t.params {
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
