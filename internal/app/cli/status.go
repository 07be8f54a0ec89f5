package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/runview"
)

type statusFlags struct{ json bool }

func statusCommand() *cobra.Command {
	var f statusFlags
	command := &cobra.Command{
		Use:   "status RUN",
		Short: "Show a run's progress, speed and workers",
		Long: `Show a run's step, speed, workers and recent events, and what it is waiting for.
RUN is the run's folder. If the run is not training, this shows the last status
that it saved.`,
		Example: "  lockstep status runs/first\n  lockstep status runs/first --json",
		Args:    arguments(1, 1),
		RunE:    f.run,
	}
	command.Flags().BoolVar(&f.json, "json", false, "write one JSON object")
	return command
}

func (f *statusFlags) run(command *cobra.Command, args []string) (err error) {
	ctx := command.Context()
	run, err := runview.Open(ctx, args[0])
	if err != nil {
		return badInput(err)
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	snapshot, err := report.ReadSnapshot(ctx, run, args[0])
	if err != nil {
		return err
	}
	events, err := run.Events(ctx)
	if err != nil {
		return err
	}
	if f.json {
		return report.WriteStatusJSON(command.OutOrStdout(), snapshot, events)
	}
	return report.WriteStatus(command.OutOrStdout(), snapshot, events)
}
