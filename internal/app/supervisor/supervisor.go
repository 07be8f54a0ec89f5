// Package supervisor keeps worker processes running.
package supervisor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/store"
)

const (
	// ExitOnEOFFlag makes a worker exit when its standard input closes. Only the
	// launcher holds the other end, so that happens however the launcher ends.
	ExitOnEOFFlag = "lifeline"
	// SocketsFlag names the private folder in which the launcher's workers meet.
	SocketsFlag = "sockets"

	// maxDeaths is how often in a row one worker may die while the run gets no
	// further: more than bad luck explains, and reached within seconds.
	maxDeaths = 12
	// The wait before a replacement doubles between these while workers die young.
	minBackoff = 20 * time.Millisecond
	maxBackoff = time.Second
	// Running out of memory may be a passing squeeze, so it is forgiven once. After that it is
	// forgiven only in a worker that has served the run for usefulLife, as under a slow leak.
	usefulLife = time.Minute
	// exitGrace is how long a worker has to exit by itself. Only a frozen one needs killing.
	exitGrace = time.Second
)

// A Supervisor keeps a number of worker processes running.
type Supervisor struct {
	Workers    int
	Args       []string // further flags of the worker command
	Secret     []byte
	Startup    time.Duration // as in Extensions
	Console    *report.Console
	Logger     *slog.Logger
	Progress   func() int64        // the furthest step so far
	Status     func() store.Status // the coordinator's
	BeforeExit func(cleanup func())

	killedForMemory func() bool // whether the system has just killed some process for that
}

// GaveUpError is the end of a worker that is not replaced again.
type GaveUpError struct{ error }

func (e GaveUpError) Unwrap() error { return e.error }

// Run returns once all workers have exited: because the run is over, or ctx has
// ended, or they could not be kept alive, which is the only error.
func (s *Supervisor) Run(ctx context.Context, address string) error {
	binary, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot start workers: %w", err)
	}
	if s.Workers > 1 {
		sockets, err := os.MkdirTemp("", "lockstep-")
		if err != nil {
			return fmt.Errorf("cannot start workers: %w", err)
		}
		remove := func() { _ = os.RemoveAll(sockets) } // it holds no data
		defer remove()
		s.BeforeExit(remove)
		s.Args = append(s.Args, "--"+SocketsFlag, sockets)
	}
	return s.keepAll(ctx, func(ctx context.Context, name string) error {
		args := append([]string{"worker", "--" + ExitOnEOFFlag, "--join", address, "--name", name}, s.Args...)
		return s.runProcess(ctx, name, binary, args)
	})
}

// keepAll keeps each worker alive. A run that is under way goes on without those for which there is no memory.
func (s *Supervisor) keepAll(ctx context.Context, live func(ctx context.Context, name string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	s.killedForMemory = watchKills(ctx, oomKills)
	var retired atomic.Int64
	for i := range s.Workers {
		name := fmt.Sprintf("worker-%d", i+1)
		group.Go(func() error {
			err := s.keepAlive(ctx, name, func() error { return live(ctx, name) })
			if _, short := errors.AsType[outOfMemoryError](err); short && s.Progress() > 0 && retired.Add(1) < int64(s.Workers) {
				s.Console.Notef("%v; the others go on without it", err)
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

// keepAlive calls live again each time that it fails.
func (s *Supervisor) keepAlive(ctx context.Context, name string, live func() error) error {
	deaths, furthest, backoff, wasShort := 0, s.Progress(), minBackoff, false
	for {
		born := time.Now()
		err := live()
		if err == nil || ctx.Err() != nil {
			return nil //nolint:nilerr // The worker was told to exit.
		}
		step := s.Progress()
		progressed := step > furthest
		if progressed {
			deaths, furthest = 0, step
		}
		_, short := errors.AsType[outOfMemoryError](err)
		if short && wasShort && (!progressed || time.Since(born) < usefulLife) {
			return GaveUpError{fmt.Errorf("%s died twice in a row: %w", name, err)}
		}
		wasShort = short
		if deaths++; deaths == maxDeaths {
			return GaveUpError{fmt.Errorf("%s died %d times in a row while the run got no further: %w", name, deaths, err)}
		}
		if time.Since(born) > maxBackoff {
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

// runProcess runs one worker process to its end, which ctx can bring about.
func (s *Supervisor) runProcess(ctx context.Context, name, binary string, args []string) error {
	// Linux sends the parent-death signal when the thread that started a process
	// ends, and Go may end any thread but one that a living goroutine has locked.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	process := exec.CommandContext(ctx, binary, args...)
	if !bytes.Contains(s.Secret, []byte{0}) { // no variable can hold that, so it is from a file, which the worker reads too
		process.Env = append(os.Environ(), discovery.SecretVariable+"="+string(s.Secret), discovery.SecretFileVariable+"=")
	}
	process.SysProcAttr = workerAttributes()
	lifeline, err := process.StdinPipe()
	if err != nil {
		return err
	}
	process.Cancel, process.WaitDelay = lifeline.Close, exitGrace

	output, sink := io.Pipe()
	process.Stdout, process.Stderr = sink, sink
	relayed := make(chan workerOutput)
	go func() { relayed <- s.relay(name, output) }()
	if err = process.Start(); err == nil {
		go func() { end(s.awaitAbsence(ctx, name, process.Process.Pid)) }()
		err = process.Wait()
	}
	_ = sink.Close() // Closing a pipe cannot fail.
	told := <-relayed
	if absent, ok := errors.AsType[absentError](context.Cause(ctx)); ok {
		return absent
	}
	return s.causeOfExit(err, process.ProcessState, told)
}

func (s *Supervisor) causeOfExit(err error, exit *os.ProcessState, told workerOutput) error {
	switch {
	case err == nil || exit == nil:
		return err
	case told.memory.exhausted || wasKilled(exit) && s.killedForMemory():
		told.memory.peak = peakMemory(exit)
		return outOfMemoryError{told.memory}
	case told.lastWords != "":
		return errors.New(told.lastWords)
	}
	return err
}

func wasKilled(exit *os.ProcessState) bool {
	status, _ := exit.Sys().(syscall.WaitStatus)
	return status.Signaled() && status.Signal() == syscall.SIGKILL
}
