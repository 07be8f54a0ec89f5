package runview

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/network/liverun"
	"github.com/lockstep/lockstep/store"
)

// A trainer that is starting or ending holds the run without answering. Readers ask again for this long.
const (
	handoverPatience = 3 * time.Second
	handoverRetry    = 20 * time.Millisecond
)

// source answers from the folder or, while a trainer holds that, through its coordinator. It decides anew for each query.
type source struct {
	dir         string
	folder      atomic.Pointer[store.Reader] // kept, as it remembers which pages it has checked
	coordinator liverun.Client
}

func (s *source) ask(ctx context.Context, q liverun.Query) (a liverun.Answer, training bool, err error) {
	for giveUp := time.Now().Add(handoverPatience); ctx.Err() == nil; {
		a, locked := s.askFolder(q)
		if !errors.Is(locked, store.ErrLocked) {
			return a, false, locked
		}
		if a, err = s.coordinator.Ask(ctx, q); !errors.Is(err, liverun.ErrNoAnswer) {
			return a, true, err
		}
		if time.Now().After(giveUp) && ctx.Err() == nil {
			return a, true, fmt.Errorf("%s: %w, and %w", s.dir, store.ErrLocked, err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(handoverRetry):
		}
	}
	return liverun.Answer{}, false, ctx.Err()
}

func (s *source) askFolder(q liverun.Query) (liverun.Answer, error) {
	if s.folder.Load() == nil {
		reader, err := store.Read(s.dir)
		if err != nil {
			return liverun.Answer{}, err
		}
		s.folder.Store(reader)
	}
	return q.Answer(s.folder.Load())
}
