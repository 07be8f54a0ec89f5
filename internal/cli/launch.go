package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

// runsFolder holds the runs that were given no folder.
const runsFolder = "runs"

// launchFlags are the flags of the commands that start their own workers.
type launchFlags struct {
	runFlags
	workers, threads count
}

func (f *launchFlags) addTo(command *cobra.Command, dirUsage string) {
	f.runFlags.addTo(command, dirUsage)
	f.workers = 1
	command.Flags().Var(&f.workers, "workers", "start `N` worker processes")
	command.Flags().Var(&f.threads, "threads", "give each worker `T` threads (default: its share of the cores)")
}

// launch runs a task on worker processes of this machine.
func (f *launchFlags) launch(command *cobra.Command, t task) error {
	s, err := newSession(command, t, f.runFlags)
	if err != nil {
		return err
	}
	defer s.close()
	config := &s.config
	config.MinWorkers = int(f.workers)
	if config.Secret == nil {
		config.Secret, config.ShareSecret = []byte(rand.Text()), true
	}
	var doing string
	if t.product != nil {
		doing = fmt.Sprintf("Computing %s in %s", t.product, plural(config.Job.Steps, "step"))
	} else {
		if config.Dir == "" {
			if config.Dir, err = newRunFolder(runsFolder, time.Now()); err != nil {
				return badInput(err)
			}
		}
		doing = fmt.Sprintf("Training %s in %s", plural(config.Job.Steps, "step"), config.Dir)
		s.resume = "lockstep train --run " + shellWord(config.Dir)
	}

	threads := int(f.threads)
	if threads == 0 {
		threads = shareOfCores(runtime.GOMAXPROCS(0), int(f.workers), config.Job.Replicas)
	}
	workers := &supervisor{
		workers:  int(f.workers),
		args:     append(f.logs.args(), "--threads", strconv.Itoa(threads)),
		secret:   config.Secret,
		console:  s.console,
		progress: s.furthestStep.Load,
	}
	s.observe = workers.absences.observe
	s.launch = func(ctx context.Context, address string) error {
		s.console.Notef("%s: %s on %s of %s", doing,
			plural(config.Job.Replicas, "replica"), plural(workers.workers, "worker"), plural(threads, "thread"))
		return workers.run(ctx, address)
	}
	return s.run(command.Context())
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
