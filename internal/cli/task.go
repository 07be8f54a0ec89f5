package cli

import (
	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/jobfile"
	"github.com/lockstep/lockstep/internal/matmul"
	"github.com/lockstep/lockstep/train"
)

// A task is a job whose input is checked, and for which nothing has been made or started.
type task struct {
	config coordinator.Config
	// product is the result of a matmul job, and nil for training.
	product *matmul.Result
}

// readTask reads a job file of either kind.
func readTask(path string, sets []string) (task, error) {
	source, err := jobfile.Load(path)
	switch {
	case err != nil:
		return task{}, err
	case jobfile.HasTable(source, matmul.Name):
		return matmulTask(matmul.ParseJob(path, source, sets))
	}
	return trainTask(train.ReadJob(path, sets))
}

// trainTask takes a job together with the error from reading it.
func trainTask(job train.Job, err error) (task, error) {
	if err != nil {
		return task{}, err
	}
	prepared, err := train.Prepare(job)
	return task{config: coordinator.Config{Job: prepared, CheckpointEvery: job.CheckpointEvery, SkipAudit: !job.Audit}}, err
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
	return task{coordinator.Config{Job: prepared, SkipAudit: !job.Audit, OnOutput: product.Add}, product}, nil
}
