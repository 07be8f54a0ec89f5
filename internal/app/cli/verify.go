package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
)

type verifyFlags struct {
	extensions Extensions
	fromStart  bool
	data       []string
}

func verifyCommand(x Extensions) *cobra.Command {
	f := verifyFlags{extensions: x}
	command := &cobra.Command{
		Use:   "verify RUN",
		Short: "Check a run's files, and compute it again to confirm the same bits",
		Long: `Read every point, event and checkpoint against its checksum. Then compute again from
the older checkpoint to the newer, or from the start where there is no older one, and
confirm the same summaries and state. Damage or a difference gives exit status 1.`,
		Example: `  lockstep verify runs/first
  lockstep verify their-run --from-start --data ~/datasets/mnist`,
		Args: arguments(1, 1),
		RunE: f.run,
	}
	command.Flags().BoolVar(&f.fromStart, "from-start", false, "compute again from step 1")
	command.Flags().StringArrayVar(&f.data, "data", nil, "a file or folder `PATH` where the run's data now lies; can be repeated")
	return command
}

func (f *verifyFlags) run(command *cobra.Command, args []string) (err error) {
	if err := checkKernel(); err != nil {
		return err
	}
	ctx := command.Context()
	run, err := runview.Open(ctx, args[0])
	if errors.Is(err, store.ErrCorrupt) {
		return err
	} else if err != nil {
		return badInput(err)
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	say := func(format string, values ...any) {
		_, _ = fmt.Fprintf(command.OutOrStdout(), format+"\n", values...) // The exit status is the verdict.
	}

	r := recomputation{run: run, factory: f.extensions.build}
	points, err := r.readAll(ctx, args[0])
	if err != nil {
		return err
	}
	say("Checksums hold for %s, %s and %s.", plural(points, "point"), plural(r.events, "event"), plural(len(r.checkpoints), "checkpoint"))

	from, to := r.span(f.fromStart)
	if to == 0 {
		say("The run has no step to compute again yet.")
		return nil
	}
	if was := r.standing.Arithmetic; was != kernel.ArithmeticVersion {
		return badInput(fmt.Errorf("%s has arithmetic version %d, and this release %d, which gives other bits: verify it with the release that made it",
			args[0], was, kernel.ArithmeticVersion))
	}
	if r.job, err = relocate(r.standing.Job, f.data); err != nil {
		return badInput(err)
	}
	report.NewConsole(command.ErrOrStderr()).Notef("Computing steps %d to %d again", from.Step+1, to)
	d, err := r.compute(ctx, from, to)
	switch {
	case err != nil:
		return err
	case d != nil:
		return fmt.Errorf("%s differs %s", args[0], d.Sentence("in the run", "when computed again"))
	case len(r.checkpoints) == 0:
		say("Verified: steps 1 to %d give the same summaries. The run has no checkpoint yet.", to)
	default:
		say("Verified: steps %d to %d give the same summaries and the same state.", from.Step+1, to)
	}
	if r.standing.Stored() > to {
		say("The steps after %d have no checkpoint, and were not computed again.", to)
	}
	return nil
}

// readAll reads all of the run, which checks it, and returns the number of its points.
func (r *recomputation) readAll(ctx context.Context, dir string) (points int64, err error) {
	if r.checkpoints, err = r.run.Checkpoints(ctx); err != nil {
		return 0, err
	}
	if r.standing, err = report.ReadStanding(ctx, r.run, dir); err != nil {
		return 0, err
	}
	events, err := r.run.Events(ctx)
	if err != nil {
		return 0, err
	}
	r.events, r.resumed = len(events), map[int64]bool{}
	for _, e := range events {
		if e.Kind == string(coordinator.Resumed) {
			r.resumed[e.Step] = true
		}
	}
	for _, err := range r.run.Points(ctx, runview.Query{}) {
		if err != nil {
			return 0, err
		}
		points++
	}
	return points, nil
}

// span returns the checkpoint to start from, which is zero for the start, and the last step to compute.
func (r *recomputation) span(fromStart bool) (from store.Checkpoint, to int64) {
	if len(r.checkpoints) == 0 {
		return from, r.standing.Stored()
	}
	if len(r.checkpoints) > 1 && !fromStart {
		from = r.checkpoints[0]
	}
	return from, r.checkpoints[len(r.checkpoints)-1].Step
}
