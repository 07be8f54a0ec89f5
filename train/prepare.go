package train

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"

	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/weightless"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

// prepare reads the data, settles the keys that depend on it, and returns the job as a coordinator runs it.
// Run is the job that the folder of the run already has, or zero.
func (j *jobKeys) prepare(kinds models.Kinds, run store.Job) (prepared store.Job, notes []string, err error) {
	in := inputs{open: map[string]replica.Input{}, run: run}
	defer in.close()
	source, notes, err := in.read(j, kinds)
	if err != nil {
		return store.Job{}, nil, err
	}
	chosen, err := source.chooseDefaults(j)
	s := j.settings()
	if err = cmp.Or(err, s.check()); err != nil {
		return store.Job{}, nil, err
	}
	notes = append(notes, chosen...)
	prepared = store.Job{
		Program: "train", Seed: j.Seed, Replicas: j.Replicas, Inputs: in.listed, Every: maps.Clone(defaultEvery),
		Steps: max(j.Steps, j.Epochs*min(source.stepsPerEpoch(s), math.MaxInt64/max(j.Epochs, 1))), FixedLength: s.fixedLength(),
		CheckpointEvery: j.CheckpointEvery, SkipAudit: !j.Audit,
	}
	maps.Copy(prepared.Every, j.Summaries.Every)

	warnings, err := checkModel(replica.Spec{Seed: j.Seed, Replicas: j.Replicas, Steps: prepared.Steps, Inputs: in.open}, s, source, kinds)
	if err != nil {
		return store.Job{}, nil, err
	}
	notes = append(notes, warnings...)

	if prepared.Settings, err = json.Marshal(s); err != nil {
		return store.Job{}, nil, err
	}
	if prepared.Metadata, err = source.describe(j.Model); err != nil {
		return store.Job{}, nil, err
	}
	if prepared.Source, err = j.source(); err != nil {
		return store.Job{}, nil, err
	}
	return prepared, notes, nil
}

// checkModel builds the model as a worker will, and gives a user's kind a trial pass. The weights of a large model stay blank.
func checkModel(spec replica.Spec, s settings, source source, kinds models.Kinds) (warnings []string, err error) {
	own := s.Model.Own != nil
	try := func(weightSeed uint64) ([]string, error) {
		t, err := newTrainer(spec, s, source, kinds, weightSeed)
		if err != nil || !own {
			return nil, err
		}
		warnings, err := t.trial()
		if err != nil {
			return nil, fmt.Errorf("model %q, in a trial pass: %w", s.Model.Kind, err)
		}
		if t.model.OwnLoss && s.Data.Weight != "" {
			warnings = append(warnings, "data.weight: the task has its own Loss, so the weights count only as far as that uses Pass.Weights")
		}
		return warnings, nil
	}
	check := weightless.Begin(spec.Seed)
	defer check.End()
	if warnings, err = try(check.Seed); err != nil && own && check.HasBlanks() {
		// A user's code may fail only on zeros, as by dividing by their norm. So the real weights have the last word.
		return try(spec.Seed)
	}
	return warnings, err
}
