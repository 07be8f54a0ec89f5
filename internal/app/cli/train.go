package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/imagefolder"
	"github.com/lockstep/lockstep/internal/data/table"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/network/mirror"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/store"
)

var (
	tableName = regexp.MustCompile(`(?i)\.([ct]sv|parquet)(\.gz)?$`)
	textName  = regexp.MustCompile(`(?i)\.(txt|jsonl)(\.gz)?$`)
)

type trainFlags struct {
	launcher      launchFlags
	data, targets repeated
}

func trainCommand(x Extensions) *cobra.Command {
	f := trainFlags{launcher: launchFlags{extensions: x}}
	command := &cobra.Command{
		Use:   "train [JOB.toml]",
		Short: "Train a model on this machine",
		Long: `Train a model on this machine. This starts a coordinator and its worker
processes, and keeps the run in a folder. The result is the same for any
--workers and --threads.

Say what to train on with --data, or with a job file in TOML. With neither, the
run in --run is resumed. If there is none, the built-in digits are learned.

--set changes any key of the job. These are the usual ones:
  epochs=N, steps=N       the length (default: chosen from the data)
  batch=N                 the rows in each step
  optimizer.lr=RATE       the learning rate
  model.kind=KIND         mlp, linear, text, cnn, resnet or transformer
  data.task=language      train a language model on a text
  data.validation=FILE    the rows to validate on (default: a fifth is held out)
The manual's docs/job-file.md has them all.

With no length, the batch, the learning rate and early stopping are also chosen
from the data, and the run cannot be made longer later. With a length, they get
plain defaults, and a later --set can raise the length.`,
		Example: `  lockstep train --workers 3
  lockstep train --data customers.csv --target churned --run runs/churn
  lockstep train --data photos/ --run runs/photos
  lockstep train --data book.txt --set data.task=language --run runs/book
  lockstep train job.toml --run runs/first --set epochs=5
  lockstep train --run runs/first --set epochs=10    # resume it, and make it longer`,
		Args:   f.checkArguments,
		PreRun: catchSignals,
		RunE:   f.run,
	}
	f.launcher.addTo(command, "keep the run in `DIR`, or resume the one there (default: a new folder under runs/)")
	f.launcher.common.addSetTo(command)
	f.launcher.common.addMetricsTo(command)
	flags := command.Flags()
	flags.Var(&f.data, "data", "train on `FILE`: a table, a text or a folder of images; can be repeated for a table")
	flags.Var(&f.targets, "target", "predict this `COLUMN` of the table")
	return command
}

// checkArguments explains the files that a shell has made of a pattern after --data.
func (f *trainFlags) checkArguments(command *cobra.Command, args []string) error {
	if len(f.data) > 0 && len(args) > 0 && table.HasName(args[0]) {
		return fmt.Errorf("unexpected argument %q; give each file its own --data, or put a pattern in quotes, as in --data 'parts/*.csv'", args[0])
	}
	return arguments(0, 1)(command, args)
}

func (f *trainFlags) run(command *cobra.Command, args []string) error {
	stop := watchCaching(command)
	t, err := f.task(args)
	stop()
	if err != nil {
		return badInput(f.explain(err, args))
	}
	if len(args) == 0 && t.job.Program == "train" && len(t.job.Inputs) == 0 { // The user may have mistyped the --run to resume.
		t.notes = append(t.notes, "data: the built-in digits, as there is no --data and no job file")
	}
	return f.launcher.launch(command, t)
}

// explain answers in flags where the user has given data and no job file.
func (f *trainFlags) explain(err error, args []string) error {
	if len(args) == 0 && len(f.data) > 0 && errors.Is(err, models.ErrNoTarget) {
		return explainNoTarget(f.data[0])
	}
	if len(f.targets) > 1 && errors.Is(err, data.ErrSeveralTargets) {
		return fmt.Errorf("--target is given %d times, but this model predicts one column; several need a model with its own task", len(f.targets))
	}
	if len(args) == 0 {
		return err
	}
	switch info, statErr := os.Stat(args[0]); {
	case statErr == nil && info.IsDir():
		return fmt.Errorf("%s is a folder, not a job file; give a folder of images with --data, or a run's with --run", args[0])
	case textName.MatchString(args[0]):
		return fmt.Errorf("%w; to train on a text, use: lockstep train --data %s --set data.task=language", err, shellWord(args[0]))
	}
	return err
}

func explainNoTarget(path string) error {
	if _, err := os.Stat(path); err != nil && !table.IsPattern(path) { // A folder would have needed no target.
		return fmt.Errorf("--data: %w", err)
	}
	if imagefolder.IsPicture(path) {
		return fmt.Errorf("%s is one image; give --data a folder that has a subfolder of images for each class", path)
	}
	return errors.New("--data FILE needs --target COLUMN for a table, or --set data.task=language for a text")
}

// task reads the job from the first of these that is given: the job file, --data, or the run in --run.
// With none of them, --set alone describes the job, which by default learns the built-in digits.
func (f *trainFlags) task(args []string) (task, error) {
	if len(args) > 0 && tableName.MatchString(args[0]) {
		return task{}, fmt.Errorf("%s is a table, not a job file; use: lockstep train --data %s --target COLUMN", args[0], shellWord(args[0]))
	}
	if len(f.data) == 0 && len(f.targets) > 0 {
		return task{}, errors.New("--target COLUMN needs --data FILE: the table whose column it is")
	}
	var sets []string
	if len(f.data) > 0 {
		sets = append(sets, "data.train="+tomlStrings(f.data))
	}
	if len(f.targets) == 1 {
		sets = append(sets, "data.target="+tomlStrings(f.targets))
	} else if len(f.targets) > 1 {
		sets = append(sets, "data.targets="+tomlStrings(f.targets))
	}
	sets = append(sets, f.launcher.common.sets...)
	programs, dir := f.launcher.extensions.programs(), f.launcher.common.dir
	switch {
	case len(args) > 0:
		return programs.readFile(args[0], sets, dir)
	case len(f.data) > 0 || dir == "":
		return programs.readSets(sets, dir)
	}
	run, err := store.Read(dir)
	if errors.Is(err, store.ErrNotARun) {
		return programs.readSets(sets, "") // If the folder holds other files, the coordinator refuses it later.
	}
	if err != nil {
		return task{}, err
	}
	stored, err := run.Describe()
	if err != nil {
		return task{}, err
	}
	// A standby's folder has the inputs themselves, and the files that they were made from may be on a machine that is lost.
	job, mirrored := mirror.UseOwnInputs(dir, stored.Job)
	if mirrored && len(sets) == 0 {
		_, err := programs.find(job.Program)
		return task{job: job, output: runOutput{}}, err
	}
	t, err := programs.readStored(stored.Job, sets)
	if mirrored && errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; a change with --set needs the job's data, so name its place too, as in --set data.train=PATH; "+
			"the standby's copies, which serve for a table or an array, are in %s", err, filepath.Join(dir, runfolder.Inputs))
	}
	return t, err
}
