package train

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/jobfile"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

// Prepare returns the job as a coordinator runs it, with [Factory] on its
// workers, and notes for the user on what was decided. It reads every file as
// the workers will, so that bad input is found before any of them starts.
func Prepare(job Job, kinds ...Kind) (prepared store.Job, notes []string, err error) {
	if err := firstError(job.check(), checkKinds(kinds), checkKind(job.Model.Kind, kinds)); err != nil {
		return store.Job{}, nil, err
	}
	prepared = store.Job{Program: "train", Seed: job.Seed, Replicas: job.Replicas, Every: maps.Clone(defaultEvery)}
	maps.Copy(prepared.Every, job.Summaries.Every)
	inputs, paths := map[string]replica.Input{}, job.paths()
	for _, key := range slices.Sorted(maps.Keys(paths)) {
		path := paths[key]
		if *path == "" || key == inputTrain && *path == digitsPath {
			continue
		}
		input, err := store.Fingerprint(key, *path)
		if err != nil {
			return store.Job{}, nil, err
		}
		file, err := os.Open(input.Path)
		if err != nil {
			return store.Job{}, nil, fmt.Errorf("%s: %w", key, err)
		}
		defer func() { _ = file.Close() }()
		*path = input.Path
		prepared.Inputs = append(prepared.Inputs, input)
		inputs[key] = replica.Input{SectionReader: io.NewSectionReader(file, 0, input.Size), Name: jobfile.Printable(input.Path)}
	}

	dataset, err := job.settings().load(job.Seed, inputs)
	if err != nil {
		return store.Job{}, nil, err
	}
	notes = slices.Concat(dataset.Notes, job.suit(dataset))
	s := job.settings()
	prepared.Steps = max(job.Steps, job.Epochs*data.StepsPerEpoch(dataset.Train.Len(), job.Batch))
	prepared.FixedLength = job.Optimizer.Schedule == scheduleCosine
	if err := s.check(); err != nil {
		return store.Job{}, nil, err
	}
	spec := replica.Spec{Seed: job.Seed, Replicas: job.Replicas, Steps: prepared.Steps, Inputs: inputs}
	if _, err := newTrainer(spec, s, dataset, kinds); err != nil {
		return store.Job{}, nil, err
	}

	if prepared.Settings, err = json.Marshal(s); err != nil {
		return store.Job{}, nil, err
	}
	if prepared.Metadata, err = describe(job.Model, dataset.Encoder); err != nil {
		return store.Job{}, nil, err
	}
	if prepared.Source, err = job.source(); err != nil {
		return store.Job{}, nil, err
	}
	return prepared, notes, nil
}

// load reads the job's data from its inputs.
func (s settings) load(seed uint64, inputs map[string]replica.Input) (*data.Dataset, error) {
	// The inputs stand in for the paths, which settings do not hold.
	files := Job{Data: s.Data.DataConfig}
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
		Options:            s.Data.DataOptions,
		ValidationFraction: s.Data.ValidationFraction, Seed: seed,
	}
	if s.Data.Builtin == digitsPath {
		files.Data.Train = digitsPath
		config.Train = data.File{Name: digitsPath, Content: io.NewSectionReader(bytes.NewReader(digitsCSV), 0, int64(len(digitsCSV)))}
	}
	if err := files.Data.checkFiles(); err != nil {
		return nil, err
	}
	return data.Load(config)
}
