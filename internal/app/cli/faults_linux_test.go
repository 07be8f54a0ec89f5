package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

const endless = "steps=1000000000"

// newDirectJob has a gradient of 150 KiB, enough for up to four workers to exchange it directly.
func newDirectJob(t *testing.T) folder {
	f := newEpochJob(t)
	f.Write("job.toml", strings.NewReplacer("batch = 3", "batch = 10", "hidden = [4]", "hidden = [192, 192]").Replace(smallJob))
	return f
}

// leash shrinks the pipe of events, so that the run gets at most about 150 steps ahead of the test.
func leash(t *testing.T, p *testbed.Process) *testbed.Process {
	_, err := unix.FcntlInt(p.Pipe.Fd(), unix.F_SETPIPE_SZ, 4096)
	require.NoError(t, err)
	return p
}

// asJob starts commands in a process group of their own, as a shell does.
func (f folder) asJob() folder {
	f.Attributes = &syscall.SysProcAttr{Setpgid: true}
	return f
}

// requireCalmEnding stops an endless run in "my run", finishes it, and compares it with a calm one.
func (f folder) requireCalmEnding(p *testbed.Process, flags ...string) {
	f.T.Helper()
	p.Signal(p.Cmd.Process.Pid, syscall.SIGTERM)
	o := p.Wait()
	require.Equal(f.T, 143, o.Status, o.Stderr)
	f.finishLikeCalm(o, flags...)
}

// finishLikeCalm adds a few steps to the stopped run in "my run", and returns the step that it resumed after.
func (f folder) finishLikeCalm(stopped testbed.Outcome, flags ...string) int {
	f.T.Helper()
	length := fmt.Sprint("steps=", stopped.FurthestStep()+3)
	o := f.run("train", "--json", "--run", "my run", "--set", length)
	require.Equal(f.T, f.calm(append(flags, "--set", length)...), f.ending("my run", o))
	return o.Events("step")[0].Step - 1
}

// Each of the first workers is killed in turn, so replica 0's host is among them.
func TestKilledWorkersAreReplacedAndTheBitsStay(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t)
	p, workers := startEndless(f)
	for _, pid := range workers {
		p.Signal(pid, syscall.SIGKILL)
		left, joined := p.Next("worker_left"), p.Next("worker_joined")
		assert.Equal(t, pid, left.PID)
		assert.Equal(t, left.Name, joined.Name)
		assert.NotContains(t, workers, joined.PID)
		p.StepOn(2)
	}
	f.requireCalmEnding(p)
}

func TestTheRunGoesOnWithoutAFrozenWorkerAndTakesItBack(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t)
	p, workers := startEndless(f)
	for _, pid := range workers {
		p.Signal(pid, syscall.SIGSTOP)
		for range 10 {
			p.StepOn(1)
		}
		p.Signal(pid, syscall.SIGCONT)
		p.StepOn(2)
	}
	f.requireCalmEnding(p)
}

func TestWorkersThatWereGivenUpJoinAgainWhenTheyWake(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t)
	p, workers := startEndless(f)
	for _, pid := range workers {
		p.Signal(pid, syscall.SIGSTOP)
	}
	for range workers {
		assert.Contains(t, p.Next("worker_left").Reason, "heartbeat")
	}
	for _, pid := range workers {
		p.Signal(pid, syscall.SIGCONT)
		assert.Equal(t, pid, p.Next("worker_joined").PID)
	}
	p.StepOn(2)
	f.requireCalmEnding(p)
	assert.Contains(t, p.Wait().Stderr, "Waiting: ")
}

func TestAJoinerThatFreezesHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t)
	// A state of megabytes, so that the copy outlasts the signal's way.
	large := []string{"--set", "model.hidden=[600, 600]", "--set", "replicas=2"}
	p := f.start(append([]string{"coordinator", "job.toml", "--json", "--run", "my run", "--set", endless}, large...)...)
	address := p.Next("listening").Address
	first := f.start("worker", "--join", address, "--threads", "1")
	p.Next("step")
	f.start("worker", "--join", address, "--threads", "1")
	joiner := p.Next("worker_joined").PID
	p.Signal(joiner, syscall.SIGSTOP)
	for range 5 {
		p.StepOn(1)
	}
	p.Signal(joiner, syscall.SIGCONT)
	// On a busy machine the joiner may be no gain. Either verdict shows that it has woken and been timed.
	for e := range p.Events() {
		if e.Workers == 2 || e.Event == "worker_spare" {
			break
		}
	}
	first.Kill()
	assert.NotEqual(t, joiner, p.Next("worker_left").PID)
	p.StepOn(1)
	f.requireCalmEnding(p, large...)
}

