package cli

import (
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/report"
	"github.com/lockstep/lockstep/runview"
)

type summariesFlags struct {
	format      report.Format
	collections []string
}

func summariesCommand() *cobra.Command {
	f := summariesFlags{format: report.Table}
	command := &cobra.Command{
		Use:   "summaries RUN [TAG...]",
		Short: "List a run's tags, or print their points exactly",
		Long: `Print the points of a run's tags exactly. In a TAG, * stands for any text.
With no tag, the table lists the tags, while CSV and JSON hold every point.`,
		Example: `  lockstep summaries runs/first
  lockstep summaries runs/first train/loss 'validation/*' --format csv`,
		Args: arguments(1, math.MaxInt),
		RunE: f.run,
	}
	command.Flags().Var(&f.format, "format", "the `FORMAT`: table, csv, or json with one object a line")
	command.Flags().StringSliceVar(&f.collections, "collection", nil, "keep only the tags in the collection `NAME`; can be repeated")
	return command
}

func (f *summariesFlags) run(command *cobra.Command, args []string) (err error) {
	ctx, query := command.Context(), runview.Query{Tags: args[1:], Collections: f.collections}
	run, err := runview.Open(ctx, args[0])
	if err != nil {
		return badInput(err)
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	tags, err := run.Tags(ctx, query)
	if err != nil {
		return badInput(err)
	}
	if f.format == report.Table && len(query.Tags) == 0 {
		return report.WriteTags(command.OutOrStdout(), tags)
	}
	return report.WritePoints(command.OutOrStdout(), f.format, tags, run.Points(ctx, query))
}
