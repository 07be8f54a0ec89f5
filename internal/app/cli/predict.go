package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/train"
)

// standardInput stands for it in place of a file's name.
const standardInput = "-"

func predictCommand(x Extensions) *cobra.Command {
	return &cobra.Command{
		Use:   "predict RUN FILE",
		Short: "Write a model's predictions for a file, as CSV",
		Long: `Write one row of CSV for each row of FILE, in its order: the prediction, and then each class's probability.
A model with its own task has its own columns.
RUN may be an exported file. FILE is a table, NPY or IDX, as in training; - is standard input.`,
		Example: `  lockstep predict runs/churn new.csv > predictions.csv
  zcat new.csv.gz | lockstep predict model.safetensors - | head`,
		Args: arguments(2, 2),
		RunE: x.predict,
	}
}

func (x Extensions) predict(command *cobra.Command, args []string) error {
	model, err := x.loadModel(command, args[0])
	if err != nil {
		return err
	}
	input, name, err := openInput(command, args[1])
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }() // only read

	// The header waits for the first rows, so that a file which is refused gives no output.
	var out *report.Predictions
	var writeErr error
	write := func(rows [][]float64) error {
		if out == nil {
			out = report.NewPredictions(command.OutOrStdout(), model.Columns())
		}
		for _, values := range rows {
			out.Add(values)
		}
		writeErr = out.Flush()
		return writeErr
	}
	warnings, err := model.PredictFileValues(input, name, write)
	warn(command, warnings)
	switch {
	case writeErr != nil:
		return writeErr
	case err != nil:
		return badInput(err)
	}
	return write(nil)
}

func (x Extensions) loadModel(command *cobra.Command, path string) (*train.Model, error) {
	model, err := train.Load(path, x.Kinds...)
	if err != nil {
		return nil, badInput(err)
	}
	warn(command, model.Warnings())
	return model, nil
}

func openInput(command *cobra.Command, path string) (input io.ReadCloser, name string, err error) {
	if path == standardInput {
		return io.NopCloser(command.InOrStdin()), "standard input", nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, "", badInput(fmt.Errorf("%s is a folder, not a file of rows; usage: %s", path, command.UseLine()))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, "", badInput(err)
	}
	return file, path, nil
}

func warn(command *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		command.PrintErrln("Warning: " + report.Printable(warning))
	}
}
