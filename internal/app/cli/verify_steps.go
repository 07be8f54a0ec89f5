package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// A recomputation holds a run against what its job gives here.
type recomputation struct {
	run         *runview.Run
	standing    report.Standing
	checkpoints []store.Checkpoint
	events      int
	resumed     map[int64]bool // the steps after which the run was resumed

	factory replica.Factory
	job     store.Job // with its inputs where they are now
}

// errEnough ends a simulation that has shown what it was started for.
var errEnough = errors.New("enough is computed")

// A stretch is how far a simulation agreed with the run.
type stretch struct {
	difference *report.Difference
	// agreed is the state before the difference, if the run was resumed there.
	agreed *store.Checkpoint
}

// compute returns the first difference in the steps after a checkpoint, up to last.
//
// Where a run was resumed it may have been made longer, and a program may do more at its last step,
// as models do with a last validation. So a step that differs there is tried again as the last.
func (r *recomputation) compute(ctx context.Context, from store.Checkpoint, last int64) (*report.Difference, error) {
	for from.Step < last {
		s, _, err := r.follow(ctx, r.job, from, last)
		if err != nil || s.agreed == nil || r.job.FixedLength {
			return s.difference, err
		}
		shorter := r.job
		shorter.Steps = s.agreed.Step + 1
		again, state, err := r.follow(ctx, shorter, *s.agreed, shorter.Steps)
		if err != nil || again.difference != nil {
			return s.difference, err
		}
		from = store.Checkpoint{Step: shorter.Steps, State: state}
	}
	return nil, nil
}

// follow simulates a job until it differs from the run or reaches last, and returns its state there.
func (r *recomputation) follow(ctx context.Context, job store.Job, from store.Checkpoint, last int64) (s stretch, state replica.Tensors, err error) {
	stored := readSteps(ctx, r.run, from.Step+1)
	defer stored.close()
	result, reached, agreed := r.standing.Result, from.Step, from
	finishes := result != nil && result.Step == last
	outcome, err := replica.Simulate(ctx, replica.Simulation{
		Job: job, From: from, Threads: runtime.GOMAXPROCS(0),
		OnStep: func(step int64, got []summary.Point, now replica.Tensors) error {
			if reached, state = step, now; step > last {
				s.difference = &report.Difference{Step: last, What: "the end", A: "reached", B: "not reached"}
				return errEnough
			}
			want, err := stored.take(step)
			if err != nil {
				return err
			}
			if s.difference = r.differenceAt(step, want, got, now); s.difference != nil && r.resumedAt(step) {
				s.agreed = &agreed
			}
			if s.difference != nil || step == last && !finishes {
				return errEnough
			}
			if r.resumedAt(step + 1) {
				agreed = store.Checkpoint{Step: step, State: cloneState(now)}
			}
			return nil
		},
	}, r.build)
	switch {
	case errors.Is(err, errEnough):
		return s, state, nil
	case err != nil:
		return s, nil, fmt.Errorf("computing the run again: %w", err)
	case reached < last:
		return s, nil, fmt.Errorf("computing the run again: the program ends it at step %d", reached)
	}
	return stretch{difference: report.DifferentMetrics(last, result.Metrics, outcome.Metrics)}, state, nil
}

// build keeps the names that the inputs had in the run, as a program may read their endings.
func (r *recomputation) build(spec replica.Spec) (replica.Program, error) {
	for _, stored := range r.standing.Job.Inputs {
		input := spec.Inputs[stored.Name]
		input.Name = filepath.Base(stored.Path)
		spec.Inputs[stored.Name] = input
	}
	program, err := r.factory(spec)
	if err != nil {
		return program, badInput(err)
	}
	return program, nil
}

// differenceAt compares all that the run keeps of a step.
func (r *recomputation) differenceAt(step int64, want, got []summary.Point, state replica.Tensors) *report.Difference {
	if d := report.DifferentPoints(step, want, got); d != nil {
		return d
	}
	for _, checkpoint := range r.checkpoints {
		if checkpoint.Step != step {
			continue
		}
		if d := report.DifferentState(step, checkpoint.State, state); d != nil {
			return d
		}
		if result := r.standing.Result; result != nil && result.Step == step && result.WeightsSHA256 != checkpoint.WeightsSHA256() {
			return &report.Difference{Step: step, What: "weights_sha256", A: result.WeightsSHA256, B: checkpoint.WeightsSHA256()}
		}
	}
	return nil
}

func (r *recomputation) resumedAt(step int64) bool { return r.resumed[step] && step < r.job.Steps }

func cloneState(state replica.Tensors) replica.Tensors {
	copies := make(replica.Tensors, len(state))
	for name, t := range state {
		copies[name] = t.Clone()
	}
	return copies
}
