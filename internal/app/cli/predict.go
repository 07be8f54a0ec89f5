package cli

import (
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/imagefolder"
	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/internal/programs/rowmodel"
)

type predictFlags struct {
	extensions Extensions
	input      rowsInput
	keep       []string
}

func predictCommand(x Extensions) *cobra.Command {
	f := predictFlags{extensions: x}
	command := &cobra.Command{
		Use:   "predict RUN FILE...",
		Short: "Write a model's predictions for a file, as CSV",
		Long: `Write CSV with one row for each row or image of FILE, in the same order. A row
has the prediction, and for a classifier each class's probability.

RUN is a run's folder, or an exported file.
FILE is the kind of data that the model was trained on, or - for standard input:
  a table     it may be several files, or a folder
  an array    an NPY or IDX file
  images      a PNG or JPEG file, or a folder of them`,
		Example: `  lockstep predict runs/churn new.csv --keep customer_id > predictions.csv
  lockstep predict runs/photos new-photos/
  zcat new.csv.gz | lockstep predict model.safetensors - | head`,
		Args: arguments(2, math.MaxInt),
		RunE: f.run,
	}
	command.Flags().StringArrayVar(&f.keep, "keep", nil, "copy the table's `COLUMN` into the output, before the predictions; can be repeated")
	f.input.addTo(command)
	return command
}

func (f *predictFlags) run(command *cobra.Command, args []string) error {
	model, warnings, err := rowmodel.Load(args[0], f.extensions.modelKinds())
	if err == nil {
		err = f.checkKeep(model)
	}
	if err != nil {
		return badInput(err)
	}
	warn(command, warnings)
	if holdsImages(args[1], model) {
		if err := f.input.checkNoTable(args[1:], f.keep); err != nil {
			return badInput(err)
		}
		return predictImages(command, model, args[1])
	}
	defer f.input.close()
	var kept [][]string
	options := data.TableOptions{Keep: f.keep}
	if len(f.keep) > 0 {
		options.OnKept = func(cells []string) { kept = append(kept, cells) }
	}
	rows, name, err := f.input.open(command, model.Encoder(), args[1:], "", options)
	if err != nil {
		return badRows(err)
	}
	return writePredictions(command, model, rows, name, f.keep, func() (taken [][]string) {
		taken, kept = kept, nil
		return taken
	})
}

// checkKeep refuses an output with two columns of one name.
func (f *predictFlags) checkKeep(model *predictor.Predictor) error {
	taken := map[string]bool{}
	for _, column := range model.Columns() {
		taken[column.Name] = true
	}
	for _, name := range f.keep {
		if taken[name] {
			return fmt.Errorf("--keep %s: the output already has a column of that name", shellWord(name))
		}
		taken[name] = true
	}
	return nil
}

// holdsImages takes a folder that is given to a model of a table for a folder of tables.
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
	takeFiles := func() (cells [][]string) {
		for _, name := range images.TakeNames() {
			cells = append(cells, []string{report.FileCell(name)})
		}
		return cells
	}
	if err := writePredictions(command, model, images.Rows, path, []string{"file"}, takeFiles); err != nil {
		return err
	}
	if err := images.Faults(); err != nil {
		return badInput(err)
	}
	return nil
}

// writePredictions begins each row with the leading columns. Take returns their cells for the rows that were read since its last call.
func writePredictions(command *cobra.Command, model *predictor.Predictor, rows *encode.Rows, name string, leading []string, take func() [][]string) error {
	out := report.NewPredictions(command.OutOrStdout(), leading, model.Columns())
	var writeErr error
	warnings, err := predictor.Rows(model, rows, name, func(answers []predictor.Answer) error {
		cells := make([][]string, len(answers))
		copy(cells, take())
		for i, answer := range answers {
			out.Add(cells[i], answer.Values)
		}
		writeErr = out.Flush()
		return writeErr
	})
	warnOfRows(command, warnings)
	switch {
	case writeErr != nil:
		return writeErr
	case err != nil:
		return badRows(err)
	}
	return out.Flush()
}
