package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/discovery"
	"github.com/lockstep/lockstep/internal/report"
)

const (
	// lifelineFlag makes a worker exit when its standard input closes. Only the
	// launcher holds the other end, so that happens however the launcher ends.
	lifelineFlag = "lifeline"
	// socketsFlag names the private folder in which the launcher's workers meet.
	socketsFlag = "sockets"

	// maxDeaths is how often in a row one worker may die while the run gets no
	// further: more than bad luck explains, and reached within seconds.
	maxDeaths = 12
	// The wait before a replacement doubles between these while workers die young.
	minBackoff = 20 * time.Millisecond
	maxBackoff = time.Second
	// exitGrace is how long a worker has to exit by itself. Only a frozen one needs killing.
	exitGrace = time.Second
)

// A supervisor keeps a number of worker processes running.
type supervisor struct {
	workers  int
	args     []string // further flags of the worker command
	secret   []byte
	console  *report.Console
	progress func() int64 // the furthest step so far
	absences absences
}

// run returns once all workers have exited: because the run is over, or ctx has
// ended, or one of them could not be kept alive, which is the only error.
func (s *supervisor) run(ctx context.Context, address string) error {
	binary, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot start workers: %w", err)
	}
	if s.workers > 1 {
		sockets, err := os.MkdirTemp("", "lockstep-")
		if err != nil {
			return fmt.Errorf("cannot start workers: %w", err)
		}
		defer func() { _ = os.RemoveAll(sockets) }() // it holds no data
		s.args = append(s.args, "--"+socketsFlag, sockets)
	}
	group, ctx := errgroup.WithContext(ctx)
	for i := range s.workers {
		name := fmt.Sprintf("worker-%d", i+1)
		args := append([]string{"worker", "--" + lifelineFlag, "--join", address, "--name", name}, s.args...)
		group.Go(func() error {
			return s.keepAlive(ctx, name, func() error { return s.runProcess(ctx, name, binary, args) })
		})
	}
	return group.Wait()
}

// keepAlive calls live again each time that it fails.
func (s *supervisor) keepAlive(ctx context.Context, name string, live func() error) error {
	deaths, furthest, backoff := 0, s.progress(), minBackoff
	for {
		born := time.Now()
		err := live()
		if err == nil || ctx.Err() != nil {
			return nil //nolint:nilerr // The worker was told to exit.
		}
		if step := s.progress(); step > furthest {
			deaths, furthest = 0, step
		}
		if deaths++; deaths == maxDeaths {
			return fmt.Errorf("%s died %d times in a row while the run got no further: %w", name, deaths, err)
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
		s.console.Notef("Replacing %s: %v", name, err)
	}
}

// runProcess runs one worker process to its end, which ctx can bring about.
func (s *supervisor) runProcess(ctx context.Context, name, binary string, args []string) error {
	// Linux sends the parent-death signal when the thread that started a process
	// ends, and Go may end any thread but one that a living goroutine has locked.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	process := exec.CommandContext(ctx, binary, args...)
	if !bytes.Contains(s.secret, []byte{0}) { // no variable can hold that, so it is from a file, which the worker reads too
		process.Env = append(os.Environ(), discovery.SecretVariable+"="+string(s.secret), discovery.SecretFileVariable+"=")
	}
	process.SysProcAttr = workerAttributes()
	lifeline, err := process.StdinPipe()
	if err != nil {
		return err
	}
	process.Cancel, process.WaitDelay = lifeline.Close, exitGrace

	output, sink := io.Pipe()
	process.Stdout, process.Stderr = sink, sink
	lastWords := make(chan string)
	go func() { lastWords <- s.relay(name, output) }()
	if err = process.Start(); err == nil {
		forget := s.absences.watch(process.Process.Pid, name, func() { end(errAbsent) })
		err = process.Wait()
		forget()
	}
	_ = sink.Close() // Closing a pipe cannot fail.
	switch words := <-lastWords; {
	case errors.Is(context.Cause(ctx), errAbsent):
		return errAbsent
	case err != nil && words != "":
		return errors.New(words)
	default:
		return err
	}
}

// relay shows a worker's output. It holds back and returns the error that the
// worker exits with, since a run that fails reports that same error itself.
func (s *supervisor) relay(name string, output io.Reader) (lastWords string) {
	lines := bufio.NewReader(output)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return lastWords
		}
		switch words, last := strings.CutPrefix(string(line), errorPrefix); {
		case last:
			lastWords = words
		case isJSONRecord(line):
			s.console.Notef("%s", line)
		default:
			s.console.Notef("%s: %s", name, strings.ReplaceAll(string(line), "\t", "    "))
		}
	}
}
