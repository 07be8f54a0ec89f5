package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/protocol"
)

// The pause between searches doubles from the first to the last of these.
const (
	firstRetry = 10 * time.Millisecond
	lastRetry  = 500 * time.Millisecond
)

// firstWarning is how long a search takes before the user hears why.
const firstWarning = 3 * time.Second

var (
	// errFinished ends a search for a coordinator that has no more work.
	errFinished = errors.New("the run is finished")
	errNoAnswer = errors.New("no answer")
)

func endsSearch(err error) bool {
	return errors.Is(err, ErrCannotListen) || errors.Is(err, errFinished)
}

// retry tries until it works or patience runs out, and meanwhile says what is in the way. It tries at once when wake receives.
func (w *worker) retry(ctx context.Context, wake <-chan struct{}, try func() error) error {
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
		case <-wake:
		case <-time.After(pause):
			pause = min(2*pause, lastRetry)
		}
	}
	return context.Cause(ctx)
}

// A search calls every coordinator that gossip knows of at once, as one may be frozen, and a standby answers only once it leads.
type search struct {
	worker   *worker
	calls    map[string]*call // the latest to each coordinator, by name
	calling  sync.WaitGroup
	answered chan struct{}
}

type call struct {
	coordinator discovery.Coordinator
	hangUp      context.CancelFunc
	over        chan struct{}
	session     *session // once it is over, unless it has failed
	err         error
}

func (c *call) isOver() bool {
	select {
	case <-c.over:
		return true
	default:
		return false
	}
}

func (w *worker) newSearch() *search {
	return &search{worker: w, calls: map[string]*call{}, answered: make(chan struct{}, 1)}
}

// next returns the session with a coordinator that has answered. Otherwise it calls again where a call has failed, and says what is in the way.
func (s *search) next(ctx context.Context) (*session, error) {
	w := s.worker
	if session := s.takeAnswer(); session != nil {
		return session, nil
	}
	if w.member.Finished() {
		return nil, errFinished
	}
	coordinators := w.member.Coordinators()
	if len(coordinators) == 0 {
		return nil, cmp.Or(w.member.JoinError(), w.unreached, discovery.NoneAt(w.config.Join))
	}
	latest := coordinators[0]
	if moved, err := w.leaveLoopback(ctx, latest); err != nil {
		return nil, err
	} else if moved { // the calls have named the old ports
		s.close()
		return nil, errNoAnswer
	}
	cause := errNoAnswer
	if c := s.calls[latest.Name]; c != nil && c.isOver() && c.err != nil {
		cause = c.err
		if w.client.Load() == nil { // or else the address was right, and the network has failed
			w.member.SetUnreached(latest.Name)
		}
	}
	w.unreached = latest.Unreached(cause)
	for _, coordinator := range coordinators {
		if c := s.calls[coordinator.Name]; c == nil || c.isOver() && c.err != nil {
			s.call(ctx, coordinator)
		}
	}
	return nil, w.unreached
}

func (s *search) call(ctx context.Context, coordinator discovery.Coordinator) {
	ctx, hangUp := context.WithCancel(ctx)
	c, hello := &call{coordinator: coordinator, hangUp: hangUp, over: make(chan struct{})}, s.worker.hello(coordinator.Name)
	s.calls[coordinator.Name] = c
	s.calling.Go(func() {
		c.session, c.err = discovery.Reach(coordinator, func(address string) (*session, error) { return s.worker.attach(ctx, address, hello) })
		if close(c.over); c.err != nil {
			hangUp()
			return
		}
		context.AfterFunc(c.session.client.Link.Context(), hangUp)
		select {
		case s.answered <- struct{}{}:
		default:
		}
	})
}

// takeAnswer passes over a leader that has been replaced since.
func (s *search) takeAnswer() *session {
	w := s.worker
	for name, c := range s.calls {
		if !c.isOver() || c.err != nil {
			continue
		}
		if welcome, ok := c.session.answer.Body.(protocol.Welcome); ok && !w.job.journal.Obey(welcome.Term) {
			c.session.client.Close()
			c.session, c.err = nil, errors.New("it has been replaced by another coordinator")
			continue
		}
		delete(s.calls, name)
		w.member.Follow(c.coordinator.Run)
		w.member.SetUnreached("")
		w.known, w.unreached = nil, nil
		for _, coordinator := range w.member.Coordinators() {
			w.known = append(w.known, coordinator.Gossip)
		}
		return c.session
	}
	return nil
}

// close hangs up on the coordinators that were not chosen.
func (s *search) close() {
	for _, c := range s.calls {
		c.hangUp()
	}
	s.calling.Wait()
	for _, c := range s.calls {
		if c.session != nil {
			c.session.client.Close()
		}
	}
	clear(s.calls)
}
