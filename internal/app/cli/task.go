package cli

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/programs/jobfile"
	"github.com/lockstep/lockstep/internal/programs/matmul"
	"github.com/lockstep/lockstep/internal/programs/userprogram"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/train"
)

// A task is a job whose input is checked, and for which nothing has been made or started.
type task struct {
	config coordinator.Config
	// product is the result of a matmul job, and nil for training.
	product *matmul.Result
	// notes say what was decided about the data.
	notes []string
}

// readTask reads a job file of any program. That of a user's program has a table of its name.
func (x Extensions) readTask(path string, sets []string) (task, error) {
	source, err := jobfile.Load(path)
	if err != nil {
		return task{}, err
	}
	if jobfile.HasTable(source, matmul.Name) {
		return matmulTask(matmul.ParseJob(path, source, sets))
	}
	for _, program := range x.Programs {
		if jobfile.HasTable(source, program.Name) || setsKeyOf(program, sets) {
			return customTask(program, path, source, sets)
		}
	}
	return trainTask(train.ReadJob(path, sets, x.Kinds...))
}

// taskOfSets returns the job that --set alone describes.
func (x Extensions) taskOfSets(sets []string) (task, error) {
	for _, program := range x.Programs {
		if setsKeyOf(program, sets) {
			return customTask(program, "", "", sets)
		}
	}
	return trainTask(train.ReadJob("", sets, x.Kinds...))
}

func setsKeyOf(program userprogram.Program, sets []string) bool {
	return slices.ContainsFunc(sets, func(set string) bool { return strings.HasPrefix(strings.TrimSpace(set), program.Name+".") })
}

// storedTask returns the job of a run.
func (x Extensions) storedTask(job store.Job, sets []string) (task, error) {
	switch job.Program {
	case trainProgram:
		return trainTask(train.ParseJob(job.Source, sets, x.Kinds...))
	case matmul.Name:
		return matmulTask(matmul.ParseJob("", job.Source, sets))
	}
	program, err := x.program(job.Program)
	if err != nil {
		return task{}, err
	}
	return customTask(program, "", job.Source, sets)
}

// trainTask takes the results of reading a training job.
func trainTask(job store.Job, notes []string, err error) (task, error) {
	return task{config: coordinator.Config{Job: job}, notes: notes}, err
}

func customTask(program userprogram.Program, path, source string, sets []string) (task, error) {
	job, err := program.ParseJob(path, source, sets)
	return task{config: coordinator.Config{Job: job}}, err
}

// matmulTask takes a job together with the error from reading it.
func matmulTask(job matmul.Job, err error) (task, error) {
	if err != nil {
		return task{}, err
	}
	prepared, product, err := matmul.Prepare(job)
	if err != nil {
		return task{}, err
	}
	return task{config: coordinator.Config{Job: prepared, OnOutput: product.Add}, product: product}, nil
}
