package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/store"
)

const (
	choreEvery = time.Second
	// stuckAfter is how long a step takes before people are told what it waits for.
	stuckAfter = 10 * time.Second
)

// errFinished is how the planner's End leaves the loop when all is well.
var errFinished = errors.New("the run is finished")

// loop feeds the planner and does what it says. All but the saver runs on one goroutine.
type loop struct {
	*Coordinator
	planner *planner.Planner
	epoch   time.Time // of the planner's clock
	server  *server
	welcome []byte
	peers   map[planner.WorkerID]*peer

	interruption <-chan struct{} // nil once the planner has heard of it

	steps   steps
	outputs outputs
	held    heldState
	saver   saver

	stepTime     average
	stateBytes   int64     // of the program, as the workers report it
	troublesTold int       // as of the last warning about the direct exchange
	reopened     bool      // the run has had workers before
	restored     bool      // an incarnation has begun
	windingUp    bool      // the run is on its way to an orderly end
	waitingFor   string    // as last announced
	failure      string    // why the run has ended, if it has failed
	progressed   time.Time // when a step last ended
	missing      []string  // members of an earlier coordinator of this run
	departed     []string  // the latest gossip addresses whose workers have lost their stream, and may yet return
}

func newLoop(c *Coordinator) *loop {
	return &loop{
		Coordinator: c,
		planner: planner.New(planner.Config{
			Replicas: c.config.Job.Replicas, MinWorkers: c.config.MinWorkers, Audit: !c.config.Job.SkipAudit,
			CheckpointStep: c.start.Step, CheckpointEvery: c.config.Job.CheckpointEvery,
			Seed: rand.Uint64(), //nolint:gosec // incarnations need only differ
		}),
		interruption: c.interrupted,
		epoch:        time.Now(),
		progressed:   time.Now(),
		server:       &server{name: c.member.Name(), inputs: c.inputs, buffers: &pool.Buffers{}, arrivals: make(chan arrival, 16), closed: make(chan struct{})},
		peers:        map[planner.WorkerID]*peer{},
		saver:        saver{run: c.run, done: make(chan saved, 2), step: c.start.Step},
		missing:      c.run.Members(),
		departed:     c.run.Members(),
		reopened:     len(c.run.Members()) > 0 && !c.config.Restart,
	}
}

func (l *loop) serve(ctx context.Context) (store.Result, error) {
	var err error
	if l.welcome, err = json.Marshal(l.config.Job); err != nil {
		return store.Result{}, err
	}
	grpcServer := wire.NewServer(l.security)
	pb.RegisterCoordinatorServer(grpcServer, l.server)
	pb.RegisterReaderServer(grpcServer, l.readers)
	l.steps.last = l.start.Step
	l.publishStatus()
	var serving sync.WaitGroup
	serving.Go(func() { _ = grpcServer.Serve(l.listener) }) // it ends with Stop
	defer serving.Wait()
	defer grpcServer.Stop()
	defer close(l.server.closed)
	defer l.saver.wait()

	l.announce(Event{Kind: Listening, Address: l.Address()})
	l.searchForMembers()
	l.sayWhatIsAwaited()
	err = l.turnUntilEnd(ctx)
	if errors.Is(err, errFinished) {
		l.finish(ctx)
		return l.saver.result, nil
	}
	if isFailure(err) {
		l.recordFailure(wire.Reason(err))
		if ctx.Err() == nil {
			l.dismissAll(ctx, pb.Farewell_OUTCOME_FAILED, wire.Reason(err))
		}
	}
	return store.Result{}, err
}

func (l *loop) turnUntilEnd(ctx context.Context) error {
	chores := time.NewTicker(choreEvery)
	defer chores.Stop()
	statuses := time.NewTicker(statusEvery)
	defer statuses.Stop()
	alarm, alarmAt := time.NewTimer(planner.Never), planner.Never
	defer alarm.Stop()
	for ctx.Err() == nil {
		var err error
		select {
		case <-ctx.Done():
		case a := <-l.server.arrivals:
			if err = l.noticeInterrupt(); err == nil {
				err = l.arrive(a)
			}
		case <-alarm.C:
			alarmAt, err = planner.Never, l.handle(planner.Tick{}, wire.Packet{})
		case s := <-l.saver.done:
			err = l.checkpointSaved(s)
		case <-l.interruption:
			err = l.noticeInterrupt()
		case <-statuses.C:
			l.publishStatus()
		case <-chores.C:
			l.searchForMembers()
			l.sayWhatIsAwaited()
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
		l.interruption, l.windingUp = nil, true
		return l.handle(planner.Interrupt{}, wire.Packet{})
	default:
		return nil
	}
}

// handle gives the planner an event, with the packet that it came from, if any.
func (l *loop) handle(event planner.Event, packet wire.Packet) error {
	for _, action := range l.planner.Handle(time.Since(l.epoch), event) {
		if err := l.perform(action, packet); err != nil {
			return err
		}
	}
	return nil
}

func (l *loop) sayWhatIsAwaited() {
	reason := ""
	if l.planner.LacksWorkers() || time.Since(l.progressed) > stuckAfter {
		reason = l.planner.Waiting()
	}
	if reason != "" && reason != l.waitingFor {
		l.announce(Event{Kind: Waiting, Reason: reason})
	}
	l.waitingFor = reason
}

func ending(end planner.End) error {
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
