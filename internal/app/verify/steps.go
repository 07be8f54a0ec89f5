package verify

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// errStopEarly stops a simulation at the first difference, or at the last step to compare.
var errStopEarly = errors.New("the simulation was stopped early")

// A comparison is the result of comparing one simulation with the run.
type comparison struct {
	difference *report.Difference // nil if every step matched
	// retryFrom is the state before the step that differs. It is nil unless the run was resumed after that step.
	retryFrom *store.Checkpoint
}

// Recompute computes the steps after a checkpoint, up to last. It returns their first difference from the run, or nil.
//
// A run may have finished at some step, and then been resumed with more steps. A program may do extra work
// at its last step, such as a final validation. So if a step differs and the run was resumed after it,
// Recompute tries that step again as the last step of a shorter job.
func (v *Verifier) Recompute(ctx context.Context, from store.Checkpoint, last int64) (*report.Difference, error) {
	for from.Step < last {
		c, _, err := v.compareSteps(ctx, v.job, from, last)
		if err != nil || c.retryFrom == nil || v.job.FixedLength {
			return c.difference, err
		}
		shorter := v.job
		shorter.Steps = c.retryFrom.Step + 1
		retry, state, err := v.compareSteps(ctx, shorter, *c.retryFrom, shorter.Steps)
		if err != nil || retry.difference != nil {
			return c.difference, err
		}
		from = store.Checkpoint{Step: shorter.Steps, State: state}
	}
	return nil, nil
}

// compareSteps simulates a job until it differs from the run or reaches last. It also returns the state at that step.
func (v *Verifier) compareSteps(ctx context.Context, job store.Job, from store.Checkpoint, last int64) (c comparison, state replica.Tensors, err error) {
	stored := report.ReadSteps(ctx, v.run, from.Step+1)
	defer stored.Close()
	result, reached, lastMatch := v.snapshot.Run.Result, from.Step, from
	finishes := result != nil && result.Step == last
	outcome, err := replica.Simulate(ctx, replica.Simulation{
		Job: job, From: from, Threads: runtime.GOMAXPROCS(0),
		OnStep: func(step int64, got []summary.Point, now replica.Tensors) error {
			if reached, state = step, now; step > last {
				c.difference = &report.Difference{Step: last, What: "the end", A: "reached", B: "not reached"}
				return errStopEarly
			}
			want, err := stored.Take(step)
			if err != nil {
				return err
			}
			if c.difference = v.differenceAt(step, want, got, now); c.difference != nil && v.resumedAfter(step) {
				c.retryFrom = &lastMatch
			}
			if c.difference != nil || step == last && !finishes {
				return errStopEarly
			}
			if v.resumedAfter(step + 1) {
				lastMatch = store.Checkpoint{Step: step, State: cloneState(now)}
			}
			return nil
		},
	}, v.build)
	switch {
	case errors.Is(err, errStopEarly):
		return c, state, nil
	case err != nil:
		return c, nil, fmt.Errorf("computing the run again: %w", err)
	case reached < last:
		return c, nil, fmt.Errorf("computing the run again: the program stopped at step %d, but the run goes on to step %d", reached, last)
	}
	return comparison{difference: report.DifferentMetrics(last, result.Metrics, outcome.Metrics)}, state, nil
}

// build builds the program. Each input keeps the file name that it had in the run, because a program may choose a format by the extension.
func (v *Verifier) build(spec replica.Spec) (replica.Program, error) {
	for _, stored := range v.snapshot.Run.Job.Inputs {
		input := spec.Inputs[stored.Name]
		input.Name = filepath.Base(stored.Path)
		spec.Inputs[stored.Name] = input
	}
	return v.factory(spec)
}

// differenceAt compares a step's points, and also its state and weights where the run has stored them.
func (v *Verifier) differenceAt(step int64, want, got []summary.Point, state replica.Tensors) *report.Difference {
	if d := report.DifferentPoints(step, want, got); d != nil {
		return d
	}
	for _, checkpoint := range v.checkpoints {
		if checkpoint.Step != step {
			continue
		}
		if d := report.DifferentState(step, checkpoint.State, state); d != nil {
			return d
		}
		if result := v.snapshot.Run.Result; result != nil && result.Step == step && result.WeightsSHA256 != checkpoint.WeightsSHA256() {
			return &report.Difference{Step: step, What: "weights_sha256", A: result.WeightsSHA256, B: checkpoint.WeightsSHA256()}
		}
	}
	return nil
}

// resumedAfter reports whether the run was resumed after step, and had more steps to do.
func (v *Verifier) resumedAfter(step int64) bool { return v.resumed[step] && step < v.job.Steps }

func cloneState(state replica.Tensors) replica.Tensors {
	copies := make(replica.Tensors, len(state))
	for name, t := range state {
		copies[name] = t.Clone()
	}
	return copies
}
