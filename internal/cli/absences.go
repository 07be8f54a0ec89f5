package cli

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/lockstep/lockstep/coordinator"
)

// absentSeconds is how long a worker may stay away once the coordinator has
// given it up. It is generous, since people also stop processes on purpose.
const absentSeconds = 30

var errAbsent = fmt.Errorf("it left the run and was not back within %d s", absentSeconds)

// absences finds the worker processes that have left the run but neither exit
// nor come back, as when they are frozen. The zero value is ready for use.
type absences struct {
	mu      sync.Mutex
	watched map[processID]*watchedProcess
}

// A processID includes the name, since a worker on another machine may have the PID of one of ours.
type processID struct {
	pid  int
	name string
}

type watchedProcess struct {
	overdue       func()
	stopCountdown func()
}

// watch calls overdue if the process stays away, until forget is called.
func (a *absences) watch(pid int, name string, overdue func()) (forget func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.watched == nil {
		a.watched = map[processID]*watchedProcess{}
	}
	id, p := processID{pid, name}, &watchedProcess{overdue: overdue, stopCountdown: func() {}}
	a.watched[id] = p
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		p.stopCountdown()
		delete(a.watched, id)
	}
}

func (a *absences) observe(e coordinator.Event) {
	if e.Kind != coordinator.WorkerLeft && e.Kind != coordinator.WorkerJoined {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.watched[processID{e.PID, e.Name}]
	if p == nil {
		return
	}
	p.stopCountdown()
	if e.Kind == coordinator.WorkerLeft {
		p.stopCountdown = countDown(absentSeconds, p.overdue)
	}
}

// countDown waits second by second, so that the time for which this process
// is itself suspended, as by Ctrl-Z, counts as one second at most.
func countDown(seconds int, then func()) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for range seconds {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
		}
		then()
	}()
	return stop
}
