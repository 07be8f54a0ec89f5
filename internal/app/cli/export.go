package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/internal/programs/weights"
)

// An exporter writes a run to a path in one format.
type exporter func(command *cobra.Command, run, path string) error

var exporters = map[string]exporter{
	"safetensors": exportWeights(weights.Set.WriteSafetensors),
	"npz":         exportWeights(weights.Set.WriteNPZ),
	"tensorboard": exportTensorBoard,
	"huggingface": exportHuggingFace,
}

func exportFormats() string {
	names := slices.Sorted(maps.Keys(exporters))
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

type exportFlags struct{ format, output string }

func exportCommand() *cobra.Command {
	var f exportFlags
	command := &cobra.Command{
		Use:   "export RUN -o PATH",
		Short: "Write a model to a file, or summaries for TensorBoard",
		Long: `Write a run's model to one safetensors or NPZ file, with its preprocessing.
PyTorch and NumPy read that file, and eval, predict and generate take it in
place of the run.

Two formats write a folder instead:
  huggingface    a language model, for the library transformers
  tensorboard    the run's summaries, for "tensorboard --logdir"`,
		Example: `  lockstep export runs/first -o model.safetensors
  lockstep export runs/first --format npz -o weights.npz
  lockstep export runs/book --format huggingface -o book-model
  lockstep export runs/first --format tensorboard -o logs/first`,
		Args: arguments(1, 1),
		RunE: f.run,
	}
	command.Flags().StringVar(&f.format, "format", "", "the `FORMAT`: "+exportFormats()+" (default: by the ending of PATH)")
	command.Flags().StringVarP(&f.output, "output", "o", "", "write to `PATH` (required)")
	return command
}

func (f *exportFlags) run(command *cobra.Command, args []string) error {
	export, known := exporters[strings.ToLower(cmp.Or(f.format, strings.TrimPrefix(filepath.Ext(f.output), ".")))]
	switch {
	case f.output == "":
		return badInput(errors.New("-o PATH is required"))
	case !known && f.format == "":
		return badInput(fmt.Errorf("the ending of %s names no format: give --format %s", f.output, exportFormats()))
	case !known:
		return badInput(fmt.Errorf("--format %q: want %s", f.format, exportFormats()))
	}
	return export(command, args[0], f.output)
}

func exportWeights(write func(weights.Set, io.Writer) error) exporter {
	return func(command *cobra.Command, run, path string) error {
		set, err := weights.Read(run)
		if err == nil {
			err = checkOutputFile(command.Context(), run, path)
		}
		if err == nil {
			set, err = languagemodel.Whole(set)
		}
		if err != nil {
			return badInput(err)
		}
		warn(command, set.Warnings)
		if err := writeWhole(path, func(w io.Writer) error { return write(set, w) }); err != nil {
			return fmt.Errorf("cannot write %s: %w", path, err)
		}
		_, err = fmt.Fprintf(command.OutOrStdout(), "%s: %s, weights_sha256 %s\n", report.Printable(path), plural(len(set.Tensors), "tensor"), set.SHA256())
		return err
	}
}
