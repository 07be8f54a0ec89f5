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
	process
	name     string
	cacheDir string
	ended    chan struct{}
	err      error // once it has ended

	joined     chan struct{} // closed once the coordinator has it, or it has ended
	markJoined func()

	// These are guarded by the cluster's lock.
	doomed       int64 // the step in whose Apply it dies
	freezesUntil int64 // if it is to freeze on joining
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
	w := &worker{name: name, cacheDir: filepath.Join(c.scratch, name), ended: make(chan struct{}), joined: make(chan struct{})}
	w.markJoined = sync.OnceFunc(func() { close(w.joined) })
	w.ctx, w.kill = context.WithCancel(c.ctx)
	w.startedIn, c.workers = step, append(c.workers, w)
	config := replica.WorkerConfig{
		Join: c.addresses(), Name: name, Threads: c.config.Threads, Secret: c.secret,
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

// stop returns the run's error, as the program made it if a worker has that.
func (c *cluster) stop(runErr error) error {
	c.mu.Lock()
	c.abort(nil) // no fault strikes a dead worker, so none starts another
	c.mu.Unlock()
	close(c.over)
	c.coordinating.Wait()
	for _, w := range c.workers {
		if <-w.ended; runErr != nil && w.err != nil && w.err.Error() == runErr.Error() {
			runErr = w.err
		}
	}
	return runErr
}
