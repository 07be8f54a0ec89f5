package cli_test

import (
	"fmt"
	"os"
	"strconv"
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

func TestWorkersAreOutOfReachOfCtrlC(t *testing.T) {
	t.Parallel()
	_, workers := startEndless(newSmallJob(t))
	for _, pid := range workers {
		group, err := syscall.Getpgid(pid)
		require.NoError(t, err)
		assert.Equal(t, pid, group)
	}
}

func TestASignalSavesACheckpointThatResumesToTheSameBits(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		f := newSmallJob(t)
		p, workers := startEndless(f)
		require.NoError(t, p.cmd.Process.Signal(signal))
		o := p.wait()
		assert.Equal(t, 128+int(signal), o.status)
		assert.Contains(t, o.stderr, "to resume: lockstep train --run 'my run'\n")
		requireGone(t, workers)

		steps := o.events("step")
		last := steps[len(steps)-1].Step
		length := "steps=" + strconv.Itoa(last+5)
		resumed := f.run("train", "--json", "--run", "my run", "--set", length)
		assert.Equal(t, last, resumed.events("resumed")[0].Step)
		assert.Equal(t, f.run("train", "job.toml", "--json", "--set", length).done().Hash, resumed.done().Hash)
	}
}

func TestASecondSignalStopsAtOnce(t *testing.T) {
	t.Parallel()
	p, workers := startEndless(newSmallJob(t))
	for _, pid := range workers {
		require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP)) // so that no checkpoint can be had
	}
	// Two of one kind could merge into one.
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGINT))
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGTERM))
	o := p.wait()
	assert.Contains(t, []int{130, 143}, o.status)
	assert.NotContains(t, o.stderr, "to resume")
	requireGone(t, workers)
}

func TestAKilledWorkerIsReplacedAndTheBitsStay(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	p, workers := startEndless(f)
	require.NoError(t, syscall.Kill(workers[0], syscall.SIGKILL))
	assert.Equal(t, workers[0], p.next("worker_left").PID)
	assert.NotContains(t, workers, p.next("worker_joined").PID)
	length := "steps=" + strconv.Itoa(p.next("step").Step)
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGTERM))
	require.Equal(t, 143, p.wait().status)

	f.run("train", "job.toml", "--run", "calm", "--set", length)
	losses := func(run string) []string { return f.run("summaries", run, "train/loss", "--format", "csv").lines }
	calm := losses("calm")
	assert.Equal(t, calm, losses("my run")[:len(calm)])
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
