package train

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

// prepare reads the data, settles the keys that depend on it, and returns the job as a coordinator runs it.
func (j *jobKeys) prepare(kinds models.Kinds) (prepared store.Job, notes []string, err error) {
	prepared = store.Job{
		Program: "train", Seed: j.Seed, Replicas: j.Replicas, Every: maps.Clone(defaultEvery),
		CheckpointEvery: j.CheckpointEvery, SkipAudit: !j.Audit,
	}
	maps.Copy(prepared.Every, j.Summaries.Every)
	inputs, paths := map[string]replica.Input{}, j.paths()
	for _, key := range slices.Sorted(maps.Keys(paths)) {
		path := paths[key]
		if *path == "" || key == inputTrain && *path == digitsPath {
			continue
		}
		if err := data.CheckFileSize(*path); err != nil && key != inputInit {
			return store.Job{}, nil, fmt.Errorf("%s: %w", jobkey.Printable(*path), err)
		}
		file, err := inputfile.Open(*path)
		if err != nil {
			return store.Job{}, nil, err
		}
		defer func() { _ = file.Close() }() // only read
		*path = file.Path
		prepared.Inputs = append(prepared.Inputs, store.Input{Name: key, Path: file.Path, Size: file.Size, SHA256: file.SHA256})
		inputs[key] = replica.Input{SectionReader: io.NewSectionReader(file, 0, file.Size), Name: jobkey.Printable(file.Path)}
	}

	dataset, err := j.settings().load(j.Seed, inputs)
	if err != nil {
		return store.Job{}, nil, err
	}
	if notes = slices.Concat(dataset.Notes, j.chooseDefaults(dataset)); j.Data.Train == digitsPath {
		notes = nil // The 64 pixels of the digits are no news to anyone.
	}
	s := j.settings()
	prepared.Steps = max(j.Steps, j.Epochs*data.StepsPerEpoch(dataset.Train.Len(), j.Batch))
	prepared.FixedLength = j.Optimizer.Schedule == scheduleCosine
	if err := s.check(); err != nil {
		return store.Job{}, nil, err
	}
	spec := replica.Spec{Seed: j.Seed, Replicas: j.Replicas, Steps: prepared.Steps, Inputs: inputs}
	t, err := newTrainer(spec, s, dataset, kinds)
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
	if prepared.Metadata, err = predictor.Describe(j.Model, dataset.Encoder); err != nil {
		return store.Job{}, nil, err
	}
	if prepared.Source, err = j.source(); err != nil {
		return store.Job{}, nil, err
	}
	return prepared, notes, nil
}

// load reads the job's data from its inputs.
func (s settings) load(seed uint64, inputs map[string]replica.Input) (*data.Dataset, error) {
	// The inputs stand in for the paths, which settings do not hold.
	files := jobKeys{Data: s.Data.dataKeys}
	for key, path := range files.paths() {
		if *path = ""; inputs[key].SectionReader != nil {
			*path = key
		}
	}
	file := func(key string) data.File {
		return data.File{Name: inputs[key].Name, Content: inputs[key].SectionReader}
	}
	config := data.Config{
		Train: file(inputTrain), TrainLabels: file(inputTrainLabels),
		Validation: file(inputValidation), ValidationLabels: file(inputValidationLabels),
		Options:            s.Data.Options,
		ValidationFraction: s.Data.ValidationFraction, Seed: seed,
		AnyTargets: s.Model.Own != nil,
	}
	if s.Data.Builtin == digitsPath {
		files.Data.Train = digitsPath
		config.Train = data.File{Name: digitsPath, Content: io.NewSectionReader(bytes.NewReader(digitsCSV), 0, int64(len(digitsCSV)))}
	}
	if err := files.Data.checkFiles(s.Model.Own != nil); err != nil {
		return nil, err
	}
	return data.Load(config)
}
