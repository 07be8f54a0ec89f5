package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/data/imagefolder"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/network/mirror"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/store"
)

var (
	tableName = regexp.MustCompile(`(?i)\.[ct]sv(\.gz)?$`)
	textName  = regexp.MustCompile(`(?i)\.(txt|jsonl)(\.gz)?$`)
)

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
  lockstep train --data table.csv --target label
  lockstep train --data photos/ --run runs/photos
  lockstep train --data book.txt --set data.task=language --run runs/book`,
		Args:   arguments(0, 1),
		PreRun: catchSignals,
		RunE:   f.run,
	}
	f.launcher.addTo(command, "keep the run in `DIR`, or resume the one there (default: a new folder under runs/)")
	f.launcher.common.addSetTo(command)
	f.launcher.common.addMetricsTo(command)
	flags := command.Flags()
	flags.StringVar(&f.data, "data", "", "train on the table, the text or the folder of images in `FILE`, with no need of a job file")
	flags.StringVar(&f.target, "target", "", "the `COLUMN` of --data to predict")
	return command
}

func (f *trainFlags) run(command *cobra.Command, args []string) error {
	stop := watchCaching(command)
	t, err := f.task(args)
	stop()
	if err != nil {
		return badInput(f.explain(err, args))
	}
	return f.launcher.launch(command, t)
}

// explain answers in flags where the user has given data and no job file.
func (f *trainFlags) explain(err error, args []string) error {
	if len(args) == 0 && f.data != "" && errors.Is(err, models.ErrNoTarget) {
		return explainNoTarget(f.data)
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

func explainNoTarget(data string) error {
	if _, err := os.Stat(data); err != nil { // A folder would have needed no target.
		return fmt.Errorf("--data: %w", err)
	}
	if imagefolder.IsPicture(data) {
		return fmt.Errorf("%s is one image; give --data a folder that has a subfolder of images for each class", data)
	}
	return errors.New("--data FILE needs --target COLUMN for a table, or --set data.task=language for a text")
}

// task reads the job from the first of these that is given: the job file, --data, or the run in --run.
// With none of them, --set alone describes the job, which by default learns the built-in digits.
func (f *trainFlags) task(args []string) (task, error) {
	if len(args) > 0 && tableName.MatchString(args[0]) {
		return task{}, fmt.Errorf("%s is a table, not a job file; use: lockstep train --data %s --target COLUMN", args[0], shellWord(args[0]))
	}
	if f.data == "" && f.target != "" {
		return task{}, errors.New("--target COLUMN needs --data FILE: the table whose column it is")
	}
	var sets []string
	if f.data != "" {
		sets = append(sets, "data.train="+tomlString(f.data))
	}
	if f.target != "" {
		sets = append(sets, "data.target="+tomlString(f.target))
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
