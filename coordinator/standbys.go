package coordinator

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/succession"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/store"
)

const (
	// stalledStandbys is how long a finished leader waits for standbys that live, but fetch nothing. They may be syncing a large checkpoint.
	stalledStandbys = 30 * time.Second
	// slowStandbys is how long it waits for those that do.
	slowStandbys = 30 * time.Minute
)

// standbys is what a leader has told people about the run's coordinators.
type standbys struct {
	listed bool                         // the history names this leader
	byName map[string]protocol.Standing // as last stored
}

func (l *loop) progress() succession.Progress {
	return succession.Progress{
		Stored: l.coordinator.folder.Extent().Step, Checkpoint: l.checkpoints.step, Step: l.planner.Furthest(), Workers: len(l.workers.byID), CanLead: true,
	}
}

// keepRole follows whatever the role has handled, and passes its error on.
func (l *loop) keepRole(err error) error {
	r := l.role
	if err != nil {
		return err
	} else if !r.leads() {
		return l.stepDown()
	}
	if err := l.noteStandbys(); err != nil {
		return err
	}
	for ; len(r.admitted) > 0; r.admitted = r.admitted[1:] {
		if err := l.greet(l.workers.add(r.admitted[0].link, r.admitted[0].hello)); err != nil {
			return err
		}
	}
	return nil
}

// stepDown sends the workers looking for the leader that this one yields to.
func (l *loop) stepDown() error {
	for _, c := range l.role.admitted {
		c.link.End(errRoleChanged)
	}
	for link := range l.workers.byLink {
		link.End(errRoleChanged)
	}
	l.role.admitted = nil
	return errRoleChanged
}

// noteStandbys keeps in the run's history who leads and who stands by. A run that never had a standby gets no such event.
func (l *loop) noteStandbys() error {
	s, self, step := &l.standbys, l.role.machine.Standing(), l.step.number-1
	now := map[string]protocol.Standing{}
	for _, other := range l.role.machine.Others() {
		if !other.Leads {
			now[other.Name] = other
		}
	}
	var events []store.Event
	note := func(kind string, of protocol.Standing) {
		events = append(events, store.Event{Kind: kind, Step: step, Worker: of.Address, PID: of.PID})
	}
	if !s.listed && (len(now) > 0 || l.role.tookOver || len(l.coordinator.pastCoordinators) > 0) {
		s.listed = true
		note(runfolder.LeaderEvent, self)
	}
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		if _, stays := now[name]; !stays {
			note(runfolder.StandbyLeftEvent, s.byName[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		before, known := s.byName[name]
		if !known {
			note(runfolder.StandbyJoinedEvent, now[name])
		}
		if now[name].CaughtUp && !before.CaughtUp {
			note(runfolder.StandbyReadyEvent, now[name])
		}
	}
	s.byName = now
	return l.storeStandbyEvents(events)
}

func (l *loop) storeStandbyEvents(events []store.Event) error {
	for _, e := range events {
		if err := l.run.AddEvent(e); err != nil {
			return inStep(e.Step, err)
		}
		if kind := EventKind(e.Kind); kind == StandbyJoined || kind == StandbyLeft {
			l.coordinator.announce(Event{Kind: kind, Step: e.Step, Address: e.Worker, PID: e.PID})
		}
	}
	if len(events) == 0 {
		return nil
	}
	// A leader that is started again finds the others by these events.
	return inStep(l.step.number, l.run.Flush())
}

// coordinatorsIn returns the gossip addresses of the coordinators that a run's history names.
func coordinatorsIn(events []store.Event) (addresses []string) {
	for _, e := range events {
		if e.Kind == runfolder.LeaderEvent || e.Kind == runfolder.StandbyJoinedEvent {
			addresses = rememberAddress(addresses, e.Worker)
		}
	}
	return addresses
}

// leavesToStandby reports whether a failure is only that of this coordinator's disk, and a standby can go on.
func (l *loop) leavesToStandby(err error) bool {
	_, ofFile := errors.AsType[*fs.PathError](err)
	return l.role.hasSuccessor() && (ofFile || errors.Is(err, store.ErrCorrupt) || l.run.Flush() != nil)
}

func (r *role) hasSuccessor() bool {
	return slices.ContainsFunc(r.machine.Others(), func(other protocol.Standing) bool { return other.CaughtUp || other.Leads })
}

// awaitStandbys lets them copy the end of the run. The workers stay meanwhile, so that a standby could still finish it alone.
func (l *loop) awaitStandbys(ctx context.Context) {
	c, r := l.coordinator, l.role
	if l.run.Flush() != nil { // Close reports it
		return
	}
	c.source.Finish()
	_ = r.handle(succession.Ended{}) // only a standby gets an error from its role
	served, began, stalls, noticed := c.source.Served(), time.Now(), time.Tick(stalledStandbys), time.After(unheardAfter)
	for r.awaitsStandbys() {
		select {
		case <-ctx.Done():
			return
		case <-l.interruption:
			return
		case <-noticed:
			c.announce(Event{Kind: Waiting, Reason: "the standbys to copy the end of the run"})
		case <-stalls:
			if served == c.source.Served() || time.Since(began) >= slowStandbys {
				c.config.Logger.Warn("a standby has stalled or is too slow, and does not hold the complete run")
				return
			}
			served = c.source.Served()
		case news := <-r.news:
			_ = news()
		case a := <-c.server.Arrivals():
			if _ = r.arrive(a); a.Err != nil {
				delete(l.workers.byLink, a.Link)
			}
		}
	}
}

// awaitsStandbys counts a coordinator that only watches this one, too: it mirrors even where it cannot be reached.
func (r *role) awaitsStandbys() bool {
	unfinished := map[string]bool{}
	for _, name := range r.watchers {
		unfinished[name] = true
	}
	for _, other := range r.machine.Others() {
		if unfinished[other.Name] = true; other.Finished {
			delete(unfinished, other.Name)
		}
	}
	return len(unfinished) > 0
}
