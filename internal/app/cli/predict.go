package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/imagefolder"
	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/internal/programs/rowmodel"
)

// standardInput stands for it in place of a file's name.
const standardInput = "-"

func predictCommand(x Extensions) *cobra.Command {
	return &cobra.Command{
		Use:   "predict RUN FILE",
		Short: "Write a model's predictions for a file, as CSV",
		Long: `Write one row of CSV for each row of FILE, in its order: the prediction, and then each class's probability.
A model with its own task has its own columns.
RUN may be an exported file. FILE is a table, NPY or IDX, as in training; - is standard input.
FILE may also be a PNG or JPEG image, or a folder of them. The first column then has each file's name.`,
		Example: `  lockstep predict runs/churn new.csv > predictions.csv
  lockstep predict runs/photos new-photos/
  zcat new.csv.gz | lockstep predict model.safetensors - | head`,
		Args: arguments(2, 2),
		RunE: x.predict,
	}
}

func (x Extensions) predict(command *cobra.Command, args []string) error {
	model, warnings, err := rowmodel.Load(args[0], x.modelKinds())
	if err != nil {
		return badInput(err)
	}
	warn(command, warnings)
	if holdsImages(args[1], model) {
		return predictImages(command, model, args[1])
	}
	input, name, err := openInput(command, args[1])
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }() // only read
	rows, err := model.Encoder().Open(input, name, nil, false)
	if err != nil {
		return badInput(err)
	}
	return writePredictions(command, model, rows, name, nil)
}

// holdsImages leaves a folder that is given to a model of a table to openInput, as that is more likely a slip than images.
func holdsImages(path string, model *predictor.Predictor) bool {
	if path == standardInput {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && model.Inputs() == nil || imagefolder.IsPicture(path)
}

// predictImages goes on past a broken image, so that one of those does not cost the predictions of all others.
func predictImages(command *cobra.Command, model *predictor.Predictor, path string) error {
	images, err := imagefolder.Open(path, model.Encoder(), false)
	if err != nil {
		return badInput(err)
	}
	warn(command, images.Notes)
	if err := writePredictions(command, model, images.Rows, path, images.TakeNames); err != nil {
		return err
	}
	if err := images.Faults(); err != nil {
		return badInput(err)
	}
	return nil
}

// writePredictions adds a column of names, unless takeFiles is nil.
func writePredictions(command *cobra.Command, model *predictor.Predictor, rows *data.Rows, name string, takeFiles func() []string) error {
	out := report.NewPredictions(command.OutOrStdout(), model.Columns(), takeFiles != nil)
	var writeErr error
	warnings, err := predictor.Rows(model, rows, name, func(answers []predictor.Answer) error {
		files := make([]string, len(answers))
		if takeFiles != nil {
			files = takeFiles()
		}
		for i, answer := range answers {
			out.Add(files[i], answer.Values)
		}
		writeErr = out.Flush()
		return writeErr
	})
	warn(command, warnings)
	switch {
	case writeErr != nil:
		return writeErr
	case err != nil:
		return badInput(err)
	}
	return out.Flush()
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
