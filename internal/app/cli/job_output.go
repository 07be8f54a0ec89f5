package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/store"
)

// An output is what a job produces. It holds all that a session does differently for different programs.
type output interface {
	// prepare creates what the job will write to, and completes config. It chooses the run's folder if the user named none.
	prepare(config *coordinator.Config, signals *signals) error
	// commit makes the output permanent, once the run is done.
	commit() error
	// discard removes temporary files. A session calls it last, even if prepare failed.
	discard()

	// describe says what the job is about to do.
	describe(config coordinator.Config) string
	// writeResult prints the result of a finished run, whose folder is now dir.
	writeResult(w io.Writer, job store.Job, result store.Result, dir string) error
	// onStop says what happens if the job is stopped early.
	onStop() stopBehavior
}

// A stopBehavior says what happens to a job that is stopped early.
type stopBehavior struct {
	when      string // when the job stops after a signal, such as "at a checkpoint"
	resumable bool
	loss      string // what the user loses, if the job is not resumable
}

// runOutput is the output of training and of users' programs: the run's folder, with its checkpoints and summaries.
// The coordinator writes the folder, so there is nothing to commit or discard.
type runOutput struct{}

func (runOutput) prepare(config *coordinator.Config, _ *signals) (err error) {
	if config.Dir == "" {
		config.Dir, err = newRunFolder(runsFolder, time.Now())
	}
	return err
}

func (runOutput) commit() error { return nil }
func (runOutput) discard()      {}

func (runOutput) describe(config coordinator.Config) string {
	return fmt.Sprintf("Training %s in %s", plural(config.Job.Steps, "step"), config.Dir)
}

func (runOutput) writeResult(w io.Writer, job store.Job, result store.Result, dir string) error {
	return report.WriteResult(w, job, result, dir)
}

func (runOutput) onStop() stopBehavior { return stopBehavior{when: "at a checkpoint", resumable: true} }
