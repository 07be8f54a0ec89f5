package cli

import (
	"bytes"
	"context"
	"fmt"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/report"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// A recomputation holds a run against what its job gives here.
type recomputation struct {
	run         *runview.Run
	standing    report.Standing
	checkpoints []store.Checkpoint
	events      []store.Event

	factory replica.Factory
	spec    replica.Spec
}

// compute returns the first difference in the steps after a checkpoint, up to last.
func (r *recomputation) compute(ctx context.Context, from store.Checkpoint, last int64) (*report.Difference, error) {
	replay, err := replica.NewReplay(r.factory, r.spec, r.standing.Job.Every)
	if err != nil {
		return nil, badInput(fmt.Errorf("cannot compute the run again: %w", err))
	}
	defer replay.Close()
	if from.Step > 0 {
		if err := replay.Load(from.Step, from.State); err != nil {
			return nil, err
		}
	}
	resumed := map[int64]bool{}
	for _, e := range r.events {
		if e.Kind == string(coordinator.Resumed) {
			resumed[e.Step] = true
		}
	}
	stored := readSteps(ctx, r.run, from.Step+1)
	defer stored.close()
	for step := from.Step + 1; step <= last; step++ {
		want, err := stored.take(step)
		if err != nil {
			return nil, err
		}
		check := r.checkStep
		if resumed[step] && step < r.spec.Steps {
			check = r.checkPossibleEnd
		}
		if d, err := check(replay, step, want); d != nil || err != nil {
			return d, err
		}
	}
	return nil, nil
}

// checkStep computes a step, and compares all that the run keeps of it.
func (r *recomputation) checkStep(replay *replica.Replay, step int64, want []summary.Point) (*report.Difference, error) {
	got, err := replay.Step()
	if err != nil {
		return nil, fmt.Errorf("computing step %d again: %w", step, err)
	}
	if d := report.DifferentPoints(step, want, got); d != nil {
		return d, nil
	}
	for _, checkpoint := range r.checkpoints {
		if checkpoint.Step != step {
			continue
		}
		if d := report.DifferentState(step, checkpoint.State, replay.State()); d != nil {
			return d, nil
		}
		if result := r.standing.Result; result != nil && result.Step == step {
			return checkResult(replay, *result, checkpoint.WeightsSHA256(), got)
		}
	}
	return nil, nil
}

func checkResult(replay *replica.Replay, result store.Result, weights string, last []summary.Point) (*report.Difference, error) {
	if !replay.Over() {
		return &report.Difference{Step: result.Step, What: "the end", A: "reached", B: "not reached"}, nil
	}
	if result.WeightsSHA256 != weights {
		return &report.Difference{Step: result.Step, What: "weights_sha256", A: result.WeightsSHA256, B: weights}, nil
	}
	metrics, err := replay.Metrics()
	if err != nil {
		return nil, err
	}
	if len(metrics) == 0 {
		metrics = map[string]float64{}
		for _, point := range last {
			if point.Value.Kind() == summary.KindScalar {
				metrics[point.Tag] = point.Value.Scalar()
			}
		}
	}
	return report.DifferentMetrics(result.Step, result.Metrics, metrics), nil
}

// checkPossibleEnd is checkStep where the run was resumed. It may have been made longer there, and a
// program may do more at its last step, as models do with a last validation. Either account passes.
func (r *recomputation) checkPossibleEnd(replay *replica.Replay, step int64, want []summary.Point) (d *report.Difference, err error) {
	before := replica.Tensors{}
	for name, t := range replay.State() {
		if before[name], err = tensor.FromBytes(t.DType(), bytes.Clone(t.Bytes()), t.Dims()...); err != nil {
			return nil, err
		}
	}
	if d, err = r.checkStep(replay, step, want); d == nil || r.standing.Job.FixedLength {
		return d, err
	}
	shorter := r.spec
	shorter.Steps = step
	ending, err := replica.NewReplay(r.factory, shorter, r.standing.Job.Every)
	if err != nil {
		return nil, err
	}
	defer ending.Close()
	if err := ending.Load(step-1, before); err != nil {
		return nil, err
	}
	if again, err := r.checkStep(ending, step, want); again != nil || err != nil {
		return d, err
	}
	return nil, replay.Load(step, ending.State())
}
