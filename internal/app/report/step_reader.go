package report

import (
	"context"
	"iter"
	"math"

	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/summary"
)

// A StepReader returns a run's points one step at a time, so that they can be compared with those of another source.
type StepReader struct {
	pull func() ([]summary.Point, error, bool)
	stop func()
	next []summary.Point // the points of the next step that has any
	err  error
}

// ReadSteps returns a reader that starts at the step from. The caller must close the reader.
func ReadSteps(ctx context.Context, run *runview.Run, from int64) *StepReader {
	r := &StepReader{}
	r.pull, r.stop = iter.Pull2(run.Steps(ctx, runview.Query{From: from}))
	r.next, r.err, _ = r.pull()
	return r
}

// More reports whether any points are left.
func (r *StepReader) More() bool { return len(r.next) > 0 }

// NextStep returns the next step that has points. It returns [math.MaxInt64] after the last step, and after an error.
func (r *StepReader) NextStep() int64 {
	if !r.More() {
		return math.MaxInt64
	}
	return r.next[0].Step
}

// Take returns the points of a step, and moves past them. The step must not be later than [StepReader.NextStep].
func (r *StepReader) Take(step int64) (points []summary.Point, err error) {
	if r.err != nil || r.NextStep() != step {
		return nil, r.err
	}
	points = r.next
	r.next, r.err, _ = r.pull()
	return points, r.err
}

// Err returns the error that stopped the reader, if there was one.
func (r *StepReader) Err() error { return r.err }

// Close releases the reader. It leaves the run open.
func (r *StepReader) Close() { r.stop() }
