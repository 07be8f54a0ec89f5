package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/programs/jobfile"
	"github.com/lockstep/lockstep/internal/programs/matmul"
	"github.com/lockstep/lockstep/internal/programs/rowmodel"
	"github.com/lockstep/lockstep/internal/programs/userprogram"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/train"
)

// A program is one kind of job that this binary can run.
type program struct {
	// name is the value of store.Job.Program for the program's jobs.
	name string
	// matches reports whether a new job is meant for this program.
	matches func(jobText) bool
	// read parses a job and checks its inputs.
	read func(jobText) (task, error)
	// build makes a worker's side of a job.
	build replica.Factory
}

// A jobText is a job before it is parsed.
type jobText struct {
	path   string   // the job file, or empty if there is none
	source string   // the TOML of the job file, or of the stored job
	stored bool     // source comes from a run
	sets   []string // each KEY=VALUE of --set
	// run is the job that the folder of --run already has, or zero.
	run store.Job
}

// A task is a job that is ready to run. Its inputs are checked, but no file has been created and no process started.
type task struct {
	job    store.Job
	notes  []string // what the program decided about the data, for the user to read
	output output
}

// A registry lists programs in order of precedence: a new job goes to the first that matches it.
type registry []program

// programs returns every program of this binary. Training comes last, because it matches every job.
func (x Extensions) programs() registry {
	programs := registry{matmulProgram()}
	for _, p := range x.Programs {
		programs = append(programs, userProgram(p))
	}
	return append(programs, x.trainProgram())
}

func matmulProgram() program {
	return program{
		name:    matmul.Name,
		matches: func(text jobText) bool { return jobfile.HasTable(text.source, matmul.Name) },
		read: func(text jobText) (task, error) {
			job, err := matmul.ParseJob(text.path, text.source, text.sets)
			if err != nil {
				return task{}, err
			}
			return matmulTask(job)
		},
		build: matmul.Program,
	}
}

func matmulTask(job matmul.Job) (task, error) {
	prepared, result, err := matmul.Prepare(job)
	return task{job: prepared, output: &matmulOutput{result: result}}, err
}

// userProgram matches a job that has a table with the program's name, or that sets a key of that table.
func userProgram(p userprogram.Program) program {
	setsOwnKey := func(set string) bool { return strings.HasPrefix(strings.TrimSpace(set), p.Name+".") }
	return program{
		name: p.Name,
		matches: func(text jobText) bool {
			return jobfile.HasTable(text.source, p.Name) || slices.ContainsFunc(text.sets, setsOwnKey)
		},
		read: func(text jobText) (task, error) {
			job, err := p.ParseJob(text.path, text.source, text.sets)
			return task{job: job, output: runOutput{}}, err
		},
		build: p.Build,
	}
}

func (x Extensions) trainProgram() program {
	return program{
		name:    "train",
		matches: func(jobText) bool { return true },
		read: func(text jobText) (t task, err error) {
			t.output = runOutput{}
			// With neither a path nor a stored source, this is the default job.
			t.job, t.notes, err = rowmodel.ReadJob(rowmodel.JobText{Path: text.path, Source: text.source, IsSource: text.stored, Sets: text.sets, Run: text.run}, x.modelKinds())
			return t, err
		},
		build: train.Factory(x.Kinds...),
	}
}

// jobIn returns the job of the run in dir, or zero. Any fault of the folder is left for the coordinator to name.
func jobIn(dir string) store.Job {
	run, err := store.Read(dir)
	if err != nil {
		return store.Job{}
	}
	described, _ := run.Describe()
	return described.Job
}

// readFile reads the job in the file at path, for the run in dir.
func (r registry) readFile(path string, sets []string, dir string) (task, error) {
	source, err := jobfile.Load(path)
	if err != nil {
		return task{}, err
	}
	return r.readNew(jobText{path: path, source: source, sets: sets, run: jobIn(dir)})
}

// readSets reads the job that --set alone describes.
func (r registry) readSets(sets []string, dir string) (task, error) {
	return r.readNew(jobText{sets: sets, run: jobIn(dir)})
}

func (r registry) readNew(text jobText) (task, error) {
	first := slices.IndexFunc(r, func(p program) bool { return p.matches(text) })
	return r[first].read(text)
}

// readStored reads the job that a run has stored.
func (r registry) readStored(job store.Job, sets []string) (task, error) {
	p, err := r.find(job.Program)
	if err != nil {
		return task{}, err
	}
	return p.read(jobText{source: job.Source, stored: true, sets: sets, run: job})
}

// build is the [replica.Factory] for all of the programs.
func (r registry) build(spec replica.Spec) (replica.Program, error) {
	p, err := r.find(spec.Program)
	if err != nil {
		return replica.Program{}, err
	}
	return p.build(spec)
}

func (r registry) find(name string) (program, error) {
	for _, p := range r {
		if p.name == name {
			return p, nil
		}
	}
	return program{}, fmt.Errorf("this binary has no program %q; use the one that started the run", name)
}
