package cli_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// startEndless starts a run that lasts until it is stopped, and returns its two workers' process IDs.
func startEndless(f folder) (*testbed.Process, []int) {
	p := f.start("train", "job.toml", "--json", "--run", "my run", "--workers", "2", "--set", "steps=1000000000")
	pids := []int{p.Next("worker_joined").PID, p.Next("worker_joined").PID}
	p.Next("step")
	return p, pids
}

// requireGone polls, since only a process's parent can wait for it.
func requireGone(t *testing.T, pids []int) {
	t.Helper()
	for _, pid := range pids {
		require.Eventuallyf(t, func() bool {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			return err != nil || strings.Contains(string(status), "(zombie)")
		}, time.Minute, 5*time.Millisecond, "worker %d lives on", pid)
	}
}

func TestNoWorkerOutlivesAKilledLauncherNotEvenAFrozenOne(t *testing.T) {
	t.Parallel()
	p, workers := startEndless(newSmallJob(t))
	require.NoError(t, syscall.Kill(workers[0], syscall.SIGSTOP))
	require.NoError(t, p.Cmd.Process.Kill())
	requireGone(t, workers)
}

func TestAWorkerExitsWhenItsStandardInputCloses(t *testing.T) {
	// The test's processes have an empty standard input.
	o := newFolder(t).start("worker", "--lifeline", "--join", testbed.FreeAddress(t), "--patience", "1h").Wait()
	assert.Zero(t, o.Status, o.Stderr)
}

func TestASecondTrainerOnOneFolderIsRefused(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	first, _ := startEndless(f)
	for _, args := range [][]string{{"train", "job.toml", "--run", "my run"}, {"train", "--run", "my run"}} {
		o := f.start(args...).Wait()
		assert.Equal(t, 2, o.Status)
		assert.Contains(t, o.Stderr, "my run")
	}
	first.Next("step")
}

func TestAClosedPipeEndsCommandsQuietly(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	p, workers := startEndless(f)
	require.NoError(t, p.Pipe.Close())
	assert.NotContains(t, p.Wait().Stderr, "lockstep:")
	requireGone(t, workers)

	// More than a pipe holds, so that the command is still writing.
	f.run("train", "job.toml", "--run", "long", "--set", "steps=700")
	p = f.start("summaries", "long", "--format", "json")
	require.NoError(t, p.Pipe.Close())
	o := p.Wait()
	assert.Empty(t, o.Stderr)
	assert.Equal(t, "signal: broken pipe", p.Cmd.ProcessState.String())
}
