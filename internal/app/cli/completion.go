package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/internal/app/report"
)

var (
	completeNothing = cobra.NoFileCompletions
	completeFiles   = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	completeFolders = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
)

func completeEnding(ending string) cobra.CompletionFunc {
	return cobra.FixedCompletions([]string{ending}, cobra.ShellCompDirectiveFilterFileExt)
}

func completeWords(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// completions says what the shell offers for each placeholder in the help of a command or a flag.
// An entry that begins with a command's name holds for that command alone.
var completions = map[string]cobra.CompletionFunc{
	"RUN":       completeFolders,
	"DIR":       completeFolders,
	"FILE":      completeFiles,
	"PATH":      completeFiles,
	"JOB.toml":  completeEnding("toml"),
	"A.npy":     completeEnding("npy"),
	"B.npy":     completeEnding("npy"),
	"KEY=VALUE": completeKeys(trainingKeys),

	"eval KEY=VALUE":    completeKeys(slices.Sorted(maps.Keys(spellingExamples))),
	"predict KEY=VALUE": completeKeys(slices.Sorted(maps.Keys(spellingExamples))),
	"eval RUN":          completeFiles, // It may be an exported file.
	"generate RUN":      completeFiles,
	"predict RUN":       completeFiles,
	"export FORMAT":     completeWords(slices.Sorted(maps.Keys(exporters))...),
	"summaries FORMAT":  completeWords(string(report.Table), string(report.CSV), string(report.JSON)),
	"matmul HOW":        completeWords("concat", "sum", "mean"),
}

// trainingKeys repeats the keys that package train keeps to itself. A test holds it to the manual.
var trainingKeys = strings.Fields(`
	seed replicas batch epochs steps patience validate_every gradient_dtype audit checkpoint_every
	data.train data.target data.targets data.train_labels data.validation data.validation_labels data.validation_fraction
	data.decimal data.task data.columns data.missing data.encoding data.date_order data.text_buckets data.tokenizer
	data.not_missing data.quoting data.century_start data.split_by data.split_after data.weight
	data.image_size data.flip data.shift
	model.kind model.hidden model.dropout model.embedding model.init model.freeze model.channels model.blocks model.stem model.context
	model.layers model.width model.heads model.kv_heads model.head_size model.inner model.rope_theta model.norm_eps model.tie_embeddings model.lora
	loss.balance loss.class_weights
	optimizer.kind optimizer.lr optimizer.weight_decay optimizer.momentum optimizer.betas optimizer.groups optimizer.clip_norm
	optimizer.warmup optimizer.schedule optimizer.step_size optimizer.gamma
	summaries.every`)

func completeKeys(known []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (keys []string, _ cobra.ShellCompDirective) {
		if strings.Contains(typed, "=") {
			return nil, cobra.ShellCompDirectiveDefault
		}
		for _, key := range known {
			if strings.HasPrefix(key, typed) {
				keys = append(keys, key+"=")
			}
		}
		return keys, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}

// addCompletion completes the arguments and flags of root's commands, and adds the completion command.
func addCompletion(root *cobra.Command) {
	for _, command := range root.Commands() {
		command.ValidArgsFunction = completeArgument
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			placeholder, _ := pflag.UnquoteUsage(flag)
			complete := completionOf(command, placeholder)
			if choice, ok := flag.Value.(*choice); ok {
				complete = completeWords(choice.words...)
			}
			_ = command.RegisterFlagCompletionFunc(flag.Name, complete) // It fails only for an unknown or repeated flag.
		})
	}

	root.InitDefaultCompletionCmd()
	completion := subcommand(root, "completion")
	// Cobra refuses an unknown shell only if the command itself can run.
	completion.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	completion.Example = "  source <(lockstep completion bash)"
	for shell, example := range map[string]string{
		"bash":       completion.Example,
		"zsh":        "  source <(lockstep completion zsh)",
		"fish":       "  lockstep completion fish | source",
		"powershell": "  lockstep completion powershell | Out-String | Invoke-Expression",
	} {
		subcommand(completion, shell).Example = example
	}
}

func completionOf(command *cobra.Command, placeholder string) cobra.CompletionFunc {
	for _, entry := range []string{command.Name() + " " + placeholder, placeholder} {
		if complete, ok := completions[entry]; ok {
			return complete
		}
	}
	return completeNothing
}

// completeArgument finds the next argument's placeholder in a usage line such as "compare RUN RUN...".
func completeArgument(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	beforeFlags, _, _ := strings.Cut(command.Use, " -")
	for i, word := range strings.Fields(beforeFlags)[1:] {
		if i == len(args) || strings.Contains(word, "...") {
			return completionOf(command, strings.Trim(word, "[]."))(command, args, typed)
		}
	}
	return completeNothing(command, args, typed)
}
