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
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const endless = "steps=1000000000"

// newDirectJob has a gradient of 150 KiB, enough for up to four workers to exchange it directly.
func newDirectJob(t *testing.T) folder {
	f := newEpochJob(t)
	f.write("job.toml", strings.NewReplacer("batch = 3", "batch = 10", "hidden = [4]", "hidden = [192, 192]").Replace(smallJob))
	return f
}

func (p *process) signal(pid int, signal syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, syscall.Kill(pid, signal))
}

// until waits for an event of a kind that meets a condition.
func (p *process) until(kind string, met func(event) bool) event {
	p.t.Helper()
	for {
		if e := p.next(kind); met(e) {
			return e
		}
	}
}

// stepOn waits for a step from now on that so many workers computed.
func (p *process) stepOn(workers int) {
	p.t.Helper()
	now := float64(time.Now().UnixMicro()) / 1e6
	p.until("step", func(e event) bool { return e.Workers == workers && e.Time > now })
}

// leash shrinks the pipe of events, so that the run gets at most about 150 steps ahead of the test.
func (p *process) leash() *process {
	_, err := unix.FcntlInt(p.pipe.Fd(), unix.F_SETPIPE_SZ, 4096)
	require.NoError(p.t, err)
	return p
}

func (p *process) kill() outcome {
	require.NoError(p.t, p.cmd.Process.Kill())
	o := p.wait()
	require.Empty(p.t, o.events("done"), "the kill came too late")
	return o
}

// asJob starts commands in a process group of their own, as a shell does.
func (f folder) asJob() folder {
	f.attributes = &syscall.SysProcAttr{Setpgid: true}
	return f
}

// requireCalmEnding stops an endless run in "my run", finishes it, and compares it with a calm one.
func (f folder) requireCalmEnding(p *process, flags ...string) {
	f.t.Helper()
	p.signal(p.cmd.Process.Pid, syscall.SIGTERM)
	o := p.wait()
	require.Equal(f.t, 143, o.status, o.stderr)
	f.finishLikeCalm(o, flags...)
}

// finishLikeCalm adds a few steps to the stopped run in "my run", and returns the step that it resumed after.
func (f folder) finishLikeCalm(stopped outcome, flags ...string) int {
	f.t.Helper()
	length := fmt.Sprint("steps=", stopped.furthestStep()+3)
	o := f.run("train", "--json", "--run", "my run", "--set", length)
	require.Equal(f.t, f.calm(append(flags, "--set", length)...), f.ending("my run", o))
	return o.events("step")[0].Step - 1
}

func (o outcome) furthestStep() (step int) {
	for _, e := range o.events("step") {
		step = max(step, e.Step)
	}
	return step
}

// Each of the first workers is killed in turn, so replica 0's host is among them.
func TestKilledWorkersAreReplacedAndTheBitsStay(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t)
	p, workers := startEndless(f)
	for _, pid := range workers {
		p.signal(pid, syscall.SIGKILL)
		left, joined := p.next("worker_left"), p.next("worker_joined")
		assert.Equal(t, pid, left.PID)
		assert.Equal(t, left.Name, joined.Name)
		assert.NotContains(t, workers, joined.PID)
		p.stepOn(2)
	}
	f.requireCalmEnding(p)
}

func TestTheRunGoesOnWithoutAFrozenWorkerAndTakesItBack(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t)
	p, workers := startEndless(f)
	for _, pid := range workers {
		p.signal(pid, syscall.SIGSTOP)
		for range 10 {
			p.stepOn(1)
		}
		p.signal(pid, syscall.SIGCONT)
		p.stepOn(2)
	}
	f.requireCalmEnding(p)
}

func TestWorkersThatWereGivenUpJoinAgainWhenTheyWake(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t)
	p, workers := startEndless(f)
	for _, pid := range workers {
		p.signal(pid, syscall.SIGSTOP)
	}
	for range workers {
		assert.Contains(t, p.next("worker_left").Reason, "heartbeat")
	}
	for _, pid := range workers {
		p.signal(pid, syscall.SIGCONT)
		assert.Equal(t, pid, p.next("worker_joined").PID)
	}
	p.stepOn(2)
	f.requireCalmEnding(p)
	assert.Contains(t, p.stderr.String(), "Waiting: ")
}

func TestAJoinerThatFreezesHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t)
	// A state of megabytes, so that the copy outlasts the signal's way.
	large := []string{"--set", "model.hidden=[600, 600]", "--set", "replicas=2"}
	p := f.start(append([]string{"coordinator", "job.toml", "--json", "--run", "my run", "--set", endless}, large...)...)
	address := p.next("listening").Address
	f.start("worker", "--join", address, "--threads", "1")
	p.next("step")
	f.start("worker", "--join", address, "--threads", "1")
	joiner := p.next("worker_joined").PID
	p.signal(joiner, syscall.SIGSTOP)
	for range 5 {
		p.stepOn(1)
	}
	p.signal(joiner, syscall.SIGCONT)
	p.stepOn(2)
	f.requireCalmEnding(p, large...)
}

