// Package cluster runs a program on a coordinator and workers inside one process, as for a test.
//
// Nothing is mocked: the workers find the coordinator through memberlist and talk
// to it over gRPC, on loopback ports of their own, and the run is kept in bbolt.
// Any number of clusters can run at once.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

const (
	defaultReplicas = 8
	// maxWorkers is what one process's ports and files allow: each worker holds several.
	maxWorkers = 256
)

// Config describes a cluster and its job. The zero Config runs one step of 8 replicas on one worker.
type Config struct {
	// Workers start with the run, up to 256, and the first step waits for all. The default is 1.
	Workers int
	// Threads of each worker. The default is 1.
	Threads int

	// Replicas, Steps and Seed, unless they are 0, take the place of those in Job.
	Replicas int
	Steps    int64
	Seed     uint64
	// Job is for a program with settings, inputs or collections.
	Job store.Job

	// Dir keeps the run, and a run that is there is resumed. By default it is a temporary folder.
	Dir string
	// RemoteInputs has workers fetch the job's inputs from the coordinator, as on other machines.
	RemoteInputs bool

	// These are as in [coordinator.Config].
	SkipAudit bool
	OnEvent   func(coordinator.Event)
	OnOutput  func(coordinator.Output) error
	// Logger defaults to one that discards.
	Logger *slog.Logger
}

// Run returns once the job is finished and nothing of the cluster is left. An error
// of the program comes back wrapped, after the step and the replica.
func Run(ctx context.Context, config Config, factory replica.Factory) (result Result, err error) {
	if err := config.resolve(); err != nil {
		return Result{}, err
	}
	scratch, err := os.MkdirTemp("", "lockstep-cluster-")
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	config.Dir = cmp.Or(config.Dir, filepath.Join(scratch, "run"))

	c := &cluster{config: config, factory: factory, scratch: scratch, secret: []byte(rand.Text())}
	if result.Result, err = c.run(ctx); err != nil {
		return Result{}, err
	}
	if err := errors.Join(result.read(config.Dir), result.countFetched(c.workers)); err != nil {
		return Result{}, err
	}
	return result, nil
}

func (c *Config) resolve() error {
	c.Workers, c.Threads = cmp.Or(c.Workers, 1), cmp.Or(c.Threads, 1)
	if c.Workers < 1 || c.Workers > maxWorkers {
		return fmt.Errorf("a cluster has 1 to %d workers, not %d", maxWorkers, c.Workers)
	}
	c.Job.Program = cmp.Or(c.Job.Program, "cluster")
	c.Job.Replicas = cmp.Or(c.Replicas, c.Job.Replicas, defaultReplicas)
	c.Job.Steps = cmp.Or(c.Steps, c.Job.Steps, 1)
	c.Job.Seed = cmp.Or(c.Seed, c.Job.Seed)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return nil
}

// cluster is one call of Run.
type cluster struct {
	config  Config
	factory replica.Factory
	scratch string
	secret  []byte // keeps out other clusters, and other users of the machine

	abort   context.CancelCauseFunc
	workers []*worker
}

func (c *cluster) run(ctx context.Context) (store.Result, error) {
	ctx, c.abort = context.WithCancelCause(ctx)
	defer c.abort(nil)
	leader, err := coordinator.Open(coordinator.Config{
		Dir: c.config.Dir, Job: c.config.Job, Secret: c.secret, MinWorkers: c.config.Workers, SkipAudit: c.config.SkipAudit,
		OnEvent: c.config.OnEvent, OnOutput: c.config.OnOutput, Logger: c.config.Logger,
	})
	if err != nil {
		return store.Result{}, err
	}
	if !leader.Finished() {
		for range c.config.Workers {
			c.startWorker(ctx, leader.Address())
		}
	}
	result, err := leader.Run(ctx)
	return result, c.stopWorkers(err)
}
