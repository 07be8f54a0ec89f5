package train

import (
	"github.com/lockstep/lockstep/internal/data"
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

// marginNames carry the scorer's margins: an exact AUC needs every row's.
var marginNames = [2]string{"validation/negatives", "validation/positives"}

func (t *trainer) computeValidation(c *replica.Context) error {
	from, to := data.Share(t.dataset.Validation.Len(), c.ID, c.Replicas)
	if from == to {
		return nil
	}
	t.scorer.reset()
	for ; from < to; from += len(t.chunk) {
		rows := t.chunk[:min(len(t.chunk), to-from)]
		for i := range rows {
			rows[i] = int32(from + i)
		}
		outputs, err := t.forward(c.Engine, &t.dataset.Validation, rows, Pass{})
		if err != nil {
			return err
		}
		if err := t.scorer.add(&t.tape, outputs, &t.batch, t.classWeights); err != nil {
			return err
		}
		c.Engine.Reset()
	}
	for class, margins := range t.scorer.margins {
		if len(margins) == 0 {
			continue
		}
		packed, err := tensor.FromSlice(margins)
		if err != nil {
			return err
		}
		c.Concat(marginNames[class], packed)
	}
	return sendSums(c, t.scorer.sums[:]...)
}

func (t *trainer) applyValidation(c *replica.Context, total replica.Tensors) error {
	all := newScorer(t.dataset.Encoder)
	err := receiveSums(total, all.sums[:])
	for class, name := range marginNames {
		if margins, ok := total[name]; ok && err == nil {
			all.margins[class], err = tensor.Data[float32](margins)
		}
	}
	if err != nil {
		return err
	}
	t.metrics.recordValidation(c.Summary, all.metrics())
	if t.stopper == nil {
		return nil
	}
	err = t.stopper.observe(all.sums[sumWeightedLoss], t.metrics, c.Step%t.perEpoch == 0)
	if t.stopper.exhausted() {
		c.Stop()
	}
	return err
}
