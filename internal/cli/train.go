package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/train"
)

// runsFolder holds the runs that were given no folder.
const runsFolder = "runs"

var tableName = regexp.MustCompile(`(?i)\.[ct]sv(\.gz)?$`)

type trainFlags struct {
	runFlags
	workers, threads count
	data, target     string
}

func trainCommand() *cobra.Command {
	f := trainFlags{workers: 1}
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
		Args: arguments(0, 1),
		RunE: f.run,
	}
	f.addTo(command, "keep the run in `DIR`, or resume the one there (default: a new folder under runs/)")
	flags := command.Flags()
	flags.Var(&f.workers, "workers", "start `N` worker processes")
	flags.Var(&f.threads, "threads", "give each worker `T` threads (default: its share of the cores)")
	flags.StringVar(&f.data, "data", "", "train on the table in `FILE`, with no need of a job file")
	flags.StringVar(&f.target, "target", "", "the `COLUMN` of --data to predict")
	return command
}

func (f *trainFlags) run(command *cobra.Command, args []string) error {
	job, err := f.job(args)
	if err != nil {
		return badInput(err)
	}
	config, err := configure(job)
	if err != nil {
		return err
	}
	config.MinWorkers = int(f.workers)
	if config.Secret == nil {
		config.Secret = []byte(rand.Text())
	}
	if config.Dir = f.dir; config.Dir == "" {
		if config.Dir, err = newRunFolder(runsFolder, time.Now()); err != nil {
			return badInput(err)
		}
	}

	threads := int(f.threads)
	if threads == 0 {
		threads = shareOfCores(runtime.GOMAXPROCS(0), int(f.workers), config.Job.Replicas)
	}
	s := newSession(command, config, f.json)
	s.resume = "lockstep train --run " + shellWord(config.Dir)
	workers := &supervisor{
		workers:  int(f.workers),
		args:     []string{"--threads", strconv.Itoa(threads)},
		secret:   config.Secret,
		console:  s.console,
		progress: s.furthestStep.Load,
	}
	s.launch = func(ctx context.Context, address string) error {
		s.console.Notef("Training %s in %s: %s on %s of %s", plural(config.Job.Steps, "step"), config.Dir,
			plural(config.Job.Replicas, "replica"), plural(workers.workers, "worker"), plural(threads, "thread"))
		return workers.run(ctx, address)
	}
	return s.run(command.Context())
}

// job returns the job of the file, or of --data, or of the run, or else the digits.
func (f *trainFlags) job(args []string) (train.Job, error) {
	if len(args) > 0 && tableName.MatchString(args[0]) {
		return train.Job{}, fmt.Errorf("%s is a table, not a job file; use: lockstep train --data %s --target COLUMN", args[0], shellWord(args[0]))
	}
	if (f.data == "") != (f.target == "") {
		return train.Job{}, errors.New("--data FILE and --target COLUMN go together: the table, and its column to predict")
	}
	var sets []string
	if f.data != "" {
		sets = []string{"data.train=" + tomlString(f.data), "data.target=" + tomlString(f.target)}
	}
	sets = append(sets, f.sets...)
	switch {
	case len(args) > 0:
		return train.ReadJob(args[0], sets)
	case f.data != "" || f.dir == "":
		return train.ReadJob("", sets)
	}
	run, err := store.Read(f.dir)
	if errors.Is(err, store.ErrNotARun) {
		return train.ReadJob("", sets) // Opening the run refuses a folder that holds something else.
	}
	if err != nil {
		return train.Job{}, err
	}
	return train.ParseJob(run.Job().Source, sets)
}

// shareOfCores leaves none for the workers beyond the replicas, which are spares.
func shareOfCores(cores, workers, replicas int) int {
	return max(1, cores/min(workers, replicas))
}

// newRunFolder makes a folder that is named after the time, and that no other run can have.
func newRunFolder(parent string, now time.Time) (string, error) {
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	first := filepath.Join(parent, now.Format("20060102-150405"))
	for dir, n := first, 2; ; dir, n = fmt.Sprintf("%s-%d", first, n), n+1 {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}
