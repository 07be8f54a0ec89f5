package cli_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// troubled runs five steps of the program trouble, in "my run".
func (f folder) troubled(set string, flags ...string) testbed.Outcome {
	return f.with(withOwnPrograms + "=1").start(append([]string{"train", "--json", "--run", "my run", "--set", "steps=5", "--set", set}, flags...)...).Wait()
}

func TestThreeKillsInOneStepDoNotEndARun(t *testing.T) {
	t.Parallel()
	for _, workers := range []string{"1", "3", "8"} {
		o := newFolder(t).troubled("trouble.kills=3", "--workers", workers)
		require.Zero(t, o.Status, o.Stderr)
		assert.Len(t, o.Events("worker_left"), 3)
	}
}

func TestAReplicaWhoseHostsAllDieEndsTheRunWhichThenResumes(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	o := f.troubled("trouble.kills=5")
	assert.Equal(t, 1, o.Status)
	assert.Regexp(t, `lockstep: step 2: replica 5 was the only one in flight on 3 workers .* memory .*; to resume: lockstep train --run 'my run'\n$`, o.Stderr)
	assert.Contains(t, f.status("my run").Failure, "replica 5")

	p := f.with(withOwnPrograms+"=1").start("train", "--json", "--run", "my run", "--set", endless)
	p.Until("step", func(e testbed.Event) bool { return e.Step == 3 })
	p.Kill()
	assert.Empty(t, f.status("my run").Failure, "a kill is no failure, and the old one is over")
	assert.Contains(t, f.run("status", "my run").Stdout(), "failed: step 2: replica 5", "the events keep it")
}

func TestAWorkerThatRunsOutOfMemorySaysSoInOneLine(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector runs out of memory first, and has a message of its own")
	}
	t.Parallel()
	const line = `it ran out of memory when it asked for 4\.0 GiB more; the job needs about 4\.\d GiB or more in each worker`
	once := newFolder(t).troubled("trouble.shortages=1")
	assert.Zero(t, once.Status)
	assert.Regexp(t, "Replacing worker-1: "+line+"\n", once.Stderr)

	f := newFolder(t)
	always := f.troubled("trouble.shortages=100")
	assert.Equal(t, 1, always.Status)
	assert.Len(t, always.Events("worker_joined"), 2)
	assert.Regexp(t, "lockstep: worker-1 died twice in a row: "+line+"; to resume: lockstep train --run 'my run'\n$", always.Stderr)
	assert.Less(t, strings.Count(always.Stderr, "\n"), 12, always.Stderr)
	assert.Regexp(t, "failure +worker-1 died twice in a row: "+line, f.run("status", "my run").Stdout())

	assert.Contains(t, newFolder(t).troubled("trouble.shortages=1", "--log-level", "debug").Stderr, "exhaustMemory")
}

func TestAWorkerThatSleepsThroughTheEndOfTheRunExitsWith0(t *testing.T) {
	t.Parallel()
	f := newFolder(t).with(withOwnPrograms+"=1", "LOCKSTEP_SECRET=so that it hears no other test's run")
	f.Write("job.toml", endless+"\n[trouble]\n")
	p := f.start("coordinator", "job.toml", "--json", "--run", "run", "--min-workers", "2", "--no-spares")
	join := []string{"worker", "--join", p.Next("listening").Address, "--threads", "1", "--patience", "1m"}
	awake, asleep := f.start(join...), f.start(join...)
	p.StepOn(2)
	p.Signal(asleep.Cmd.Process.Pid, syscall.SIGSTOP)
	assert.Equal(t, asleep.Cmd.Process.Pid, p.Next("worker_left").PID)
	f.Write("stop", "")
	p.Succeed()
	awake.Succeed()
	p.Signal(asleep.Cmd.Process.Pid, syscall.SIGCONT)
	assert.Contains(t, asleep.Succeed().Stderr, "the run has finished meanwhile")
}
