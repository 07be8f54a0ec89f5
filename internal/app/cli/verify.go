package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/app/verify"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
)

type verifyFlags struct {
	programs  registry
	fromStart bool
	data      []string
}

func verifyCommand(x Extensions) *cobra.Command {
	f := verifyFlags{programs: x.programs()}
	command := &cobra.Command{
		Use:   "verify RUN",
		Short: "Compute a run again, and confirm that it gives the same bits",
		Long: `Check a run's files against their checksums. Then compute its steps again, and
confirm that they give the same summaries and weights. Damage or a difference
gives exit status 1.

A run keeps its last two checkpoints. By default only the steps between them are
computed again, or all steps if there is only one checkpoint.`,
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

	verifier, contents, err := verify.Read(ctx, run, args[0])
	if err != nil {
		return err
	}
	say("Checksums hold for %s, %s and %s.", plural(contents.Points, "point"), plural(contents.Events, "event"), plural(contents.Checkpoints, "checkpoint"))

	from, to := verifier.Span(f.fromStart)
	if to == 0 {
		say("The run has no step to compute again yet.")
		return nil
	}
	stop := watchCaching(command)
	err = verifier.Prepare(f.build, f.data)
	stop()
	if err != nil {
		return badInput(err)
	}
	report.NewConsole(command.ErrOrStderr()).Notef("Computing steps %d to %d again", from.Step+1, to)
	d, err := verifier.Recompute(ctx, from, to)
	switch {
	case err != nil:
		return err
	case d != nil:
		return fmt.Errorf("%s differs %s", args[0], d.Sentence("in the run", "when computed again"))
	case contents.Checkpoints == 0:
		say("Verified: steps 1 to %d give the same summaries. The run has no checkpoint yet.", to)
	default:
		say("Verified: steps %d to %d give the same summaries and the same state.", from.Step+1, to)
	}
	if contents.LastStep > to {
		say("The steps after %d have no checkpoint, and were not computed again.", to)
	}
	return nil
}

// build builds the run's program. A failure is bad input, because it usually means that the wrong binary was used.
func (f *verifyFlags) build(spec replica.Spec) (replica.Program, error) {
	program, err := f.programs.build(spec)
	if err != nil {
		return program, badInput(err)
	}
	return program, nil
}