// Not parallel, so that no other test takes the port while the coordinator is away.
func TestWorkersFindARestartedCoordinatorOnAnyPort(t *testing.T) {
	f := newDirectJob(t)
	start := func(listen, length string) *testbed.Process {
		return f.start("coordinator", "job.toml", "--json", "--run", "run", "--min-workers", "2",
			"--listen", listen, "--set", length, "--set", "checkpoint_every=10ms")
	}
	first := start("127.0.0.1:0", endless)
	address := first.Next("listening").Address
	workers := []*testbed.Process{f.start("worker", "--join", address, "--threads", "1"), f.start("worker", "--join", address, "--threads", "1")}
	saved := first.Next("checkpoint").Step
	first.Next("step")
	first.Kill()

	second := start(address, endless)
	assert.GreaterOrEqual(t, second.Next("resumed").Step, saved)
	second.Next("checkpoint")
	second.Next("step")
	elsewhere := testbed.FreeAddress(t)
	length := fmt.Sprint("steps=", second.Kill().FurthestStep()+10)

	o := start(elsewhere, length).Succeed()
	assert.Len(t, o.Events("resumed"), 1)
	for _, worker := range workers {
		worker.Succeed()
	}
	assert.Equal(t, f.calm("--set", length), f.ending("run", o))
}

func TestAWorkerGivesUpOnAKilledCoordinatorAndTheRunResumesWithoutIt(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t).with("LOCKSTEP_SECRET=so that it joins no other test's run")
	p := f.start("coordinator", "job.toml", "--json", "--run", "my run", "--set", endless)
	worker := f.start("worker", "--join", p.Next("listening").Address, "--patience", "2s")
	p.Next("step")
	killed := p.Kill()
	o := worker.Wait()
	assert.Equal(t, 1, o.Status)
	assert.Contains(t, o.Stderr, "no coordinator for 2s")
	f.finishLikeCalm(killed)
}

// freezeInCheckpoint returns with the launcher stopped while a checkpoint is written but not yet renamed.
func freezeInCheckpoint(t *testing.T, p *testbed.Process, run string) {
	writing := func() bool {
		entries, _ := os.ReadDir(filepath.Join(run, "checkpoints"))
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), ".safetensors") })
	}
	for pid := p.Cmd.Process.Pid; ; p.Signal(pid, syscall.SIGCONT) {
		p.Until("step", func(testbed.Event) bool { return writing() })
		p.Signal(pid, syscall.SIGSTOP)
		require.NoError(t, unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED, nil))
		if writing() {
			return
		}
	}
}

func TestAKilledLauncherResumesOnAnyNumberOfWorkers(t *testing.T) {
	t.Parallel()
	f := newEpochJob(t) // thousands of steps in all, so a small one
	const length = "steps=400"
	want := f.calm("--set", length)
	for _, moment := range []struct {
		name, checkpointEvery string
		reach                 func(t *testing.T, p *testbed.Process, run string)
	}{
		{"before the first step", "1h", func(_ *testing.T, p *testbed.Process, _ string) { p.Next("listening") }},
		{"before the first checkpoint", "1h", func(_ *testing.T, p *testbed.Process, _ string) { p.Next("step") }},
		{"during a checkpoint", "1ns", freezeInCheckpoint},
		{"at the end of an epoch", "1ns", func(_ *testing.T, p *testbed.Process, _ string) {
			p.Next("checkpoint")
			p.Until("step", func(e testbed.Event) bool { return e.Step%stepsPerEpoch == 0 })
		}},
	} {
		t.Run(moment.name, func(t *testing.T) {
			f := f
			f.T = t
			run := filepath.Join(f.Path, moment.name)
			command := []string{"train", "job.toml", "--json", "--set", length, "--set", "checkpoint_every=" + moment.checkpointEvery}
			p := leash(t, f.start(append(command, "--run", run, "--workers", "2")...))
			moment.reach(t, p, run)
			saved := 0
			for _, e := range p.Kill().Events("checkpoint") {
				saved = e.Step
			}
			copied := run + ", copied"
			require.NoError(t, os.CopyFS(copied, os.DirFS(run)))

			for run, args := range map[string][]string{run: append(command, "--workers", "3"), copied: {"train", "--json"}} {
				o := f.run(append(args, "--run", run)...)
				assert.Greater(t, o.Events("step")[0].Step, saved)
				assert.Equal(t, want, f.ending(run, o))
			}
		})
	}
}

func TestASignalToTheWholeGroupSavesACheckpointAndSaysHowToResume(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		f := newDirectJob(t)
		p, workers := startEndless(f.asJob())
		p.Signal(-p.Cmd.Process.Pid, signal)
		o := p.Wait()
		assert.Equal(t, 128+int(signal), o.Status)
		assert.Contains(t, o.Stderr, "to resume: lockstep train --run 'my run'\n")
		assert.Empty(t, o.Events("worker_left"), "the signal must not reach the workers")
		requireGone(t, workers)
		assert.Equal(t, o.FurthestStep(), f.finishLikeCalm(o), "no step is lost on signal "+strconv.Itoa(int(signal)))
	}
}

func TestASecondSignalStopsAtOnce(t *testing.T) {
	t.Parallel()
	f, requireEmpty := newDirectJob(t).withTemp()
	p, workers := startEndless(f)
	for _, pid := range workers {
		p.Signal(pid, syscall.SIGSTOP) // so that no checkpoint can be had
	}
	// Two of one kind could merge into one.
	p.Signal(p.Cmd.Process.Pid, syscall.SIGINT)
	p.Signal(p.Cmd.Process.Pid, syscall.SIGTERM)
	o := p.Wait()
	assert.Contains(t, []int{130, 143}, o.Status)
	assert.NotContains(t, o.Stderr, "to resume")
	requireGone(t, workers)
	requireEmpty()
	f.finishLikeCalm(o)
}