// Not parallel, so that no other test takes the port while the coordinator is away.
func TestWorkersFindARestartedCoordinatorOnAnyPort(t *testing.T) {
	f := newDirectJob(t)
	start := func(listen, length string) *process {
		return f.start("coordinator", "job.toml", "--json", "--run", "run", "--min-workers", "2",
			"--listen", listen, "--set", length, "--set", "checkpoint_every=10ms")
	}
	first := start("127.0.0.1:0", endless)
	address := first.next("listening").Address
	workers := []*process{f.start("worker", "--join", address, "--threads", "1"), f.start("worker", "--join", address, "--threads", "1")}
	saved := first.next("checkpoint").Step
	first.next("step")
	first.kill()

	second := start(address, endless)
	assert.GreaterOrEqual(t, second.next("resumed").Step, saved)
	second.next("checkpoint")
	second.next("step")
	elsewhere := freeAddress(t)
	length := fmt.Sprint("steps=", second.kill().furthestStep()+10)

	o := start(elsewhere, length).succeed()
	assert.Len(t, o.events("resumed"), 1)
	for _, worker := range workers {
		worker.succeed()
	}
	assert.Equal(t, f.calm("--set", length), f.ending("run", o))
}

func TestAWorkerGivesUpOnAKilledCoordinatorAndTheRunResumesWithoutIt(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t).with("LOCKSTEP_SECRET=so that it joins no other test's run")
	p := f.start("coordinator", "job.toml", "--json", "--run", "my run", "--set", endless)
	worker := f.start("worker", "--join", p.next("listening").Address, "--patience", "2s")
	p.next("step")
	killed := p.kill()
	o := worker.wait()
	assert.Equal(t, 1, o.status)
	assert.Contains(t, o.stderr, "no coordinator for 2s")
	f.finishLikeCalm(killed)
}

// freezeInCheckpoint returns with the launcher stopped while a checkpoint is written but not yet renamed.
func (p *process) freezeInCheckpoint(run string) {
	writing := func() bool {
		entries, _ := os.ReadDir(filepath.Join(run, "checkpoints"))
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), ".safetensors") })
	}
	for pid := p.cmd.Process.Pid; ; p.signal(pid, syscall.SIGCONT) {
		p.until("step", func(event) bool { return writing() })
		p.signal(pid, syscall.SIGSTOP)
		require.NoError(p.t, unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED, nil))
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
		reach                 func(p *process, run string)
	}{
		{"before the first step", "1h", func(p *process, _ string) { p.next("listening") }},
		{"before the first checkpoint", "1h", func(p *process, _ string) { p.next("step") }},
		{"during a checkpoint", "1ns", (*process).freezeInCheckpoint},
		{"at the end of an epoch", "1ns", func(p *process, _ string) {
			p.next("checkpoint")
			p.until("step", func(e event) bool { return e.Step%stepsPerEpoch == 0 })
		}},
	} {
		t.Run(moment.name, func(t *testing.T) {
			f := folder{t: t, path: f.path}
			run := filepath.Join(f.path, moment.name)
			command := []string{"train", "job.toml", "--json", "--set", length, "--set", "checkpoint_every=" + moment.checkpointEvery}
			p := f.start(append(command, "--run", run, "--workers", "2")...).leash()
			moment.reach(p, run)
			saved := 0
			for _, e := range p.kill().events("checkpoint") {
				saved = e.Step
			}
			copied := run + ", copied"
			require.NoError(t, os.CopyFS(copied, os.DirFS(run)))

			for run, args := range map[string][]string{run: append(command, "--workers", "3"), copied: {"train", "--json"}} {
				o := f.run(append(args, "--run", run)...)
				assert.Greater(t, o.events("step")[0].Step, saved)
				assert.Equal(t, want, f.ending(run, o))
			}
		})
	}
}

func TestASignalToTheWholeGroupSavesACheckpointAndSaysHowToResume(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		f := newDirectJob(t)
		p, workers := startEndless(f.asJob())
		p.signal(-p.cmd.Process.Pid, signal)
		o := p.wait()
		assert.Equal(t, 128+int(signal), o.status)
		assert.Contains(t, o.stderr, "to resume: lockstep train --run 'my run'\n")
		assert.Empty(t, o.events("worker_left"), "the signal must not reach the workers")
		requireGone(t, workers)
		assert.Equal(t, o.furthestStep(), f.finishLikeCalm(o), "no step is lost on signal "+strconv.Itoa(int(signal)))
	}
}

func TestASecondSignalStopsAtOnce(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t)
	p, workers := startEndless(f)
	for _, pid := range workers {
		p.signal(pid, syscall.SIGSTOP) // so that no checkpoint can be had
	}
	// Two of one kind could merge into one.
	p.signal(p.cmd.Process.Pid, syscall.SIGINT)
	p.signal(p.cmd.Process.Pid, syscall.SIGTERM)
	o := p.wait()
	assert.Contains(t, []int{130, 143}, o.status)
	assert.NotContains(t, o.stderr, "to resume")
	requireGone(t, workers)
	f.finishLikeCalm(o)
}
