package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/app/supervisor"
)

// launchFlags are the flags of the commands that start their own workers.
type launchFlags struct {
	runFlags
	extensions       Extensions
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
		s.resume = func(dir string) string { return "lockstep train --run " + shellWord(dir) }
	}

	threads := int(f.threads)
	if threads == 0 {
		threads = shareOfCores(runtime.GOMAXPROCS(0), int(f.workers), config.Job.Replicas)
	}
	workers := &supervisor.Supervisor{
		Workers:    int(f.workers),
		Args:       append(f.logs.args(), "--threads", strconv.Itoa(threads)),
		Secret:     config.Secret,
		Startup:    f.extensions.Startup,
		Console:    s.console,
		Logger:     config.Logger,
		Progress:   s.furthestStep.Load,
		BeforeExit: signalsOf(command.Context()).beforeExit,
	}
	s.launch = func(ctx context.Context, c *coordinator.Coordinator) error {
		s.console.Notef("%s: %s on %s of %s", doing,
			plural(config.Job.Replicas, "replica"), plural(workers.Workers, "worker"), plural(threads, "thread"))
		workers.Status = c.Status
		return workers.Run(ctx, c.Address())
	}
	return s.run(command.Context())
}

// shareOfCores leaves none for the workers beyond the replicas, which are spares.
func shareOfCores(cores, workers, replicas int) int {
	return max(1, cores/min(workers, replicas))
}
