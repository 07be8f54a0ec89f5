package cli

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/store"
)

var tableName = regexp.MustCompile(`(?i)\.[ct]sv(\.gz)?$`)

type trainFlags struct {
	launcher     launchFlags
	data, target string
}

func trainCommand(x Extensions) *cobra.Command {
	f := trainFlags{launcher: launchFlags{extensions: x}}
	command := &cobra.Command{
		Use:   "train [JOB.toml]",
		Short: "Train a model on this machine",
		Long: `Train a model on this machine, with a coordinator and its worker processes.
The result does not depend on --workers or --threads.

With no job, it goes on with the run in --run, or else learns the built-in digits.`,
		Example: `  lockstep train --workers 3
  lockstep train job.toml --run runs/first --set optimizer.lr=3e-4
  lockstep train --run runs/first --set epochs=10
  lockstep train --data table.csv --target label`,
		Args:   arguments(0, 1),
		PreRun: catchSignals,
		RunE:   f.run,
	}
	f.launcher.addTo(command, "keep the run in `DIR`, or resume the one there (default: a new folder under runs/)")
	f.launcher.common.addSetTo(command)
	f.launcher.common.addMetricsTo(command)
	flags := command.Flags()
	flags.StringVar(&f.data, "data", "", "train on the table in `FILE`, with no need of a job file")
	flags.StringVar(&f.target, "target", "", "the `COLUMN` of --data to predict")
	return command
}

func (f *trainFlags) run(command *cobra.Command, args []string) error {
	t, err := f.task(args)
	if err != nil {
		return badInput(err)
	}
	return f.launcher.launch(command, t)
}

// task reads the job from the first of these that is given: the job file, --data, or the run in --run.
// With none of them, --set alone describes the job, which by default learns the built-in digits.
func (f *trainFlags) task(args []string) (task, error) {
	if len(args) > 0 && tableName.MatchString(args[0]) {
		return task{}, fmt.Errorf("%s is a table, not a job file; use: lockstep train --data %s --target COLUMN", args[0], shellWord(args[0]))
	}
	if (f.data == "") != (f.target == "") {
		return task{}, errors.New("--data FILE and --target COLUMN go together: the table, and its column to predict; for several targets or none, use --set data.train=FILE")
	}
	var sets []string
	if f.data != "" {
		sets = []string{"data.train=" + tomlString(f.data), "data.target=" + tomlString(f.target)}
	}
	sets = append(sets, f.launcher.common.sets...)
	programs, dir := f.launcher.extensions.programs(), f.launcher.common.dir
	switch {
	case len(args) > 0:
		return programs.readFile(args[0], sets)
	case f.data != "" || dir == "":
		return programs.readSets(sets)
	}
	run, err := store.Read(dir)
	if errors.Is(err, store.ErrNotARun) {
		return programs.readSets(sets) // If the folder holds other files, the coordinator refuses it later.
	}
	if err != nil {
		return task{}, err
	}
	stored, err := run.Describe()
	if err != nil {
		return task{}, err
	}
	return programs.readStored(stored.Job, sets)
}
