package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/train"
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
A model that was trained without a target needs neither. A language model takes a text, or a folder of them.
RUN may be an exported file or the folder of a Hugging Face checkpoint, and - is standard input.`,
		Example: `  lockstep eval runs/churn test.csv
  lockstep eval model.safetensors images.npy --labels labels.npy --json
  lockstep eval runs/book sequel.txt`,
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
	rows, text, err := f.extensions.loadAny(args[0])
	switch {
	case err != nil:
		return badInput(err)
	case text != nil:
		return f.evalText(command, text, args[1])
	}
	warn(command, rows.Warnings())
	return f.evalRows(command, rows, args[1])
}

func (f *evalFlags) evalText(command *cobra.Command, model *languagemodel.Model, path string) error {
	if f.labels != "" {
		return badInput(errors.New("--labels is for arrays, and a language model takes its labels from the text"))
	}
	warn(command, model.Warnings)
	name, read := path, func(emit func([]int32) error) error {
		notes, err := model.Encoder().EncodePath(path, emit)
		warn(command, notes)
		return err
	}
	if path == standardInput {
		name = "standard input"
		read = func(emit func([]int32) error) error {
			return model.Encoder().EncodeFile(command.InOrStdin(), name, emit)
		}
	}
	result, err := model.Evaluate(command.Context(), name, read)
	if err != nil {
		return badInput(err)
	}
	return report.WriteMetrics(command.OutOrStdout(), "tokens", result.Tokens, result.Metrics, f.json)
}

func (f *evalFlags) evalRows(command *cobra.Command, model *train.Model, path string) error {
	input, name, err := openInput(command, path)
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
	return report.WriteMetrics(command.OutOrStdout(), "rows", int64(result.Rows), result.Metrics, f.json)
}
