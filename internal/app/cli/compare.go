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
		Short: "Show how runs differ, and the first step at which they part",
		Long: `Show how the runs' jobs and data differ, their metrics side by side, and the first
step and tag at which each parts from the first run. An unfinished run is compared
as far as it goes. Tags under system/ are left out.`,
		Example: "  lockstep compare runs/one-worker runs/three-workers",
		Args:    arguments(2, math.MaxInt),
		RunE:    runCompare,
	}
}

// A comparedRun is an open run, and where it stood when it was opened.
type comparedRun struct {
	report.Standing
	run *runview.Run
}

func runCompare(command *cobra.Command, dirs []string) error {
	ctx, out := command.Context(), command.OutOrStdout()
	var runs []comparedRun
	var standings []report.Standing
	for _, dir := range dirs {
		run, err := runview.Open(ctx, dir)
		if err != nil {
			return badInput(err)
		}
		defer func() { _ = run.Close() }() // only read
		standing, err := report.ReadStanding(ctx, run, dir)
		if err != nil {
			return err
		}
		runs, standings = append(runs, comparedRun{standing, run}), append(standings, standing)
	}
	if err := report.WriteSideBySide(out, standings); err != nil {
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
	both, common := c.Dir+" and "+other.Dir, min(c.Stored(), other.Stored())
	d, err := c.differentSummaries(ctx, other, common)
	if d == nil && err == nil {
		d, err = c.differentCheckpoints(ctx, other)
	}
	sameEnd := c.Result != nil && other.Result != nil && c.Stored() == other.Stored()
	if d == nil && sameEnd {
		d = report.DifferentMetrics(common, c.Result.Metrics, other.Result.Metrics)
	}
	switch {
	case err != nil:
		return "", err
	case d != nil:
		return fmt.Sprintf("%s part %s.", both, d.Sentence("in "+c.Dir, "in "+other.Dir)), nil
	case sameEnd:
		return fmt.Sprintf("%s are identical: the same summaries over %s, and the same final state.", both, plural(common, "step")), nil
	case common == 0:
		return both + " have no step in common yet.", nil
	}
	return fmt.Sprintf("%s are identical as far as both go, which is step %d.", both, common), nil
}

func (c comparedRun) differentSummaries(ctx context.Context, other comparedRun, last int64) (*report.Difference, error) {
	ours, theirs := readSteps(ctx, c.run, 0), readSteps(ctx, other.run, 0)
	defer ours.close()
	defer theirs.close()
	for len(ours.ahead)+len(theirs.ahead) > 0 && min(ours.next(), theirs.next()) <= last {
		step := min(ours.next(), theirs.next())
		a, errA := ours.take(step)
		b, errB := theirs.take(step)
		if err := cmp.Or(errA, errB); err != nil {
			return nil, err
		}
		// A program may say more at its last step, as models do with a last validation.
		if c.endsBefore(other, step) {
			a = sharedTags(a, b)
		} else if other.endsBefore(c, step) {
			b = sharedTags(b, a)
		}
		if d := report.DifferentPoints(step, a, b); d != nil {
			return d, nil
		}
	}
	return nil, cmp.Or(ours.err, theirs.err)
}

// endsBefore reports whether step is the last of c's job, and not of the other's.
func (c comparedRun) endsBefore(other comparedRun, step int64) bool {
	return step == c.Job.Steps && step < other.Job.Steps
}

func sharedTags(points, others []summary.Point) []summary.Point {
	return slices.DeleteFunc(points, func(p summary.Point) bool {
		return !slices.ContainsFunc(others, func(o summary.Point) bool { return o.Tag == p.Tag })
	})
}

// differentCheckpoints compares the states after the steps of which both runs have a checkpoint.
func (c comparedRun) differentCheckpoints(ctx context.Context, other comparedRun) (*report.Difference, error) {
	for _, ours := range c.Checkpoints {
		at := slices.IndexFunc(other.Checkpoints, func(f store.CheckpointFile) bool { return f.Step == ours.Step })
		if at < 0 || other.Checkpoints[at] == ours || c.endsBefore(other, ours.Step) || other.endsBefore(c, ours.Step) {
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

// stateAfter returns nil if a trainer has replaced that checkpoint by now.
func (c comparedRun) stateAfter(ctx context.Context, step int64) (*store.Checkpoint, error) {
	all, err := c.run.Checkpoints(ctx)
	if at := slices.IndexFunc(all, func(kept store.Checkpoint) bool { return kept.Step == step }); at >= 0 {
		return &all[at], nil
	}
	return nil, err
}
