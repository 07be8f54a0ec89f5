package coordinator

import (
	"context"
	"errors"

	"github.com/lockstep/lockstep/store"
)

// failedEvent is the kind of a stored event whose detail is the error that ended the run.
const failedEvent = "failed"

// isFailure is false for a run that was only told to stop.
func isFailure(err error) bool {
	return !errors.Is(err, ErrInterrupted) && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded)
}

// recordFailure stores the reason in the status, until the run resumes, and in an event, for good.
// That cannot work where the database is what has failed, and the caller has its error already.
func (l *loop) recordFailure(reason string) {
	l.waiting.failure, l.waiting.ending = reason, true
	l.publishStatus()
	_ = l.run.AddEvent(store.Event{Kind: failedEvent, Step: l.step.number, Detail: reason})
	_ = l.run.Flush()
}
