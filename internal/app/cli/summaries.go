package cli

import (
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
)

type summariesFlags struct {
	format      report.Format
	collections []string
	from, to    int64
	follow      bool
}

func summariesCommand() *cobra.Command {
	f := summariesFlags{format: report.Table}
	command := &cobra.Command{
		Use:   "summaries RUN [TAG...]",
		Short: "Print the values that a run has recorded",
		Long: `Print the exact values that a run has recorded under some tags, such as
train/loss. RUN is the run's folder. In a TAG, * stands for any text.

With no TAG, this lists the run's tags. But with --from, --to, --follow, or the
format csv or json, it prints the values of all tags.`,
		Example: `  lockstep summaries runs/first
  lockstep summaries runs/first train/loss 'validation/*' --format csv
  lockstep summaries runs/first train/loss --from 100 --follow`,
		Args: arguments(1, math.MaxInt),
		RunE: f.run,
	}
	command.Flags().Var(&f.format, "format", "the `FORMAT`: table, csv, or json with one object a line")
	command.Flags().StringSliceVar(&f.collections, "collection", nil, "keep only the tags in the collection `NAME`; can be repeated")
	command.Flags().Int64Var(&f.from, "from", 0, "print points from this `STEP` on")
	command.Flags().Int64Var(&f.to, "to", 0, "print points up to and including this `STEP`")
	command.Flags().BoolVarP(&f.follow, "follow", "f", false, "go on printing new points while the run trains")
	return command
}

func (f *summariesFlags) run(command *cobra.Command, args []string) (err error) {
	ctx, query := command.Context(), runview.Query{Tags: args[1:], Collections: f.collections, From: f.from, To: f.to}
	if f.from < 0 {
		return badInput(fmt.Errorf("--from %d: steps count from 1", f.from))
	}
	if first := max(f.from, 1); command.Flags().Changed("to") && f.to < first {
		return badInput(fmt.Errorf("--to %d is before step %d", f.to, first))
	}
	run, err := runview.Open(ctx, args[0])
	if err != nil {
		return badInput(err)
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if f.follow {
		return f.followRun(command, run, query)
	}
	tags, err := run.Tags(ctx, query)
	if err != nil {
		return badInput(err)
	}
	if f.format == report.Table && len(query.Tags) == 0 && !command.Flags().Changed("from") && f.to == 0 {
		return report.WriteTags(command.OutOrStdout(), tags)
	}
	return report.WritePoints(command.OutOrStdout(), f.format, tags, run.Points(ctx, query))
}

func (f *summariesFlags) followRun(command *cobra.Command, run *runview.Run, query runview.Query) error {
	ctx := command.Context()
	tags, err := run.Tags(ctx, query)
	if err != nil {
		if d, _ := run.Describe(ctx); !d.Training {
			return badInput(err)
		}
		report.NewConsole(command.ErrOrStderr()).Notef("Waiting, as the run may yet write it: %v", err)
	}
	err = report.FollowPoints(command.OutOrStdout(), f.format, tags, run.Follow(ctx, query))
	if errors.Is(err, store.ErrUnknownTag) {
		return badInput(err)
	}
	return err
}
