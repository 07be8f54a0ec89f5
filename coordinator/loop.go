package coordinator

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/runoptions"
	"github.com/lockstep/lockstep/store"
)

const (
	choreEvery = time.Second
	// stuckAfter is how long a step takes before people are told what it waits for.
	stuckAfter = 10 * time.Second
	// Warn after this many failed all-reduces in a row. One worker's death causes fewer.
	warnAtFailures = 3
)

// errFinished is how the planner's End leaves the loop when all is well.
var errFinished = errors.New("the run is finished")

// The loop feeds the planner and does what it says, on one goroutine that never waits for a worker.
type loop struct {
	coordinator *Coordinator
	role        *role
	config      Config
	options     runoptions.Options
	logger      *slog.Logger
	run         *store.Writer
	server      *transport.Server
	buffers     *pool.Buffers
	welcome     protocol.Welcome

	planner      *planner.Planner
	epoch        time.Time       // of the planner's clock
	interruption <-chan struct{} // nil once the planner has heard of it

	workers     workers
	members     members
	step        step
	lastStep    finishedStep
	outputs     *outputs
	checkpoints checkpoints
	copies      *copies
	meter       meter
	waiting     waiting
	standbys    standbys
	trimmed     int64 // the step up to which workers were last told to trim their journals
}

// waiting is what people have been told about a run that does not move.
type waiting struct {
	since    time.Time // when a round last ended
	reason   string    // as last announced
	failures int       // of all-reduces, above which the next warning is due
	ending   bool      // the run is on its way to its end
}

func (l *loop) runToEnd(ctx context.Context) error {
	chores, statuses, transfers := time.Tick(choreEvery), time.Tick(statusEvery), time.Tick(protocol.ProgressEvery)
	alarm, alarmAt := time.NewTimer(planner.Never), planner.Never
	if err := cmp.Or(l.keepRole(nil), l.doChores()); err != nil {
		return err
	}
	for ctx.Err() == nil {
		var err error
		select {
		case <-ctx.Done():
		case arrival := <-l.server.Arrivals():
			if err = l.noticeInterrupt(); err == nil {
				err = l.arrive(arrival)
			}
		case <-alarm.C:
			if alarmAt, err = planner.Never, l.noticeTransfers(); err == nil {
				err = l.handle(planner.Tick{})
			}
		case <-transfers:
			err = l.noticeTransfers()
		case stream := <-l.server.Copies():
			l.copies.connect(stream)
		case news := <-l.copies.news:
			if err = l.noticeInterrupt(); err == nil {
				err = news()
			}
		case <-l.interruption:
			err = l.noticeInterrupt()
		case news := <-l.role.news:
			err = l.keepRole(news())
		case <-statuses:
			l.publishStatus()
			err = l.keepRole(l.role.tick())
			l.trimJournals()
		case <-chores:
			err = l.doChores()
		}
		if err != nil {
			return err
		}
		// An alarm that comes early costs one Tick, which is less than setting it at every step.
		if deadline := l.planner.Deadline(); deadline < alarmAt {
			alarmAt = deadline
			alarm.Reset(deadline - time.Since(l.epoch))
		}
	}
	return context.Cause(ctx)
}

// noticeInterrupt comes before each arrival, so that the run stops after the very step in which Interrupt was called.
func (l *loop) noticeInterrupt() error {
	select {
	case <-l.interruption:
		l.interruption, l.waiting.ending = nil, true
		return l.handle(planner.Interrupt{})
	default:
		return nil
	}
}

// noticeTransfers reports the progress of long reports, which the workers cannot: their own reports wait behind those.
func (l *loop) noticeTransfers() error {
	for id, w := range l.workers.byID {
		if w.link.Receiving() {
			if err := l.handle(planner.Report{Worker: id, Message: protocol.Message{Body: protocol.Progress{}}}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loop) doChores() error {
	l.coordinator.member.Join(slices.Concat(l.members.stillMissing(time.Since(l.epoch)), l.role.unacquainted()))
	l.sayWhatIsAwaited()
	return l.role.checkAbandoned()
}

func (l *loop) sayWhatIsAwaited() {
	reason := ""
	if l.planner.LacksWorkers() || time.Since(l.waiting.since) > stuckAfter {
		reason = l.planner.Waiting()
	}
	if reason != "" && reason != l.waiting.reason {
		l.coordinator.announce(Event{Kind: Waiting, Reason: reason})
	}
	l.waiting.reason = reason
}

func (l *loop) logFallback(f planner.FellBack) {
	if f.Failures >= warnAtFailures && f.Failures > l.waiting.failures {
		l.logger.Warn("the workers' all-reduce keeps failing, so sums go through the coordinator", "reason", f.Reason)
		l.waiting.failures = 2 * f.Failures
	}
	l.logger.Debug("gave up an all-reduce", "reason", f.Reason)
}

func errorOf(end planner.End) error {
	switch end.Outcome {
	case planner.Finished:
		return errFinished
	case planner.Interrupted:
		return ErrInterrupted
	case planner.HostsDied:
		return planner.HostsDiedError(end.Reason)
	default:
		return errors.New(end.Reason)
	}
}
