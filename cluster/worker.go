package cluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/replica"
)

// worker stands for a worker's process.
type worker struct {
	name     string
	cacheDir string
	ctx      context.Context //nolint:containedctx // the process's lifetime
	kill     context.CancelFunc
	ended    chan struct{}
	err      error // once it has ended

	joined     chan struct{} // closed once the coordinator has it, or it has ended
	markJoined func()

	// These are guarded by the cluster's lock.
	startedIn    int64 // a step
	doomed       int64 // the step in whose Apply it dies
	freezesUntil int64 // if it is to freeze on joining
	wake         int64 // the step after which it thaws

	mu     sync.Mutex
	thawed chan struct{} // nil unless it is frozen
}

// These four need the cluster's lock.

func (c *cluster) newName() string {
	c.named++
	return fmt.Sprintf("worker-%d", c.named)
}

func (c *cluster) living() []*worker {
	return slices.DeleteFunc(slices.Clone(c.workers), func(w *worker) bool { return !w.alive() })
}

func (c *cluster) replace(w *worker, step int64) {
	w.kill()
	c.start(w.name, step)
}

func (c *cluster) start(name string, step int64) *worker {
	w := &worker{name: name, cacheDir: filepath.Join(c.scratch, name), startedIn: step, ended: make(chan struct{}), joined: make(chan struct{})}
	w.markJoined = sync.OnceFunc(func() { close(w.joined) })
	w.ctx, w.kill = context.WithCancel(c.ctx)
	c.workers = append(c.workers, w)
	config := replica.WorkerConfig{
		Join: []string{c.leader.Address()}, Name: name, Threads: c.config.Threads, Secret: c.secret,
		FetchInputs: c.config.FetchInputs, CacheDir: w.cacheDir, Logger: c.config.Logger,
	}
	go func() {
		defer close(w.ended)
		defer w.markJoined()
		w.err = replica.Work(c.network(w), config, c.watch(w))
		if w.err != nil && w.alive() && !errors.Is(w.err, replica.ErrRunFailed) {
			c.abort(w.err) // or the run could wait for it for ever
		}
	}()
	return w
}

// stopWorkers returns the run's error, as the program made it if a worker has that.
func (c *cluster) stopWorkers(runErr error) error {
	c.mu.Lock()
	c.abort(nil) // no fault strikes a dead worker, so none starts another
	c.mu.Unlock()
	for _, w := range c.workers {
		if <-w.ended; runErr != nil && w.err != nil && w.err.Error() == runErr.Error() {
			runErr = w.err
		}
	}
	return runErr
}

func (w *worker) alive() bool { return w.ctx.Err() == nil }

func (w *worker) await(event <-chan struct{}) {
	select {
	case <-event:
	case <-w.ctx.Done():
	}
}

func (w *worker) freeze(wake int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.wake = wake; w.thawed == nil {
		w.thawed = make(chan struct{})
	}
}

func (w *worker) thaw() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.thawed != nil {
		close(w.thawed)
		w.thawed = nil
	}
}

// proceed waits while the worker is frozen, and fails once it is dead.
func (w *worker) proceed() error {
	w.mu.Lock()
	thawed := w.thawed
	w.mu.Unlock()
	if thawed != nil {
		w.await(thawed)
	}
	return w.ctx.Err()
}
