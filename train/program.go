package train

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/jobfile"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// Program is the [replica.Factory] for a job from [Prepare].
//
// A step's first round trains on one batch. After an epoch, and after the last
// step, a second round spreads the validation rows over the replicas.
func Program(spec replica.Spec) (replica.Program, error) {
	var s settings
	decoder := json.NewDecoder(bytes.NewReader(spec.Settings))
	decoder.DisallowUnknownFields() // ignoring a newer version's setting would train something else
	if err := decoder.Decode(&s); err != nil {
		return replica.Program{}, fmt.Errorf("the job's settings: %w", err)
	}
	if err := firstError(s.check(), jobfile.Within("replicas", spec.Replicas, 1, maxReplicas)); err != nil {
		return replica.Program{}, err
	}
	t, err := newTrainer(spec, s)
	if err != nil {
		return replica.Program{}, err
	}
	state := t.optimizer.State()
	if state["metrics"], err = tensor.FromSlice(t.metrics[:]); err != nil {
		return replica.Program{}, err
	}
	return replica.Program{
		State:   state,
		Weights: slices.Sorted(maps.Keys(t.model.weights)),
		Compute: t.compute,
		Apply:   t.apply,
		Metrics: t.metrics.byTag,
	}, nil
}

func (o Optimizer) build(weights map[string]tensor.Tensor) (*nn.Optimizer, error) {
	if o.Kind == "sgd" {
		return nn.NewSGD(weights, nn.SGDConfig{LR: o.LR, Momentum: o.Momentum, WeightDecay: o.WeightDecay})
	}
	config := nn.DefaultAdamW()
	config.LR, config.WeightDecay = o.LR, o.WeightDecay
	return nn.NewAdamW(weights, config)
}

func newTrainer(spec replica.Spec, s settings) (*trainer, error) {
	dataset, err := s.load(spec.Seed, spec.Inputs)
	if err != nil {
		return nil, err
	}
	widths, err := s.widths(dataset, spec.Replicas)
	if err != nil {
		return nil, err
	}
	t := &trainer{
		dataset:  dataset,
		sampler:  data.NewSampler(&dataset.Train, spec.Seed, s.Batch, spec.Replicas),
		perEpoch: data.StepsPerEpoch(dataset.Train.Len(), s.Batch),
		lastStep: spec.Steps,
		chunk:    make([]int32, min(max(chunkActivations/sum(widths), minChunkRows), maxChunkRows)),
	}
	if t.model, err = newClassifier(widths, spec.Seed); err != nil {
		return nil, err
	}
	if init, ok := spec.Inputs[inputInit]; ok {
		if err := t.model.start(init, widths); err != nil {
			return nil, err
		}
	}
	t.optimizer, err = s.Optimizer.build(t.model.weights)
	return t, err
}
