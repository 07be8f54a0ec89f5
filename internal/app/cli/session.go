package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"runtime/debug"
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
	"github.com/lockstep/lockstep/internal/runoptions"
	"github.com/lockstep/lockstep/store"
)

// A session runs one task's coordinator in the foreground. It reports the events, handles signals and prints the result.
type session struct {
	config   coordinator.Config
	notes    []string
	output   output
	noSpares bool

	// open returns the coordinator. Its context ends at the first signal.
	open func(signalled context.Context) (*coordinator.Coordinator, error)
	// resumeHint tells the user how to resume the run in dir.
	resumeHint func(dir string) string
	// runWorkers keeps workers running until ctx ends, and its error ends the run. It is nil if the user starts the workers.
	runWorkers func(context.Context, *coordinator.Coordinator) error

	json         bool         // print the events as JSON, in place of the progress and the result
	metrics      net.Listener // nil without --metrics
	stdout       io.Writer
	console      *report.Console
	progress     *report.Progress
	furthestStep atomic.Int64
	stoodBy      bool
}

func newSession(command *cobra.Command, t task, flags runFlags) (*session, error) {
	secret, err := discovery.SecretFromEnvironment()
	if err != nil {
		return nil, badInput(err)
	}
	if err := checkKernel(); err != nil {
		return nil, err
	}
	debug.FreeOSMemory() // Checking the job has read its data, and the workers now need that room.
	s := &session{
		config:  coordinator.Config{Job: t.job, Dir: flags.dir, Secret: secret},
		notes:   t.notes,
		output:  t.output,
		json:    flags.json,
		stdout:  command.OutOrStdout(),
		console: report.NewConsole(flags.logs.consoleOutput(command.ErrOrStderr())),
	}
	s.open = func(context.Context) (*coordinator.Coordinator, error) {
		c, err := coordinator.Open(s.config)
		if err != nil {
			return nil, badInput(s.explainRefusal(err))
		}
		return c, nil
	}
	s.config.Logger = flags.logs.logger(s.console, slog.LevelWarn)
	return s, s.listenForMetrics(flags.metrics)
}

// run runs the job until it finishes, fails or is interrupted.
func (s *session) run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	signals := signalsOf(ctx)
	signalled := signals.orderly(context.Background())
	defer s.output.discard()
	if err := s.output.prepare(&s.config, signals); err != nil {
		return badInput(err)
	}

	var c *coordinator.Coordinator
	var writeErr, commitErr error
	s.config.OnEvent = func(e coordinator.Event) {
		if e.Kind == coordinator.Listening { // a standby that takes over has its last leader's job
			s.progress = report.NewProgress(c.Job())
		}
		s.show(e)
		logEvent(s.config.Logger, e)
		if e.Kind == coordinator.Done {
			// Commit before printing the event, because a script takes the event to mean that the output exists.
			commitErr = s.output.commit()
		}
		if s.json && writeErr == nil && commitErr == nil {
			writeErr = report.WriteEvent(s.stdout, c.Job(), e)
		}
	}
	c, err := s.open(signalled)
	if err != nil {
		return err
	}
	currentDir := trackFolder(s.config.Dir)
	if s.metrics != nil && !c.Finished() {
		defer s.serveMetrics(c)()
	}
	context.AfterFunc(signalled, func() {
		c.Interrupt()
		s.console.Notef("Stopping %s; a second signal stops at once", s.output.onStop().when)
	})

	if c.Finished() {
		s.console.Notef("The run in %s is already finished", s.config.Dir)
	} else {
		for _, note := range s.notes {
			s.console.Notef("%s", note)
		}
	}
	var launcher sync.WaitGroup
	if s.runWorkers != nil && !c.Finished() {
		launcher.Go(func() {
			if err := s.runWorkers(ctx, c); err != nil {
				stop(err)
			}
		})
	}
	options := adviceFor(c.Job())
	options.NoSpares = s.noSpares
	result, err := c.Run(runoptions.With(ctx, options))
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
	default:
		return s.output.writeResult(s.stdout, c.Job(), result, dir)
	}
}

// explainRefusal adds to err what the user can do, if they tried to change the job of a run.
func (s *session) explainRefusal(err error) error {
	changed, ok := errors.AsType[*store.JobChangedError](err)
	if !ok {
		return err
	}
	advice := "to start a new run, give --run another folder"
	if slices.ContainsFunc(changed.Differences, func(line string) bool { return strings.HasPrefix(line, "steps: ") }) {
		// The same command with a length no longer chooses the cosine, so the run's own job has the last word.
		switch stored := jobIn(s.config.Dir); {
		case stored.FixedLength && stored.Program == "train":
			advice = fmt.Sprintf("this job's results depend on its length, since its optimizer.schedule is a cosine; %s, and add --set model.init=%s to go on from this model",
				advice, shellWord(s.config.Dir))
		case stored.FixedLength || s.config.Job.FixedLength:
			advice = "this job's results depend on its length; " + advice
		}
	}
	return fmt.Errorf("%w; %s", err, advice)
}

// explainEnd adds to err what the user can do about it.
func (s *session) explainEnd(err error, dir string, signalStatus int) error {
	_, hostsDied := errors.AsType[planner.HostsDiedError](err)
	_, gaveUp := errors.AsType[supervisor.GaveUpError](err)
	interrupted := errors.Is(err, coordinator.ErrInterrupted)
	switch stop := s.output.onStop(); {
	case isMisdirected(err):
		return badInput(err)
	case interrupted && stop.resumable:
		return exitError{fmt.Errorf("interrupted; to resume: %s", s.resumeHint(dir)), signalStatus}
	case interrupted:
		return exitError{fmt.Errorf("interrupted; %s", stop.loss), signalStatus}
	case (hostsDied || gaveUp) && stop.resumable:
		return fmt.Errorf("%w; to resume: %s", err, s.resumeHint(dir))
	case s.config.Job.Program == "train" && strings.HasSuffix(err.Error(), "is not finite"): // A worker's error arrives as text.
		return fmt.Errorf("%w; training has probably diverged, so try a new run with a lower optimizer.lr", err)
	}
	return err
}

// show prints an event on the console.
func (s *session) show(e coordinator.Event) {
	// The user expects supervised workers to join, so their arrival is shown only after the first step.
	starting := s.runWorkers != nil && s.furthestStep.Load() == 0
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
	case coordinator.WorkerSpare:
		s.console.Notef("%s is a spare: %s", e.Name, e.Reason)
	case coordinator.Standby:
		s.stoodBy = true
		s.console.Notef("Standing by at %s for the leader at %s, with the run up to step %d", e.Address, e.Name, e.Step)
	case coordinator.StandbyJoined:
		s.console.Notef("A standby joined at %s (pid %d)", e.Address, e.PID)
	case coordinator.StandbyLeft:
		s.console.Notef("The standby at %s left", e.Address)
	case coordinator.Advice:
		s.console.Notef("Advice: %s", e.Reason)
	case coordinator.Listening:
		if s.stoodBy {
			s.console.Notef("Taking over as the run's leader")
		}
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
