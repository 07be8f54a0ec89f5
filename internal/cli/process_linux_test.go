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
)

// startEndless starts a run that lasts until it is stopped, and returns its two workers' process IDs.
func startEndless(f folder) (*process, []int) {
	p := f.start("train", "job.toml", "--json", "--run", "my run", "--workers", "2", "--set", "steps=1000000000")
	pids := []int{p.next("worker_joined").PID, p.next("worker_joined").PID}
	p.next("step")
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
	require.NoError(t, p.cmd.Process.Kill())
	requireGone(t, workers)
}

func TestAWorkerExitsWhenItsLifelineCloses(t *testing.T) {
	// The test's processes have an empty standard input.
	o := newFolder(t).start("worker", "--lifeline", "--join", freeAddress(t), "--patience", "1h").wait()
	assert.Zero(t, o.status, o.stderr)
}

func TestASecondTrainerOnOneFolderIsRefused(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	first, _ := startEndless(f)
	for _, args := range [][]string{{"train", "job.toml", "--run", "my run"}, {"train", "--run", "my run"}} {
		o := f.start(args...).wait()
		assert.Equal(t, 2, o.status)
		assert.Contains(t, o.stderr, "my run")
	}
	first.next("step")
}

func TestAClosedPipeEndsCommandsQuietly(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	p, workers := startEndless(f)
	require.NoError(t, p.pipe.Close())
	assert.NotContains(t, p.wait().stderr, "lockstep:")
	requireGone(t, workers)

	// More than a pipe holds, so that the command is still writing.
	f.run("train", "job.toml", "--run", "long", "--set", "steps=700")
	p = f.start("summaries", "long", "--format", "json")
	require.NoError(t, p.pipe.Close())
	o := p.wait()
	assert.Empty(t, o.stderr)
	assert.Equal(t, "signal: broken pipe", p.cmd.ProcessState.String())
}
