// Package cluster runs a program on a coordinator and workers inside one process, as for a test.
//
// Call [Run] with a [Config] and a program of package replica, or with a training job of package train.
// List [Fault] values in the config to kill, freeze and add processes at chosen steps.
//
// Nothing is mocked: the workers find the coordinator through memberlist and talk to it over gRPC,
// on loopback ports of their own, and the run is kept in bbolt. Any number of clusters can run at once.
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
	// It belongs to the first coordinator, so the run there stays unfinished if a standby takes over for good.
	Dir string
	// FetchInputs has workers fetch the job's inputs from the coordinator, as on other machines.
	FetchInputs bool

	// Faults each happen once, at their steps.
	Faults []Fault

	// These are as in [coordinator.Config]. OnEvent gets the events of whichever coordinator leads, and each Standby event.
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
	var dir string
	if result.Result, dir, err = c.run(ctx); err != nil {
		return Result{}, err
	}
	if err := errors.Join(result.read(ctx, dir), result.countFetched(c.workers)); err != nil {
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

	ctx   context.Context //nolint:containedctx // the cluster's lifetime
	abort context.CancelCauseFunc

	coordinating sync.WaitGroup
	endings      chan ending
	calls        chan func()
	over         chan struct{} // nobody takes endings and calls any more

	separated atomic.Bool // workers cannot reach one another

	mu              sync.Mutex
	changed         sync.Cond // the coordinators or their roles have
	leader          *node
	nodes           []*node   // the dead too
	workers         []*worker // the dead too
	named           int
	pending         []Fault
	furthest, saved int64 // steps
}

// run returns the folder that has the finished run, too.
func (c *cluster) run(ctx context.Context) (result store.Result, dir string, err error) {
	c.ctx, c.abort = context.WithCancelCause(ctx)
	c.pending, c.changed.L = slices.Clone(c.config.Faults), &c.mu
	c.endings, c.calls, c.over = make(chan ending), make(chan func()), make(chan struct{})
	var names []string
	for range c.config.Workers {
		names = append(names, c.newName())
	}
	defer func() { // also if a callback ends the caller's goroutine, as a failed test does
		if err = c.stop(err); err == nil && len(c.pending) > 0 {
			err = fmt.Errorf("the run ended at step %d, and these faults never happened: %v", result.Step, c.pending)
		}
	}()
	return c.coordinate(names)
}

// deliver leaves out the steps that a new leader repeats. A step's outputs come before its event.
func (c *cluster) deliver(n *node, o coordinator.Output) error {
	c.mu.Lock()
	isNew := n == c.leader && o.Step > c.furthest
	c.mu.Unlock()
	if !isNew {
		return nil
	}
	return c.config.OnOutput(o)
}
