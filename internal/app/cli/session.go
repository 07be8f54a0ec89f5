package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/app/supervisor"
	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/store"
)

// A session runs a coordinator in the foreground: it reports the events, obeys
// signals and prints the result.
type session struct {
	task
	json bool
	// resume says how to go on with the run in a folder. A matmul job can only start again.
	resume func(dir string) string
	// launch, if set, keeps workers running until ctx ends. Its error ends the run.
	launch func(context.Context, *coordinator.Coordinator) error

	temporaryRun bool         // the run's folder is removed at the end
	metrics      net.Listener // nil without --metrics
	stdout       io.Writer
	console      *report.Console
	progress     *report.Progress
	furthestStep atomic.Int64
}

func newSession(command *cobra.Command, t task, flags runFlags) (*session, error) {
	secret, err := discovery.SecretFromEnvironment()
	if err != nil {
		return nil, badInput(err)
	}
	t.config.Dir, t.config.Secret = flags.dir, secret
	if err := checkKernel(); err != nil {
		return nil, err
	}
	s := &session{
		task:     t,
		json:     flags.json,
		stdout:   command.OutOrStdout(),
		console:  report.NewConsole(flags.logs.consoleOutput(command.ErrOrStderr())),
		progress: report.NewProgress(t.config.Job.Steps),
	}
	s.config.Logger = flags.logs.logger(s.console, slog.LevelWarn)
	return s, s.listenForMetrics(flags.metrics)
}

func (s *session) run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	signals := signalsOf(ctx)
	signalled := signals.orderly(context.Background())
	if s.product != nil {
		defer s.discardProduct()
		signals.outliveClosedPipe()
		signals.beforeExit(s.discardProduct)
		if err := s.beginProduct(); err != nil {
			return badInput(err)
		}
	}

	var writeErr, commitErr error
	s.config.OnEvent = func(e coordinator.Event) {
		s.show(e)
		logEvent(s.config.Logger, e)
		if e.Kind == coordinator.Done && s.product != nil {
			commitErr = s.product.Commit() // first, since a script takes the event for a sign that the file is there
		}
		if s.json && writeErr == nil && commitErr == nil {
			writeErr = report.WriteEvent(s.stdout, e)
		}
	}
	c, err := coordinator.Open(s.config)
	if err != nil {
		return badInput(s.explainRefusal(err))
	}
	currentDir := trackFolder(s.config.Dir)
	if s.metrics != nil && !c.Finished() {
		defer s.serveMetrics(c)()
	}
	context.AfterFunc(signalled, func() {
		c.Interrupt()
		when := "at a checkpoint"
		if s.product != nil {
			when = "after this step"
		}
		s.console.Notef("Stopping %s; a second signal stops at once", when)
	})

	if !c.Finished() {
		for _, note := range s.notes {
			s.console.Notef("%s", note)
		}
	}
	var launcher sync.WaitGroup
	if c.Finished() {
		s.console.Notef("The run in %s is already finished", s.config.Dir)
	} else if s.launch != nil {
		launcher.Go(func() {
			if err := s.launch(ctx, c); err != nil {
				stop(err)
			}
		})
	}
	result, err := c.Run(ctx)
	stop(nil)
	launcher.Wait()
	s.console.Clear()
	dir := currentDir()

	switch {
	case err != nil:
		return s.explainEnd(err, dir, signals.status())
	case commitErr != nil:
		return commitErr
	case s.json:
		return writeErr
	case s.product != nil:
		_, err := fmt.Fprintf(s.stdout, "%s: %s\n", report.Printable(s.product.Path()), s.product)
		return err
	default:
		return report.WriteResult(s.stdout, result, s.config.Job.Steps, dir)
	}
}

// explainRefusal adds why a run's length may not change, where that is what was tried.
func (s *session) explainRefusal(err error) error {
	changed, ok := errors.AsType[*store.JobChangedError](err)
	if ok && s.config.Job.FixedLength && slices.ContainsFunc(changed.Differences, func(line string) bool { return strings.HasPrefix(line, "steps: ") }) {
		return fmt.Errorf("%w; this job's results depend on its length, so another length needs a new run", err)
	}
	return err
}

// explainEnd adds how to go on, where a run has ended for a reason outside its job.
func (s *session) explainEnd(err error, dir string, signalStatus int) error {
	_, hostsDied := errors.AsType[planner.HostsDiedError](err)
	_, givenUp := errors.AsType[supervisor.GaveUpError](err)
	switch interrupted := errors.Is(err, coordinator.ErrInterrupted); {
	case interrupted && s.product != nil:
		return exitError{fmt.Errorf("interrupted; %s was not written", s.product.Path()), signalStatus}
	case interrupted:
		return exitError{fmt.Errorf("interrupted; to resume: %s", s.resume(dir)), signalStatus}
	case (hostsDied || givenUp) && s.product == nil:
		return fmt.Errorf("%w; to resume: %s", err, s.resume(dir))
	}
	return err
}

// show tells a person about an event.
func (s *session) show(e coordinator.Event) {
	// Workers that we start ourselves are news only once the run is under way.
	starting := s.launch != nil && s.furthestStep.Load() == 0
	switch e.Kind {
	case coordinator.Step:
		s.furthestStep.Store(max(e.Step, s.furthestStep.Load()))
		if !s.json {
			s.progress.Add(e)
			s.console.Show(s.progress)
		}
	case coordinator.Resumed:
		s.console.Notef("Resuming after step %d", e.Step)
	case coordinator.WorkerLeft:
		s.console.Notef("%s left: %s", e.Name, e.Reason)
	case coordinator.Listening:
		if !starting {
			s.console.Notef("Listening; start workers with: lockstep worker --join %s", e.Address)
		}
	case coordinator.WorkerJoined:
		if !starting {
			s.console.Notef("%s joined (pid %d)", e.Name, e.PID)
		}
	case coordinator.Waiting:
		if !starting {
			s.console.Notef("Waiting: %s", e.Reason)
		}
	}
}
