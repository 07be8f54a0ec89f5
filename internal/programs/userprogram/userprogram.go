// Package userprogram turns the job file of a user's plain program into a job, and that job back into the program's keys.
package userprogram

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/custom"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/programs/jobfile"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

const (
	maxReplicas  = 4096
	maxSteps     = 1_000_000_000_000
	defaultSteps = 100
)

var (
	bareName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	// takenNames are the built-in programs, and the keys and tables of their job files.
	takenNames = []string{
		"train", "matmul", "seed", "replicas", "steps", "epochs", "batch", "audit", "checkpoint_every",
		"patience", "data", "model", "loss", "optimizer", "summaries",
	}
)

// jobKeys is a program's job file with its defaults filled in.
type jobKeys struct {
	Seed            uint64        `toml:"seed"`
	Replicas        int           `toml:"replicas"`
	Steps           int64         `toml:"steps"`
	Audit           bool          `toml:"audit"`
	CheckpointEvery time.Duration `toml:"checkpoint_every,omitempty"`
	Own             jobfile.Table
	Summaries       struct {
		Every map[string]int64 `toml:"every,omitempty"`
	} `toml:"summaries"`
}

func defaultJob(own jobfile.Table) jobKeys {
	return jobKeys{Replicas: 8, Steps: defaultSteps, Audit: true, Own: own}
}

// A Program is a user's, with the type of its keys hidden.
type Program struct {
	Name        string
	FixedLength bool // as in store.Job

	keysType reflect.Type
	defaults func() any // a pointer to a copy
	build    func(spec replica.Spec, keys any) (replica.Program, error)
}

// New returns a program whose keys are those of a struct.
func New[Keys any](name string, defaults Keys, build func(replica.Spec, Keys) (replica.Program, error)) Program {
	return Program{
		Name: name, keysType: reflect.TypeFor[Keys](),
		defaults: func() any { return new(defaults) },
		build:    func(spec replica.Spec, keys any) (replica.Program, error) { return build(spec, *keys.(*Keys)) },
	}
}

// Check refuses a program that no job file could name.
func (p Program) Check() error {
	switch {
	case !bareName.MatchString(p.Name):
		return fmt.Errorf("a program cannot be named %q: use letters, digits, _ and -", p.Name)
	case slices.Contains(takenNames, p.Name):
		return fmt.Errorf("a program cannot be named %q, which job files already use", p.Name)
	case p.keysType.Kind() != reflect.Struct:
		return fmt.Errorf("the keys of the program %q must be a struct, not %s", p.Name, p.keysType)
	}
	return nil
}

func (p Program) table() jobfile.Table { return jobfile.Table{Name: p.Name, Keys: p.defaults()} }

// ownKeys is a job of the program's keys alone.
type ownKeys struct{ jobfile.Table }

// ParseJob reads the source of the job file at path, which may be empty, and then each KEY=VALUE of sets.
// It builds the program once, so that bad input is found before any worker starts.
func (p Program) ParseJob(path, source string, sets []string) (store.Job, error) {
	if err := p.Check(); err != nil {
		return store.Job{}, err
	}
	job := defaultJob(p.table())
	if err := jobfile.Parse(&job, jobfile.Rules{Finish: job.finish}, path, source, sets); err != nil {
		return store.Job{}, err
	}
	return p.prepare(job)
}

func (j *jobKeys) finish(r *jobfile.Reader) error {
	for key, place := range jobfile.Places(j) {
		file, ok := place.(*custom.File)
		if !ok {
			continue
		}
		if *custom.Path(file) == "" && !jobfile.Optional(j, key) {
			return jobkey.Bad(key, "is missing: name a file")
		}
		if err := r.Resolve(key, custom.Path(file)); err != nil {
			return err
		}
	}
	return cmp.Or(
		jobkey.Within("seed", j.Seed, 0, math.MaxInt64),
		jobkey.Within("replicas", j.Replicas, 1, maxReplicas),
		jobkey.Within("steps", j.Steps, 1, maxSteps),
	)
}

func (p Program) prepare(job jobKeys) (prepared store.Job, err error) {
	prepared = store.Job{
		Program: p.Name, Seed: job.Seed, Replicas: job.Replicas, Steps: job.Steps, FixedLength: p.FixedLength, Every: job.Summaries.Every,
		CheckpointEvery: job.CheckpointEvery, SkipAudit: !job.Audit,
	}
	settings := map[string]any{}
	for key, place := range jobfile.Places(&ownKeys{job.Own}) {
		if file, ok := place.(*custom.File); !ok {
			table, name := descend(settings, key)
			table[name] = place
		} else if *custom.Path(file) != "" {
			input, err := store.Fingerprint(key, *custom.Path(file))
			if err != nil {
				return store.Job{}, fmt.Errorf("%s: %w", key, err)
			}
			prepared.Inputs = append(prepared.Inputs, input)
		}
	}
	if prepared.Settings, err = json.Marshal(settings); err != nil {
		return store.Job{}, fmt.Errorf("[%s]: %w", p.Name, err)
	}
	if prepared.Source, err = jobfile.Source(&job); err != nil {
		return store.Job{}, err
	}
	return prepared, p.try(prepared)
}

// descend returns the table that holds a dotted key, which it makes if need be, and the key's name there.
func descend(table map[string]any, key string) (map[string]any, string) {
	name, rest, dotted := strings.Cut(key, ".")
	if !dotted {
		return table, name
	}
	inner, ok := table[name].(map[string]any)
	if !ok {
		inner = map[string]any{}
		table[name] = inner
	}
	return descend(inner, rest)
}
