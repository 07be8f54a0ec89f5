package supervisor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/store"
)

const (
	// maxAbsentSeconds is how long a worker may stay out of the run before it is replaced.
	// The limit is generous, because people also suspend processes on purpose.
	maxAbsentSeconds = 30
	// warnAfterSeconds is how long a worker may stay out of the run before the user gets a warning.
	warnAfterSeconds = 5
)

// An absentError says that a worker process was alive but not in the run, for example because it was frozen.
type absentError struct{ hasJoined bool }

func (e absentError) Error() string {
	if e.hasJoined {
		return fmt.Sprintf("it left the run and was not back within %d s", maxAbsentSeconds)
	}
	return fmt.Sprintf("it did not join the run within %d s", maxAbsentSeconds)
}

// awaitAbsence returns an error once a worker has been out of the run for too long, or nil once ctx has ended.
// A worker that is loading its data counts as in the run, because it sends heartbeats meanwhile.
func (s *Supervisor) awaitAbsence(ctx context.Context, name string, pid int) error {
	// The name must match too, because a worker on another machine may have the same PID.
	isThisWorker := func(w store.WorkerStatus) bool { return w.Name == name && w.PID == pid }
	absentSeconds, hasJoined := -int(s.Startup.Seconds())*s.Workers, false
	// A second counts only if the coordinator has a new status. So time that the launcher spends suspended, as by Ctrl-Z, does not count.
	for last := s.Status().Time; absentSeconds <= maxAbsentSeconds; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
		status := s.Status()
		if slices.ContainsFunc(status.Workers, isThisWorker) {
			absentSeconds, hasJoined = 0, true
		} else if !status.Time.Equal(last) {
			if absentSeconds++; absentSeconds == warnAfterSeconds {
				s.Console.Notef("%s (pid %d) is not in the run, and will be replaced unless it joins within %d s", name, pid, maxAbsentSeconds-warnAfterSeconds)
			}
		}
		last = status.Time
	}
	return absentError{hasJoined}
}
