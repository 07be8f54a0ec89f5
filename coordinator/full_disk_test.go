//go:build linux || darwin

package coordinator_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

const (
	fullDiskRun = "LOCKSTEP_TEST_FULL_DISK_RUN" // the folder, in the child process
	fileLimit   = 256 << 10
)

func walkWithLongSummaries(spec replica.Spec) (replica.Program, error) {
	program, err := walk(spec)
	apply := program.Apply
	program.Apply = func(c *replica.Context, total replica.Tensors) error {
		c.Summary.Text("log", strings.Repeat("x", fileLimit/16))
		return apply(c, total)
	}
	return program, err
}

func walkWithLargeState(spec replica.Spec) (replica.Program, error) {
	program, err := walk(spec)
	if err == nil {
		program.State["ballast"], err = tensor.Zeros(tensor.Uint8, fileLimit)
	}
	return program, err
}

// The limit on a file's size stands in for the disk's. It holds for a whole process, so a child meets it.
func TestFullDiskEndsTheRunWhichThenResumes(t *testing.T) {
	const savedSteps, steps = 3, 40
	for name, c := range map[string]struct {
		factory replica.Factory
		want    string
	}{
		"database":   {walkWithLongSummaries, `^step \d+: .*writing run\.db: .*file too large`},
		"checkpoint": {walkWithLargeState, `^step \d+: .*writing a checkpoint: .*file too large`},
	} {
		t.Run(name, func(t *testing.T) {
			if dir := os.Getenv(fullDiskRun); dir != "" {
				var was syscall.Rlimit
				require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &was))
				require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: fileLimit, Max: was.Max}))
				config := walkOf(dir, steps)
				config.Job.CheckpointEvery = time.Nanosecond
				s := serve(t, config, 2, c.factory)
				require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &was))
				require.Error(t, s.err)
				require.Regexp(t, c.want, s.err.Error())
				for _, err := range s.workers {
					require.ErrorContains(t, err, "file too large")
				}
				return
			}
			dir := t.TempDir()
			mustFinish(t, walkOf(dir, savedSteps), 1, c.factory)
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), fullDiskRun+"="+dir)
			output, err := child.CombinedOutput()
			require.NoError(t, err, "%s", output)

			r, err := store.Read(dir)
			require.NoError(t, err)
			stored, err := r.Describe()
			require.NoError(t, err)
			require.EqualValues(t, steps, stored.Job.Steps, "the child has had the run")
			left, err := stored.Checkpoints[len(stored.Checkpoints)-1].Load(dir)
			require.NoError(t, err)
			require.GreaterOrEqual(t, left.Step, int64(savedSteps))
			require.Equal(t, mustFinish(t, walkOf(t.TempDir(), left.Step), 1, c.factory).weights, left.WeightsSHA256())
			require.Equal(t, mustFinish(t, walkOf(t.TempDir(), steps), 1, c.factory), mustFinish(t, walkOf(dir, steps), 3, c.factory))
		})
	}
}
