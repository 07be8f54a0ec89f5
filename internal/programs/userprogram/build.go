package userprogram

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/lockstep/lockstep/internal/custom"
	"github.com/lockstep/lockstep/internal/programs/jobfile"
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
		if file, ok := place.(*custom.File); ok {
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

// errBuilt ends a simulation before its first step.
var errBuilt = errors.New("the program is built")

// try builds the program as a worker will.
func (p Program) try(job store.Job) error {
	_, err := replica.Simulate(context.Background(), replica.Simulation{Job: job}, func(spec replica.Spec) (replica.Program, error) {
		_, err := p.Build(spec)
		return replica.Program{}, cmp.Or(err, errBuilt)
	})
	if errors.Is(err, errBuilt) {
		return nil
	}
	return err
}
