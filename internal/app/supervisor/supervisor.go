// Package supervisor starts worker processes on this machine, and replaces those that die or freeze.
//
// The launcher, which is the process that holds the coordinator, calls [Supervisor.Run].
// Each worker is the launcher's own binary, run with the worker command. child.go has the worker's side.
package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/store"
)

const (
	// maxDeaths is how often in a row one worker may die while the run makes no progress.
	// Bad luck causes fewer deaths, and a broken job reaches the limit within seconds.
	maxDeaths = 12
	// The wait before a restart doubles from minBackoff to maxBackoff while a worker keeps dying soon after its start.
	minBackoff = 20 * time.Millisecond
	maxBackoff = time.Second
	// A worker that runs out of memory is restarted once, because the shortage may pass. After that, it is
	// restarted only if it lived for minUsefulUptime and the run made progress, as happens with a slow leak.
	minUsefulUptime = time.Minute
)

// A Supervisor keeps a number of worker processes running.
type Supervisor struct {
	Workers int
	// Threads is how many each worker computes on.
	Threads int
	// Args are further flags for the worker command.
	Args []string
	// Secret is the run's secret. Workers receive it in their environment.
	Secret []byte
	// Startup is how long the binary runs before its command starts. Workers get extra time to join for it.
	Startup time.Duration

	// Console shows the workers' logs, and notes about restarts.
	Console *report.Console
	// Logger receives the workers' memory estimates and out-of-memory dumps, at the debug level.
	Logger *slog.Logger

	// Progress returns the furthest step that the run has reached.
	Progress func() int64
	// Status returns the coordinator's status, which lists the workers that have joined.
	Status func() store.Status
	// BeforeExit registers a function to call if a signal ends the launcher before Run returns.
	BeforeExit func(cleanup func())

	recentOOMKill func() bool // reports whether the system has just killed any process for lack of memory
}

// A GaveUpError says that a worker died too often to be restarted again.
type GaveUpError struct{ err error }

func (e GaveUpError) Error() string { return e.err.Error() }
func (e GaveUpError) Unwrap() error { return e.err }

// Run starts workers that join the coordinator at address, and returns once all of them have exited.
// Workers exit when the run is over or ctx ends. Run returns an error only if it could not keep them running.
func (s *Supervisor) Run(ctx context.Context, address string) error {
	binary, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot start workers: %w", err)
	}
	sharedArgs := slices.Clone(s.Args)
	if s.Workers > 1 {
		sockets, err := os.MkdirTemp("", "lockstep-")
		if err != nil {
			return fmt.Errorf("cannot start workers: %w", err)
		}
		remove := func() { _ = os.RemoveAll(sockets) } // The folder holds no data.
		defer remove()
		s.BeforeExit(remove)
		sharedArgs = append(sharedArgs, "--"+SocketsFlag, sockets)
	}
	return s.keepAllAlive(ctx, func(ctx context.Context, name string) error {
		args := append([]string{"worker", "--" + ExitOnEOFFlag, "--join", address, "--name", name, "--threads", strconv.Itoa(s.Threads)}, sharedArgs...)
		return s.runProcess(ctx, name, binary, args)
	})
}

// keepAllAlive keeps every worker running. Once the run has made a step, it continues
// without the workers that do not fit in memory, as long as one worker remains.
func (s *Supervisor) keepAllAlive(ctx context.Context, runWorker func(ctx context.Context, name string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	s.recentOOMKill = watchKills(ctx, oomKills)
	var dropped atomic.Int64
	for i := range s.Workers {
		name := fmt.Sprintf("worker-%d", i+1)
		group.Go(func() error {
			err := s.keepAlive(ctx, name, func() error { return runWorker(ctx, name) })
			if isOutOfMemory(err) && s.Progress() > 0 && dropped.Add(1) < int64(s.Workers) {
				s.Console.Notef("%v; the others go on without it", err)
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

// keepAlive calls runWorker again each time that it fails, until it has failed too often.
func (s *Supervisor) keepAlive(ctx context.Context, name string, runWorker func() error) error {
	deaths, furthest, backoff, wasOutOfMemory := 0, s.Progress(), minBackoff, false
	for {
		started := time.Now()
		err := runWorker()
		if err == nil || ctx.Err() != nil {
			return nil //nolint:nilerr // The worker was asked to exit.
		}
		step := s.Progress()
		progressed := step > furthest
		if progressed {
			deaths, furthest = 0, step
		}
		if isOutOfMemory(err) && wasOutOfMemory && (!progressed || time.Since(started) < minUsefulUptime) {
			return GaveUpError{fmt.Errorf("%s died twice in a row: %w", name, err)}
		}
		wasOutOfMemory = isOutOfMemory(err)
		if deaths++; deaths == maxDeaths {
			return GaveUpError{fmt.Errorf("%s died %d times in a row while the run got no further: %w", name, deaths, err)}
		}
		if time.Since(started) > maxBackoff {
			backoff = minBackoff
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(backoff):
		}
		backoff = min(2*backoff, maxBackoff)
		s.Console.Notef("Replacing %s: %v", name, err)
	}
}
