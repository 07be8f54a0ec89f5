package train

import (
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/summary"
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

const trainingRound = 0

// A trainer is one worker's side of a job. Of what it changes, only the model,
// the optimizer and the metrics last from one call to the next, and those are the state.
type trainer struct {
	dataset  *data.Dataset
	sampler  *data.Sampler
	perEpoch int64
	lastStep int64

	model     *classifier
	optimizer *nn.Optimizer
	metrics   metrics

	tape   nn.Tape
	labels []int32 // of the rows on the tape
	chunk  []int32
}

func (t *trainer) compute(c *replica.Context) error {
	if c.Round == trainingRound {
		return t.computeGradients(c)
	}
	return t.computeValidation(c)
}

func (t *trainer) computeGradients(c *replica.Context) error {
	rows := t.sampler.Rows(c.Step, c.ID)
	if len(rows) == 0 {
		return nil
	}
	_, loss, err := t.forward(c.Engine, &t.dataset.Train, rows, c.Summary)
	if err != nil {
		return err
	}
	if err := t.tape.Backward(loss, c); err != nil {
		return err
	}
	return tally{rows: float64(len(rows)), loss: loss.Scalar()}.send(c)
}

func (t *trainer) computeValidation(c *replica.Context) error {
	from, to := data.Share(t.dataset.Validation.Len(), c.ID, c.Replicas)
	if from == to {
		return nil
	}
	share := tally{rows: float64(to - from)}
	for ; from < to; from += len(t.chunk) {
		rows := t.chunk[:min(len(t.chunk), to-from)]
		for i := range rows {
			rows[i] = int32(from + i)
		}
		logits, loss, err := t.forward(c.Engine, &t.dataset.Validation, rows, summary.Scope{})
		if err != nil {
			return err
		}
		scores, err := tensor.Data[float32](logits.Tensor())
		if err != nil {
			return err
		}
		share.loss += loss.Scalar()
		share.correct += float64(countCorrect(scores, t.labels))
		c.Engine.Reset()
	}
	return share.send(c)
}

// forward starts a new tape with rows of a set. The loss is their sum.
func (t *trainer) forward(engine *tensor.Engine, set *data.Set, rows []int32, scope summary.Scope) (logits, loss nn.Value, err error) {
	batch, err := engine.Empty(tensor.Float32, len(rows), t.dataset.Encoder.Width())
	if err != nil {
		return logits, loss, err
	}
	features, err := tensor.Data[float32](batch)
	if err != nil {
		return logits, loss, err
	}
	t.labels = slices.Grow(t.labels[:0], len(rows))[:len(rows)]
	set.Gather(&data.Batch{Features: features, Labels: t.labels}, rows)
	t.tape.Reset(engine)
	logits = t.model.forward(&t.tape, batch, scope)
	loss = t.tape.SoftmaxCrossEntropy(logits, t.labels)
	return logits, loss, t.tape.Err()
}

// countCorrect counts the rows whose highest score, the first among equals, is their label's.
func countCorrect(scores []float32, labels []int32) (correct int) {
	classes := len(scores) / len(labels)
	for i, label := range labels {
		row := scores[i*classes:][:classes]
		if slices.Index(row, slices.Max(row)) == int(label) {
			correct++
		}
	}
	return correct
}

func (t *trainer) apply(c *replica.Context, total replica.Tensors) error {
	all, err := receiveTally(total)
	if err != nil {
		return err
	}
	if c.Round != trainingRound {
		t.metrics.recordValidation(c.Summary, all)
		return nil
	}
	t.metrics.recordTraining(c.Summary, all)
	c.CountSamples(int(all.rows))
	if t.dataset.Validation.Len() > 0 && (c.Step%t.perEpoch == 0 || c.Step == t.lastStep) {
		c.NextRound()
	}
	return t.optimizer.Step(c.Engine, c.Step, total, 1/all.rows)
}
