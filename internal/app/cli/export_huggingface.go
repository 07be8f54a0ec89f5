package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/huggingface"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/internal/programs/weights"
)

func exportHuggingFace(command *cobra.Command, run, folder string) error {
	if err := checkOutsideRuns(folder); err != nil {
		return badInput(err)
	}
	if err := huggingface.CheckOutput(folder); err != nil {
		return badInput(fmt.Errorf("cannot write %s: %w", folder, err))
	}
	saved, err := weights.Read(run)
	if err != nil {
		return badInput(err)
	}
	for _, input := range saved.Job.Inputs {
		if sameFile(folder, filepath.Dir(input.Path)) && strings.HasPrefix(input.Name, languagemodel.InputInit+"/") {
			return badInput(fmt.Errorf("cannot write %s: it is the run's model.init, which the run needs to resume and to be verified", folder))
		}
	}
	if languagemodel.KeysOf(saved.Metadata).Own != nil {
		return badInput(languagemodel.ErrNotLlama)
	}
	model, err := languagemodel.Restore(saved, nil)
	if err != nil {
		return badInput(fmt.Errorf("%s: %w", run, err))
	}
	warn(command, model.Warnings)
	if err := model.WriteHuggingFace(folder); err != nil {
		return badInput(fmt.Errorf("cannot write %s: %w", folder, err))
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), "%s: a Llama model of %s, with its tokeniser\n", report.Printable(folder), plural(model.Parameters(), "weight"))
	return err
}
