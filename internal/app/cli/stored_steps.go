package cli

import (
	"context"
	"iter"
	"math"

	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/summary"
)

// storedSteps hands out a run's points one step at a time.
type storedSteps struct {
	pull  func() ([]summary.Point, error, bool)
	close func()
	ahead []summary.Point
	err   error
}

func readSteps(ctx context.Context, run *runview.Run, from int64) *storedSteps {
	s := &storedSteps{}
	s.pull, s.close = iter.Pull2(run.Steps(ctx, runview.Query{From: from}))
	s.ahead, s.err, _ = s.pull()
	return s
}

// next returns the next step that has points. After the last, and after an error, that is the greatest there is.
func (s *storedSteps) next() int64 {
	if len(s.ahead) == 0 {
		return math.MaxInt64
	}
	return s.ahead[0].Step
}

// take returns the points of a step, which must not be beyond the next.
func (s *storedSteps) take(step int64) (points []summary.Point, err error) {
	if s.err != nil || s.next() != step {
		return nil, s.err
	}
	points = s.ahead
	s.ahead, s.err, _ = s.pull()
	return points, s.err
}
