package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// The pause between searches doubles from the first to the last of these.
const (
	firstRetry = 10 * time.Millisecond
	lastRetry  = 500 * time.Millisecond
)

// firstWarning is how long a search takes before the user hears why.
const firstWarning = 3 * time.Second

// errFinished ends a search for a coordinator that has no more work.
var errFinished = errors.New("the run is finished")

func endsSearch(err error) bool {
	return errors.Is(err, ErrCannotListen) || errors.Is(err, errFinished)
}

// retry tries until it works or patience runs out, and meanwhile says what is in the way.
func (w *worker) retry(ctx context.Context, try func() error) error {
	start, pause, warnAfter := time.Now(), firstRetry, firstWarning
	for ctx.Err() == nil {
		err := try()
		switch waited := time.Since(start); {
		case err == nil || endsSearch(err):
			return err
		case ctx.Err() != nil:
		case waited > w.config.Patience:
			return fmt.Errorf("%w for %v: %w", ErrNoCoordinator, w.config.Patience, err)
		case waited > warnAfter:
			w.logger.Warn("still looking for the coordinator", "reason", err)
			warnAfter = 4 * waited
		}
		var changed <-chan struct{}
		if w.member != nil {
			changed = w.member.Changed()
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(pause):
			pause = min(2*pause, lastRetry)
		}
	}
	return context.Cause(ctx)
}

// search tries each coordinator that gossip knows of, and says why none answered.
func (w *worker) search(ctx context.Context) (*session, error) {
	if w.member.Finished() {
		return nil, errFinished
	}
	coordinators := w.member.Coordinators()
	for i, coordinator := range coordinators {
		if err := w.leaveLoopback(ctx, coordinator); err != nil {
			return nil, err
		}
		s, err := w.attach(ctx, coordinator.Name, coordinator.Address)
		if err != nil && i == 0 { // the others have been replaced by it
			w.unreached = fmt.Errorf("cannot reach it at %s, which it advertises: %w", coordinator.Address, err)
		}
		if err != nil && coordinator.Detour != "" {
			s, err = w.attach(ctx, coordinator.Name, coordinator.Detour)
		}
		if err == nil {
			w.member.Follow(coordinator.Run)
			w.member.SetUnreached("")
			w.known, w.unreached = []string{coordinator.Gossip}, nil
			return s, nil
		}
	}
	if len(coordinators) > 0 {
		if w.client.Load() == nil { // or else the address was right, and the network has failed
			w.member.SetUnreached(coordinators[0].Name)
		}
		return nil, w.unreached
	}
	return nil, cmp.Or(w.member.JoinError(), w.unreached, fmt.Errorf("none is among the members at %s", strings.Join(w.config.Join, ", ")))
}
