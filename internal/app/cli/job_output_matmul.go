package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/programs/matmul"
	"github.com/lockstep/lockstep/store"
)

// matmulOutput is the output of a matmul job: an NPY file, which appears whole or not at all.
// Checkpoints do not hold the partial result, so the job cannot be resumed.
type matmulOutput struct {
	result  *matmul.Result
	tempDir string // the run's folder, if the user named none
}

func (o *matmulOutput) prepare(config *coordinator.Config, signals *signals) (err error) {
	// Neither a closed pipe nor a second signal may leave temporary files behind.
	signals.outliveClosedPipe()
	signals.beforeExit(o.discard)

	path := o.result.Path()
	if dir, err := filepath.Abs(config.Dir); config.Dir != "" && err == nil && (dir == path || dir == filepath.Dir(path)) {
		return fmt.Errorf("cannot write %s: the folder of --run may hold only the run; write the result outside that folder", path)
	}
	if err := checkOutsideRuns(path); err != nil {
		return err
	}
	if err := o.result.Create(); err != nil {
		return err
	}
	config.OnOutput = o.result.Add
	if config.Dir != "" {
		config.Restart = true
		return nil
	}
	o.tempDir, err = os.MkdirTemp("", "lockstep-matmul-")
	config.Dir = o.tempDir
	return err
}

func (o *matmulOutput) commit() error { return o.result.Commit() }

func (o *matmulOutput) discard() {
	o.result.Discard()
	if o.tempDir != "" {
		_ = os.RemoveAll(o.tempDir)
	}
}

func (o *matmulOutput) describe(config coordinator.Config) string {
	return fmt.Sprintf("Computing %s in %s", o.result, plural(config.Job.Steps, "step"))
}

func (o *matmulOutput) writeResult(w io.Writer, _ store.Job, _ store.Result, _ string) error {
	_, err := fmt.Fprintf(w, "%s: %s\n", report.Printable(o.result.Path()), o.result)
	return err
}

func (o *matmulOutput) onStop() stopBehavior {
	return stopBehavior{when: "after this step", loss: o.result.Path() + " was not written"}
}
