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
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/runoptions"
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
	// Job has the rest: settings, inputs, collections, checkpoints and the audit.
	Job store.Job

	// Dir keeps the run, and a run that is there is resumed. By default it is a temporary folder.
	Dir string
	// FetchInputs has workers fetch the job's inputs from the coordinator, as on other machines.
	FetchInputs bool

	// Faults befall the cluster, each once.
	Faults []Fault

	// These are as in [coordinator.Config].
	OnEvent  func(coordinator.Event)
	OnOutput func(coordinator.Output) error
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
	if err := errors.Join(result.read(ctx, config.Dir), result.countFetched(c.workers)); err != nil {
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

// errRestart is how a fault ends one coordinator of a run. Like a kill, it is no failure of the run.
var errRestart = fmt.Errorf("the coordinator restarts: %w", context.Canceled)

// cluster is one call of Run.
type cluster struct {
	config  Config
	factory replica.Factory
	scratch string
	secret  []byte // keeps out other clusters, and other users of the machine

	ctx   context.Context //nolint:containedctx // the cluster's lifetime
	abort context.CancelCauseFunc

	separated atomic.Bool // workers cannot reach one another
	// These are steps, which only the coordinator of the moment touches.
	furthest, saved int64

	mu              sync.Mutex
	leader          *coordinator.Coordinator
	killCoordinator context.CancelCauseFunc
	workers         []*worker // the dead too
	named           int
	pending         []Fault
}

func (c *cluster) run(ctx context.Context) (store.Result, error) {
	c.ctx, c.abort = context.WithCancelCause(ctx)
	c.pending = slices.Clone(c.config.Faults)
	var names []string
	for range c.config.Workers {
		names = append(names, c.newName())
	}
	result, err := c.coordinate(names)
	for errors.Is(err, errRestart) || errors.Is(err, coordinator.ErrInterrupted) {
		var replaced []string
		if !errors.Is(err, errRestart) {
			replaced = c.clearForRestore()
		}
		result, err = c.coordinate(replaced)
	}
	if err = c.stopWorkers(err); err == nil && len(c.pending) > 0 {
		err = fmt.Errorf("the run ended at step %d, and these faults never happened: %v", result.Step, c.pending)
	}
	return result, err
}

// coordinate is the life of one coordinator, which starts workers of these names.
func (c *cluster) coordinate(workers []string) (store.Result, error) {
	leader, err := coordinator.Open(coordinator.Config{
		Dir: c.config.Dir, Job: c.config.Job, Secret: c.secret, ShareSecret: true, MinWorkers: len(workers),
		OnEvent: c.observe, OnOutput: c.deliver, Logger: c.config.Logger,
	})
	if err != nil {
		return store.Result{}, err
	}
	ctx, kill := context.WithCancelCause(c.ctx)
	defer kill(nil)
	if !leader.Finished() {
		c.staff(leader, kill, workers)
	}
	return leader.Run(runoptions.With(ctx, runoptions.Options{InProcess: true, AwaitUploads: true, RollBack: true}))
}

// deliver leaves out the steps that a restarted coordinator repeats. A step's outputs come before its event.
func (c *cluster) deliver(o coordinator.Output) error {
	if c.config.OnOutput == nil || o.Step <= c.furthest {
		return nil
	}
	return c.config.OnOutput(o)
}

func (c *cluster) staff(leader *coordinator.Coordinator, killCoordinator context.CancelCauseFunc, workers []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leader, c.killCoordinator = leader, killCoordinator
	for _, w := range c.living() {
		w.thaw() // or the run could wait for it for ever
		select {
		case <-w.joined:
		default: // it knows only the old address
			c.replace(w, w.startedIn)
		}
	}
	for _, name := range workers {
		c.start(name, 0)
	}
}
