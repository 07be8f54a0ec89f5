package custom

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"

	"github.com/lockstep/lockstep/internal/jobfile"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

// Build is the [replica.Factory] for a job from [Program.ParseJob].
func (p Program) Build(spec replica.Spec) (replica.Program, error) {
	if err := p.Check(); err != nil {
		return replica.Program{}, err
	}
	var settings map[string]any
	decoder := json.NewDecoder(bytes.NewReader(spec.Settings))
	decoder.UseNumber()
	if err := decoder.Decode(&settings); err != nil || settings == nil {
		return replica.Program{}, fmt.Errorf("the job has no settings for the program %q", p.Name)
	}
	own := ownKeys{p.table()}
	for key, place := range jobfile.Places(&own) {
		if file, ok := place.(*File); ok {
			file.Input = spec.Inputs[key]
			continue
		}
		table, name := descend(settings, key)
		value, given := table[name]
		if !given {
			return replica.Program{}, fmt.Errorf("the job has no %s: it is from another version of the program", key)
		}
		reflect.ValueOf(place).Elem().SetZero() // or a list or a map would be decoded into the defaults' own
		encoded, err := json.Marshal(value)
		if err == nil {
			err = json.Unmarshal(encoded, place)
		}
		if err != nil {
			return replica.Program{}, fmt.Errorf("%s: %w", key, err)
		}
	}
	return p.build(spec, own.Keys)
}

// try builds the program as a worker will.
func (p Program) try(job store.Job) error {
	spec := replica.Spec{
		Program: job.Program, Seed: job.Seed, Replicas: job.Replicas, Steps: job.Steps,
		Settings: job.Settings, Inputs: map[string]replica.Input{},
	}
	for _, input := range job.Inputs {
		file, err := os.Open(input.Path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // only read
		spec.Inputs[input.Name] = replica.Input{
			SectionReader: io.NewSectionReader(file, 0, input.Size), Name: filepath.Base(input.Path), SHA256: input.SHA256,
		}
	}
	_, err := p.Build(spec)
	return err
}
