package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
)

type generateFlags struct {
	extensions Extensions
	prompt     string
	sampling   languagemodel.Sampling
}

func generateCommand(x Extensions) *cobra.Command {
	f := generateFlags{extensions: x}
	command := &cobra.Command{
		Use:   "generate RUN",
		Short: "Continue a text with a language model",
		Long: `Write the prompt, and then a language model's continuation of it. The same
--seed gives the same text on every CPU.

RUN is a run's folder, an exported file, or a Hugging Face checkpoint's folder.`,
		Example: `  lockstep generate runs/book --prompt Once --tokens 200
  lockstep generate book-model --prompt Chapter --temperature 0`,
		Args: arguments(1, 1),
		RunE: f.run,
	}
	flags := command.Flags()
	flags.StringVar(&f.prompt, "prompt", "", "begin with `TEXT`")
	flags.IntVar(&f.sampling.Tokens, "tokens", 200, "generate at most `N` tokens")
	flags.Float64Var(&f.sampling.Temperature, "temperature", 0.8, "a higher `T` gives more varied text; 0 always takes the likeliest token")
	flags.IntVar(&f.sampling.TopK, "top-k", 0, "choose among the `K` likeliest tokens (default: all)")
	flags.Uint64Var(&f.sampling.Seed, "seed", 0, "the `SEED` of the random choices")
	return command
}

func (f *generateFlags) run(command *cobra.Command, args []string) error {
	if err := cmp.Or(f.sampling.Check(), checkKernel()); err != nil {
		return badInput(err)
	}
	model, err := languagemodel.Load(args[0], f.extensions.modelKinds())
	if err != nil {
		return badInput(err)
	}
	warn(command, model.Warnings)
	prompt, err := model.Prompt(f.prompt)
	if err != nil {
		return badInput(err)
	}
	if len(prompt) > model.Reach() {
		warn(command, []string{fmt.Sprintf("the prompt has %d tokens, and the model reads only the last %d", len(prompt), model.Reach())})
	}
	out := report.NewProse(command.OutOrStdout())
	signalsOf(command.Context()).catch()
	signalsOf(command.Context()).beforeExit(out.End)
	defer out.End()
	if _, err := io.WriteString(out, strings.ToValidUTF8(f.prompt, "\uFFFD")); err != nil {
		return err
	}
	return model.Generate(command.Context(), out, prompt, f.sampling)
}
