package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/app/scores"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/imagefolder"
	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/internal/programs/rowmodel"
)

type evalFlags struct {
	extensions       Extensions
	input            rowsInput
	labels           string
	json, importance bool
}

func evalCommand(x Extensions) *cobra.Command {
	f := evalFlags{extensions: x}
	command := &cobra.Command{
		Use:   "eval RUN FILE...",
		Short: "Measure a model on data with known answers",
		Long: `Measure a model on data with known answers, and show a baseline beside it.

RUN is a run's folder, an exported file, or a Hugging Face checkpoint's folder.
FILE is the kind of data that the model was trained on, or - for standard input:
  a table     with the target column; it may be several files, or a folder
  an array    an NPY or IDX file, with its labels in --labels
  images      a folder with a subfolder for each class
  a text      a file or a folder, for a language model`,
		Example: `  lockstep eval runs/churn test.csv --importance
  lockstep eval model.safetensors images.npy --labels labels.npy --json
  lockstep eval runs/photos test-photos/
  lockstep eval runs/book sequel.txt`,
		Args: arguments(2, math.MaxInt),
		RunE: f.run,
	}
	command.Flags().StringVar(&f.labels, "labels", "", "the `FILE` with the labels of an NPY or IDX file")
	command.Flags().BoolVar(&f.json, "json", false, "write the figures exactly, as one JSON object")
	command.Flags().BoolVar(&f.importance, "importance", false, "also measure how much the model relies on each column")
	f.input.addTo(command)
	return command
}

func (f *evalFlags) run(command *cobra.Command, args []string) error {
	if args[1] == standardInput && f.labels == standardInput {
		return badInput(errors.New("FILE and --labels cannot both be standard input"))
	}
	model, warnings, err := rowmodel.Load(args[0], f.extensions.modelKinds())
	switch {
	case errors.Is(err, predictor.ErrLanguageModel):
		return f.evalText(command, args[0], args[1:])
	case err != nil:
		return badInput(err)
	}
	warn(command, warnings)
	defer f.input.close()
	result, err := f.measure(command, model, args[1:])
	if err != nil {
		return badRows(err)
	}
	return f.write(command, result)
}

func (f *evalFlags) write(command *cobra.Command, result report.Evaluation) error {
	if f.json {
		return result.WriteJSON(command.OutOrStdout())
	}
	return result.WriteText(command.OutOrStdout())
}

// checkNoTable refuses what only a table can have.
func (f *evalFlags) checkNoTable(paths []string) error {
	if f.importance {
		return errors.New("--importance shuffles the columns of a table, and this model takes no table")
	}
	return f.input.checkNoTable(paths, nil)
}

func (f *evalFlags) evalText(command *cobra.Command, modelPath string, paths []string) error {
	model, err := languagemodel.Load(modelPath, f.extensions.modelKinds())
	if err != nil {
		return badInput(err)
	}
	if f.labels != "" {
		return badInput(errors.New("--labels is for arrays, and a language model takes its labels from the text"))
	}
	if err := f.checkNoTable(paths); err != nil {
		return badInput(err)
	}
	warn(command, model.Warnings)
	path := paths[0]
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
	return f.write(command, report.Evaluation{Unit: "tokens", Count: result.Tokens, Metrics: result.Metrics})
}

func (f *evalFlags) measure(command *cobra.Command, model *predictor.Predictor, paths []string) (result report.Evaluation, err error) {
	e := model.Encoder()
	if model.Inputs() == nil {
		if err := f.checkNoTable(paths); err != nil {
			return result, err
		}
	}
	var rows *encode.Rows
	name, faults := paths[0], func() error { return nil }
	if holdsImages(paths[0], model) {
		rows, faults, err = f.openImages(command, e, paths[0])
	} else {
		rows, name, err = f.input.open(command, e, paths, f.labels, data.TableOptions{WithTargets: true})
	}
	if err != nil {
		return result, err
	}
	var shuffler *encode.Shuffler
	if f.importance {
		shuffler = scores.NewShuffler(e)
	}
	tally := scores.NewTally(e)
	measured, err := model.Evaluate(rows, name, func(b *encode.Batch, outputs []float32) {
		if tally.Add(b, outputs); f.importance {
			shuffler.Add(b)
		}
	})
	if err = cmp.Or(faults(), err); err != nil {
		return result, err
	}
	warnOfRows(command, measured.Warnings)
	result = report.Evaluation{Unit: "rows", Count: int64(measured.Rows), Metrics: measured.Metrics, Details: tally.Details()}
	if f.importance {
		result.Importance, err = scores.Measure(model, shuffler, name)
	}
	return result, err
}

// openImages also returns what names the broken images, once the rows have been read.
func (f *evalFlags) openImages(command *cobra.Command, e *encode.Encoder, path string) (_ *encode.Rows, faults func() error, err error) {
	if f.labels != "" {
		return nil, nil, errors.New("--labels is for arrays, and images take their labels from the names of their subfolders")
	}
	if imagefolder.IsPicture(path) {
		return nil, nil, fmt.Errorf("%s is one image, with no known class; use \"lockstep predict\", or give a folder with a subfolder for each class", path)
	}
	images, err := imagefolder.Open(path, e, true)
	if err != nil {
		return nil, nil, err
	}
	warn(command, images.Notes)
	return images.Rows, images.Faults, nil
}
