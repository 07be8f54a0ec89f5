package train

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// Factory builds each worker's side of a job from [ReadJob], which had the same kinds.
//
// A step's first round trains on one batch. Now and then, and after the last
// step, a second round spreads the validation rows over the replicas.
func Factory(kinds ...Kind) replica.Factory {
	own := modelKinds(kinds)
	return func(spec replica.Spec) (replica.Program, error) {
		var s settings
		if err := jobkey.DecodeStored(spec.Settings, &s); err != nil {
			return replica.Program{}, fmt.Errorf("the job's settings: %w", err)
		}
		if err := cmp.Or(s.check(), own.Check(), jobkey.Within("replicas", spec.Replicas, 1, maxReplicas)); err != nil {
			return replica.Program{}, err
		}
		source, err := s.openSource(spec.Seed, spec.Inputs)
		if err != nil {
			return replica.Program{}, err
		}
		t, err := newTrainer(spec, s, source, own, spec.Seed)
		if err != nil {
			return replica.Program{}, err
		}
		return t.program(s)
	}
}

// maxActivations is 4 GiB for one replica's forward pass.
const maxActivations = 1 << 30

// checkActivations takes the count of numbers that one row leaves on the tape, and the advice that makes a row smaller.
func checkActivations(batch, replicas, activations int, advice string) error {
	limit := maxActivations / max(activations, 1)
	if limit == 0 {
		return fmt.Errorf("one row gives this model %d activations, and the limit is %d: %s, or make the model smaller", activations, maxActivations, advice)
	}
	if _, rows := sample.Share(batch, 0, replicas); rows > limit {
		return jobkey.Bad("batch", "gives a replica %d rows, and the limit for this model is %d", rows, limit)
	}
	return nil
}

// newTrainer finds every fault that shows only with the data at hand.
func newTrainer(spec replica.Spec, s settings, source source, kinds models.Kinds, weightSeed uint64) (*trainer, error) {
	t, err := source.newTrainer(spec, s, kinds, weightSeed)
	if err != nil {
		return nil, err
	}
	if s.Patience > 0 && t.validation.rows == 0 {
		return nil, jobkey.Bad("patience", "needs rows to validate on: set data.validation or data.validation_fraction")
	}
	t.lastStep, t.update = spec.Steps, s.Optimizer
	if err := t.freeze(s.Model.Freeze); err != nil {
		return nil, err
	}
	t.groups, err = s.Optimizer.groups(t.model.ParamWeights(), t.frozen)
	return t, err
}

// freeze divides the weights and the buffers into the frozen ones and those that training changes.
func (t *trainer) freeze(patterns []string) (err error) {
	const key = "model.freeze"
	if t.frozen, err = matchWeights(key, patterns, t.model.Weights); err != nil {
		return err
	}
	t.trained = slices.DeleteFunc(slices.Clone(t.model.Params), func(p nn.Param) bool { return slices.Contains(t.frozen, p.Name) })
	t.running = slices.DeleteFunc(slices.Clone(t.model.Buffers), func(b nn.Buffer) bool { return slices.Contains(t.frozen, b.Name) })
	if len(t.trained) == 0 {
		return jobkey.Bad(key, "matches every weight, which leaves nothing to train")
	}
	return nil
}

// program adds what only a worker needs: the optimiser's moments and the best weights. Frozen weights have neither, and buffers have no moments.
func (t *trainer) program(s settings) (program replica.Program, err error) {
	trained := map[string]tensor.Tensor{}
	for _, param := range t.trained {
		trained[param.Name] = t.model.Weights[param.Name]
	}
	if t.optimizer, err = t.update.build(trained); err != nil {
		return replica.Program{}, err
	}
	if err := cmp.Or(t.optimizer.SetGroups(t.groups...), t.optimizer.SetSchedule(t.update.schedule(t.lastStep))); err != nil {
		return replica.Program{}, err
	}
	t.metrics = newMetrics(t.model)
	rounds, scratch := s.GradientDType == gradientsInBFloat16, new(scratchPool)
	fork := func() func(*replica.Context) error {
		l := t.newLane()
		if rounds {
			l.rounder = &rounder{scratch: scratch}
		}
		return l.compute
	}
	program = replica.Program{
		State:   t.optimizer.State(),
		Weights: slices.Sorted(maps.Keys(t.model.Weights)),
		Compute: fork(),
		Fork:    fork,
		Apply:   t.apply,
		Metrics: t.metrics.byTag,
	}
	if rounds {
		program.Apply = t.applyRounded
	}
	maps.Copy(program.State, t.model.Weights)
	if s.Patience > 0 {
		changing := maps.Clone(t.model.Weights)
		for _, name := range t.frozen {
			delete(changing, name)
		}
		if t.stopper, err = newStopper(s.Patience, changing, newMetrics(t.model), program.State); err != nil {
			return replica.Program{}, err
		}
		program.Metrics = t.stopper.metrics.byTag
	}
	program.State["latest/metrics"], err = tensor.FromSlice(t.metrics.values)
	return program, err
}
