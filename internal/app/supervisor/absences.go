package supervisor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/store"
)

const (
	// absentSeconds is how long a worker may stay out of the run. It is generous, since people also stop processes on purpose.
	absentSeconds = 30
	// noticeSeconds of that pass before the user is told.
	noticeSeconds = 5
)

// absentError is the end of a worker process that was neither in the run nor exited, as when it is frozen.
type absentError struct{ seen bool }

func (e absentError) Error() string {
	if e.seen {
		return fmt.Sprintf("it left the run and was not back within %d s", absentSeconds)
	}
	return fmt.Sprintf("it did not join the run within %d s", absentSeconds)
}

// awaitAbsence returns once a process has been out of the run for too long, or nil once ctx has ended.
// One that is loading its data is in the run, however long that takes: it sends heartbeats meanwhile.
func (s *Supervisor) awaitAbsence(ctx context.Context, name string, pid int) error {
	// The name counts too, since a worker on another machine may have the PID of one of ours.
	isOurs := func(w store.WorkerStatus) bool { return w.Name == name && w.PID == pid }
	away, seen := -int(s.Startup.Seconds())*s.Workers, false
	// Only seconds with a new status count. So those in which this process is suspended, as by Ctrl-Z, do not.
	for last := s.Status().Time; away <= absentSeconds; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
		status := s.Status()
		if slices.ContainsFunc(status.Workers, isOurs) {
			away, seen = 0, true
		} else if !status.Time.Equal(last) {
			if away++; away == noticeSeconds {
				s.Console.Notef("%s (pid %d) is not in the run, and will be replaced unless it joins within %d s", name, pid, absentSeconds-noticeSeconds)
			}
		}
		last = status.Time
	}
	return absentError{seen}
}
