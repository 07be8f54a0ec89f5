package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
)

type evalFlags struct {
	extensions Extensions
	labels     string
	json       bool
}

func evalCommand(x Extensions) *cobra.Command {
	f := evalFlags{extensions: x}
	command := &cobra.Command{
		Use:   "eval RUN FILE",
		Short: "Measure a model on a file with known answers",
		Long: `Measure a model on a table that has the target column, or on an NPY or IDX file with --labels.
A model that was trained without a target needs neither.
RUN may be an exported file, and - is standard input.`,
		Example: `  lockstep eval runs/churn test.csv
  lockstep eval model.safetensors images.npy --labels labels.npy --json`,
		Args: arguments(2, 2),
		RunE: f.run,
	}
	command.Flags().StringVar(&f.labels, "labels", "", "the `FILE` with the labels of an NPY or IDX file")
	command.Flags().BoolVar(&f.json, "json", false, "write the figures exactly, as one JSON object")
	return command
}

func (f *evalFlags) run(command *cobra.Command, args []string) error {
	if args[1] == standardInput && f.labels == standardInput {
		return badInput(errors.New("FILE and --labels cannot both be standard input"))
	}
	model, err := f.extensions.loadModel(command, args[0])
	if err != nil {
		return err
	}
	input, name, err := openInput(command, args[1])
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }() // only read
	var labels io.ReadCloser
	if f.labels != "" {
		if labels, _, err = openInput(command, f.labels); err != nil {
			return err
		}
		defer func() { _ = labels.Close() }() // only read
	}
	result, err := model.Evaluate(input, name, labels)
	if err != nil {
		return badInput(err)
	}
	warn(command, result.Warnings)
	return report.WriteMetrics(command.OutOrStdout(), result.Rows, result.Metrics, f.json)
}
