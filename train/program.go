package train

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// Factory builds each worker's side of a job from [ReadJob], which had the same kinds.
//
// A step's first round trains on one batch. After an epoch, and after the last
// step, a second round spreads the validation rows over the replicas.
func Factory(kinds ...Kind) replica.Factory {
	return func(spec replica.Spec) (replica.Program, error) {
		var s settings
		if err := decodeStrictly(spec.Settings, &s); err != nil {
			return replica.Program{}, fmt.Errorf("the job's settings: %w", err)
		}
		if err := cmp.Or(s.check(), checkKinds(kinds), jobkey.Within("replicas", spec.Replicas, 1, maxReplicas)); err != nil {
			return replica.Program{}, err
		}
		dataset, err := s.load(spec.Seed, spec.Inputs)
		if err != nil {
			return replica.Program{}, err
		}
		t, err := newTrainer(spec, s, dataset, kinds)
		if err != nil {
			return replica.Program{}, err
		}
		return t.program(s.Patience)
	}
}

// newTrainer finds every fault that shows only with the data at hand.
func newTrainer(spec replica.Spec, s settings, dataset *data.Dataset, kinds []Kind) (t *trainer, err error) {
	blueprint, activations := blueprintOf(dataset.Encoder, spec.Seed), 0
	for _, width := range s.Model.widths(blueprint) {
		activations += width
	}
	if _, rows := data.Share(min(s.Batch, dataset.Train.Len()), 0, spec.Replicas); rows > maxActivations/activations {
		return nil, jobkey.Bad("batch", "gives a replica %d rows, and the limit for this model is %d", rows, maxActivations/activations)
	}
	if s.Patience > 0 && dataset.Validation.Len() == 0 {
		return nil, jobkey.Bad("patience", "needs rows to validate on: set data.validation or data.validation_fraction")
	}
	t = &trainer{
		dataset:  dataset,
		sampler:  data.NewSampler(&dataset.Train, spec.Seed, s.Batch, spec.Replicas),
		perEpoch: data.StepsPerEpoch(dataset.Train.Len(), s.Batch),
		lastStep: spec.Steps,
		update:   s.Optimizer,
		chunk:    make([]int32, min(max(chunkActivations/activations, minChunkRows), maxChunkRows)),
		scorer:   newScorer(dataset.Encoder),
	}
	if t.classWeights, err = s.Loss.weights(dataset); err != nil {
		return nil, err
	}
	if t.network, err = s.Model.build(blueprint, kinds); err != nil {
		return nil, err
	}
	t.params = t.network.Params()
	if init, ok := spec.Inputs[inputInit]; ok {
		err = startFrom(t.network, init)
	}
	return t, err
}

// program adds what only a worker needs: the optimiser's moments and the best weights.
func (t *trainer) program(patience int) (replica.Program, error) {
	weights, err := nn.Weights(t.network)
	if err != nil {
		return replica.Program{}, err
	}
	if t.optimizer, err = t.update.build(weights); err != nil {
		return replica.Program{}, err
	}
	program := replica.Program{
		State:   t.optimizer.State(),
		Weights: slices.Sorted(maps.Keys(weights)),
		Compute: t.compute,
		Apply:   t.apply,
		Metrics: t.metrics.byTag,
	}
	if _, builtIn := t.network.(*sequential); builtIn { // A user's network may keep scratch memory.
		program.Fork = t.fork
	}
	if patience > 0 {
		if t.stopper, err = newStopper(patience, weights, program.State); err != nil {
			return replica.Program{}, err
		}
		program.Metrics = t.stopper.metrics.byTag
	}
	program.State["latest/metrics"], err = tensor.FromSlice(t.metrics[:])
	return program, err
}

func (o optimizerKeys) build(weights map[string]tensor.Tensor) (*nn.Optimizer, error) {
	if o.Kind == "sgd" {
		return nn.NewSGD(weights, nn.SGDConfig{LR: o.LR, Momentum: o.Momentum, WeightDecay: o.WeightDecay})
	}
	config := nn.DefaultAdamW()
	config.LR, config.WeightDecay = o.LR, o.WeightDecay
	return nn.NewAdamW(weights, config)
}
