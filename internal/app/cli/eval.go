package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/data/imagefolder"
	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/internal/programs/rowmodel"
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
		Long: `Measure a model on a table that has the target column, on an NPY or IDX file with --labels,
or on a folder of images with a subfolder for each class.
A model that was trained without a target needs no labels. A language model takes a text, or a folder of them.
RUN may be an exported file or the folder of a Hugging Face checkpoint, and - is standard input.`,
		Example: `  lockstep eval runs/churn test.csv
  lockstep eval model.safetensors images.npy --labels labels.npy --json
  lockstep eval runs/photos test-photos/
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
	model, warnings, err := rowmodel.Load(args[0], f.extensions.modelKinds())
	switch {
	case errors.Is(err, predictor.ErrLanguageModel):
		return f.evalText(command, args[0], args[1])
	case err != nil:
		return badInput(err)
	}
	warn(command, warnings)
	measure := f.measureRows
	if holdsImages(args[1], model) {
		measure = f.measureImages
	}
	result, err := measure(command, model, args[1])
	if err != nil {
		return badInput(err)
	}
	warn(command, result.Warnings)
	return report.WriteMetrics(command.OutOrStdout(), "rows", int64(result.Rows), result.Metrics, f.json)
}

func (f *evalFlags) evalText(command *cobra.Command, modelPath, path string) error {
	model, err := languagemodel.Load(modelPath, f.extensions.modelKinds())
	if err != nil {
		return badInput(err)
	}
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

func (f *evalFlags) measureRows(command *cobra.Command, model *predictor.Predictor, path string) (result predictor.Evaluation, err error) {
	input, name, err := openInput(command, path)
	if err != nil {
		return result, err
	}
	defer func() { _ = input.Close() }() // only read
	var labels io.ReadCloser
	if f.labels != "" {
		if labels, _, err = openInput(command, f.labels); err != nil {
			return result, err
		}
		defer func() { _ = labels.Close() }() // only read
	}
	return model.Evaluate(input, name, labels)
}

func (f *evalFlags) measureImages(command *cobra.Command, model *predictor.Predictor, path string) (result predictor.Evaluation, err error) {
	if f.labels != "" {
		return result, errors.New("--labels is for arrays, and images take their labels from the names of their subfolders")
	}
	if imagefolder.IsPicture(path) {
		return result, fmt.Errorf("%s is one image, with no known class; use \"lockstep predict\", or give a folder with a subfolder for each class", path)
	}
	images, err := imagefolder.Open(path, model.Encoder(), true)
	if err != nil {
		return result, err
	}
	warn(command, images.Notes)
	result, err = model.EvaluateRows(images.Rows, path)
	return result, cmp.Or(images.Faults(), err)
}
