package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

func compareCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "compare RUN RUN...",
		Short: "Show how runs differ, and from which step",
		Long: `Show how the runs' jobs and data differ, and their metrics side by side. Then
compare each run with the first, bit for bit, and name the first step at which
they differ. An unfinished run is compared as far as it goes.`,
		Example: "  lockstep compare runs/one-worker runs/three-workers",
		Args:    arguments(2, math.MaxInt),
		RunE:    runCompare,
	}
}

// A comparedRun is an open run, with a snapshot from the time when it was opened.
type comparedRun struct {
	snapshot report.Snapshot
	run      *runview.Run
}

func runCompare(command *cobra.Command, dirs []string) error {
	ctx, out := command.Context(), command.OutOrStdout()
	var runs []comparedRun
	var snapshots []report.Snapshot
	for _, dir := range dirs {
		run, err := runview.Open(ctx, dir)
		if err != nil {
			return badInput(err)
		}
		defer func() { _ = run.Close() }() // The run was only read.
		snapshot, err := report.ReadSnapshot(ctx, run, dir)
		if err != nil {
			return err
		}
		runs, snapshots = append(runs, comparedRun{snapshot, run}), append(snapshots, snapshot)
	}
	if err := report.WriteSideBySide(out, snapshots); err != nil {
		return err
	}
	for _, other := range runs[1:] {
		verdict, err := runs[0].verdict(ctx, other)
		if err == nil {
			_, err = fmt.Fprintln(out, report.Printable(verdict))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c comparedRun) verdict(ctx context.Context, other comparedRun) (string, error) {
	both, common := c.snapshot.Dir+" and "+other.snapshot.Dir, min(c.snapshot.Stored(), other.snapshot.Stored())
	d, err := c.differentSummaries(ctx, other, common)
	if d == nil && err == nil {
		d, err = c.differentCheckpoints(ctx, other)
	}
	sameEnd := c.snapshot.Run.Result != nil && other.snapshot.Run.Result != nil && c.snapshot.Stored() == other.snapshot.Stored()
	if d == nil && sameEnd {
		d = report.DifferentMetrics(common, c.snapshot.Run.Result.Metrics, other.snapshot.Run.Result.Metrics)
	}
	switch {
	case err != nil:
		return "", err
	case d != nil:
		return fmt.Sprintf("%s part %s.", both, d.Sentence("in "+c.snapshot.Dir, "in "+other.snapshot.Dir)), nil
	case sameEnd:
		return fmt.Sprintf("%s are identical: the same summaries over %s, and the same final state.", both, plural(common, "step")), nil
	case common == 0:
		return both + " have no step in common yet.", nil
	}
	return fmt.Sprintf("%s are identical as far as both go, which is step %d.", both, common), nil
}

func (c comparedRun) differentSummaries(ctx context.Context, other comparedRun, last int64) (*report.Difference, error) {
	ours, theirs := report.ReadSteps(ctx, c.run, 0), report.ReadSteps(ctx, other.run, 0)
	defer ours.Close()
	defer theirs.Close()
	for (ours.More() || theirs.More()) && min(ours.NextStep(), theirs.NextStep()) <= last {
		step := min(ours.NextStep(), theirs.NextStep())
		a, errA := ours.Take(step)
		b, errB := theirs.Take(step)
		if err := cmp.Or(errA, errB); err != nil {
			return nil, err
		}
		// A program may record extra tags at its last step, such as a final validation. The longer run lacks those tags there.
		if c.endsBefore(other, step) {
			a = sharedTags(a, b)
		} else if other.endsBefore(c, step) {
			b = sharedTags(b, a)
		}
		if d := report.DifferentPoints(step, a, b); d != nil {
			return d, nil
		}
	}
	return nil, cmp.Or(ours.Err(), theirs.Err())
}

// endsBefore reports whether step is the last of c's job, and not of the other's.
func (c comparedRun) endsBefore(other comparedRun, step int64) bool {
	return step == c.snapshot.Run.Job.Steps && step < other.snapshot.Run.Job.Steps
}

func sharedTags(points, others []summary.Point) []summary.Point {
	return slices.DeleteFunc(points, func(p summary.Point) bool {
		return !slices.ContainsFunc(others, func(o summary.Point) bool { return o.Tag == p.Tag })
	})
}

// differentCheckpoints compares the states after the steps of which both runs have a checkpoint.
func (c comparedRun) differentCheckpoints(ctx context.Context, other comparedRun) (*report.Difference, error) {
	for _, ours := range c.snapshot.Run.Checkpoints {
		at := slices.IndexFunc(other.snapshot.Run.Checkpoints, func(f store.CheckpointFile) bool { return f.Step == ours.Step })
		if at < 0 || other.snapshot.Run.Checkpoints[at] == ours || c.endsBefore(other, ours.Step) || other.endsBefore(c, ours.Step) {
			continue
		}
		a, errA := c.stateAfter(ctx, ours.Step)
		b, errB := other.stateAfter(ctx, ours.Step)
		if err := cmp.Or(errA, errB); err != nil {
			return nil, err
		}
		if a == nil || b == nil {
			continue
		}
		if d := report.DifferentState(ours.Step, a.State, b.State); d != nil {
			return d, nil
		}
	}
	return nil, nil
}

// stateAfter returns the checkpoint of a step, or nil if the run has replaced that checkpoint since the snapshot.
func (c comparedRun) stateAfter(ctx context.Context, step int64) (*store.Checkpoint, error) {
	all, err := c.run.Checkpoints(ctx)
	if at := slices.IndexFunc(all, func(kept store.Checkpoint) bool { return kept.Step == step }); at >= 0 {
		return &all[at], nil
	}
	return nil, err
}
