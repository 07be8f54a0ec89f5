package cluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/lockstep/lockstep/replica"
)

// worker stands for a worker's process.
type worker struct {
	name     string
	cacheDir string
	kill     context.CancelFunc
	ended    chan struct{}
	err      error // once it has ended
}

func (c *cluster) startWorker(ctx context.Context, address string) {
	name := fmt.Sprintf("worker-%d", len(c.workers)+1)
	w := &worker{name: name, cacheDir: filepath.Join(c.scratch, name), ended: make(chan struct{})}
	ctx, w.kill = context.WithCancel(ctx)
	c.workers = append(c.workers, w)
	config := replica.WorkerConfig{
		Join: []string{address}, Name: name, Threads: c.config.Threads, Secret: c.secret,
		FetchInputs: c.config.RemoteInputs, CacheDir: w.cacheDir, Logger: c.config.Logger,
	}
	go func() {
		defer close(w.ended)
		// The run would wait for ever for a worker that cannot start.
		if w.err = replica.Work(ctx, config, c.factory); w.err != nil && ctx.Err() == nil && !errors.Is(w.err, replica.ErrRunFailed) {
			c.abort(w.err)
		}
	}()
}

// stopWorkers returns the run's error, as the program made it if a worker has that.
func (c *cluster) stopWorkers(runErr error) error {
	for _, w := range c.workers {
		w.kill()
	}
	for _, w := range c.workers {
		if <-w.ended; runErr != nil && w.err != nil && w.err.Error() == runErr.Error() {
			runErr = w.err
		}
	}
	return runErr
}
