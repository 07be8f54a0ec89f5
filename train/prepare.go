package train

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"

	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

// prepare reads the data, settles the keys that depend on it, and returns the job as a coordinator runs it.
func (j *jobKeys) prepare(kinds models.Kinds) (prepared store.Job, notes []string, err error) {
	in := inputs{open: map[string]replica.Input{}}
	defer in.close()
	source, notes, err := in.read(j)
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

	t, err := newTrainer(replica.Spec{Seed: j.Seed, Replicas: j.Replicas, Steps: prepared.Steps, Inputs: in.open}, s, source, kinds)
	if err != nil {
		return store.Job{}, nil, err
	}
	if j.Model.Own != nil {
		warnings, err := t.trial()
		if err != nil {
			return store.Job{}, nil, fmt.Errorf("model %q, in a trial pass: %w", j.Model.Kind, err)
		}
		notes = append(notes, warnings...)
	}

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
