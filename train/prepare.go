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

// A job that states no length runs defaultEpochs, or on small data as many more as reach defaultSteps.
const (
	defaultEpochs = 10
	defaultSteps  = 500
)

// Prepare returns the job as a coordinator runs it, with [Program] on its
// workers. It reads every file as they will, so that bad input is found before
// any of them starts.
func Prepare(job Job) (store.Job, error) {
	if err := job.check(); err != nil {
		return store.Job{}, err
	}
	s := job.settings()
	prepared := store.Job{Program: "train", Seed: job.Seed, Replicas: job.Replicas, Every: maps.Clone(job.Summaries.Every)}
	inputs, paths := map[string]replica.Input{}, job.paths()
	for _, key := range slices.Sorted(maps.Keys(paths)) {
		path := paths[key]
		if *path == "" || key == inputTrain && s.Data.Builtin != "" {
			continue
		}
		input, err := store.Fingerprint(key, *path)
		if err != nil {
			return store.Job{}, err
		}
		file, err := os.Open(input.Path)
		if err != nil {
			return store.Job{}, fmt.Errorf("%s: %w", key, err)
		}
		defer func() { _ = file.Close() }()
		*path = input.Path
		prepared.Inputs = append(prepared.Inputs, input)
		inputs[key] = replica.Input{SectionReader: io.NewSectionReader(file, 0, input.Size), Name: jobfile.Printable(input.Path)}
	}

	dataset, err := s.load(job.Seed, inputs)
	if err != nil {
		return store.Job{}, err
	}
	widths, err := s.widths(dataset, job.Replicas)
	if err != nil {
		return store.Job{}, err
	}
	if init, ok := inputs[inputInit]; ok {
		if _, err := readWeights(init, widths); err != nil {
			return store.Job{}, err
		}
	}

	perEpoch := data.StepsPerEpoch(dataset.Train.Len(), job.Batch)
	if job.Epochs == 0 && job.Steps == 0 {
		job.Epochs = max(defaultEpochs, (defaultSteps+perEpoch-1)/perEpoch)
	}
	prepared.Steps = max(job.Steps, job.Epochs*perEpoch)
	if prepared.Settings, err = json.Marshal(s); err != nil {
		return store.Job{}, err
	}
	if prepared.Source, err = jobfile.Source(&job); err != nil {
		return store.Job{}, err
	}
	return prepared, nil
}

// load reads the job's data from its inputs.
func (s settings) load(seed uint64, inputs map[string]replica.Input) (*data.Dataset, error) {
	// The inputs stand in for the paths, which settings do not hold.
	files := Job{Data: s.Data.Data}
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
		Options:            data.Options{Target: s.Data.Target, Decimal: s.Data.Decimal},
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
