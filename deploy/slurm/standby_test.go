//go:build testbeds && linux

package slurm_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

const (
	standbyFolder = runFolder + "/standby"
	// endless keeps a run going for as long as Slurm and the script need to act.
	endless = "--set=steps=10000000"
)

func TestStandby(t *testing.T) {
	slurm, hosts := startDebianCluster(t)
	calm := slurm.in(t).Run(slurm.binary, "train", jobFile, "--threads=1", "--json").Done()

	// loseFirstNode cuts the link before the kill, so that no connection is seen to close, as in a power cut.
	loseFirstNode := func(b batch) (revive func()) {
		shell := b.number(b.Run("pgrep", "--oldest", "--full", regexp.QuoteMeta(b.state)+"/spool-n1/job").Stdout())
		processes := b.processesOn("n1", b.pid("n1-task0"), shell)
		b.Run("ip", "-n", hosts.Switch(), "link", "set", "p1", "down")
		b.kill(processes)
		return func() {
			b.Run("ip", "-n", hosts.Switch(), "link", "set", "p1", "up")
			b.Run(testbed.Path("testbeds/slurm-up.sh"), "revive", b.state, "n1")
		}
	}

	t.Run("finishes the run when the first node is lost", func(t *testing.T) {
		b, reached := slurm.in(t).submitGuarded(nil)
		revive := loseFirstNode(b)
		b.markDown("n1")
		b.await("the requeue", func() bool { return b.field("JobState") == "PENDING" })
		b.tookOver(reached, calm)
		assert.Equal(t, calm.Hash, b.status(runFolder).Hash, "before the job starts again")
		b.Run(b.binary, "verify", runFolder)

		revive()
		b.release()
		assert.Equal(t, "0:0", b.wait())
		assert.Len(t, b.events("resumed"), 1, "the second start only ends the job")
		assert.Equal(t, calm.Hash, b.status(runFolder).Hash)
		assert.NoDirExists(t, filepath.Join(b.Path, standbyFolder))
	})

	t.Run("cancels a finished job that may not be requeued", func(t *testing.T) {
		b, reached := slurm.in(t).submitGuarded([]string{"--no-requeue"})
		defer loseFirstNode(b)()
		b.markDown("n1")
		b.wait()
		assert.Equal(t, "CANCELLED", b.field("JobState"))
		b.tookOver(reached, calm)
		assert.Equal(t, calm.Hash, b.status(runFolder).Hash)
	})

	t.Run("saves a checkpoint before the time limit without the first node", func(t *testing.T) {
		b, reached := slurm.in(t).submitGuarded([]string{"--time=60"}, endless)
		revive := loseFirstNode(b)
		b.slurm("scontrol", "update", "jobid="+b.id, "EndTime=now+119").Succeed()
		b.markDown("n1")
		b.await("the requeue", func() bool { return b.field("JobState") == "PENDING" })
		revive()
		saved := b.events("checkpoint")
		require.Len(t, saved, 1)
		assert.Greater(t, saved[0].Step, reached)
		assert.Equal(t, saved[0].Step, b.status(runFolder).Checkpoint)
		b.slurm("scancel", b.id).Succeed()
	})

	t.Run("resumes from its folder when that is further", func(t *testing.T) {
		b, _ := slurm.in(t).submitGuarded(nil, endless, "--set", "checkpoint_every=100ms")
		revive := loseFirstNode(b)
		b.markDown("n1")
		behind := b.status(runFolder).Checkpoint
		b.await("a later checkpoint", func() bool { return b.status(standbyFolder).Checkpoint > behind })
		second := b.processesOn("n2", b.pid("n2-task1"))
		b.kill(second[1:]) // but for its slurmd
		further := b.status(standbyFolder).Checkpoint
		require.Equal(t, behind, b.status(runFolder).Checkpoint)

		b.slurm("scontrol", "requeue", b.id).Succeed()
		revive()
		b.release()
		b.await("the second start", func() bool { return len(b.events("resumed")) == 2 })
		assert.Equal(t, further, b.events("resumed")[1].Step)
		b.slurm("scancel", b.id).Succeed()
		b.wait()
	})

	t.Run("finishes the run when task 0 is killed", func(t *testing.T) {
		b, reached := slurm.in(t).submitGuarded(nil)
		b.killTask(b.pid("n1-task0"))
		require.Equal(t, "0:0", b.wait())
		b.tookOver(reached, calm)
		assert.Equal(t, "0", b.field("Restarts"))
		assert.Equal(t, calm.Hash, b.status(runFolder).Hash)
	})

	t.Run("saves a checkpoint at SIGTERM while it leads", func(t *testing.T) {
		b, reached := slurm.in(t).submitGuarded(nil, endless)
		b.killTask(b.pid("n1-task0"))
		b.await("the takeover", func() bool { return len(b.events("resumed")) == 1 })
		b.slurm("scancel", "--batch", "--signal=TERM", b.id).Succeed()
		require.Equal(t, "143:0", b.wait())
		assert.GreaterOrEqual(t, b.status(runFolder).Checkpoint, reached)
	})

	t.Run("is requeued with the coordinator when both are killed", func(t *testing.T) {
		b := slurm.in(t).submit()
		b.killTask(b.underWay("n2-task1"))
		b.killTask(b.pid("n1-task0"))
		b.release()
		require.Equal(t, "0:0", b.wait())
		b.resumedMidRun(calm)
		assert.Equal(t, calm.Hash, b.status(runFolder).Hash)
	})
}

// submitGuarded returns once the standby has caught up, with a step that the run has reached. No checkpoint holds that step.
func (c cluster) submitGuarded(options []string, flags ...string) (b batch, reached int) {
	b = c.submitWith(options, append([]string{"--no-spares", "--set", "checkpoint_every=1h"}, flags...)...)
	b.await("the standby", func() bool { return len(b.events("standby")) > 0 })
	b.await("some steps", func() bool {
		reached = b.status(runFolder).Step
		return reached >= 20
	})
	return b, reached
}

type runStatus struct {
	Step, Checkpoint int
	Hash             string `json:"weights_sha256"`
}

// status reads a run from the controller's host, as its owner would.
func (b batch) status(folder string) (s runStatus) {
	b.Folder = b.With("LOCKSTEP_SECRET_FILE=" + runFolder + ".slurm/secret")
	require.NoError(b.T, json.Unmarshal([]byte(b.slurm(b.binary, "status", folder, "--json").Succeed().Stdout()), &s))
	return s
}

// tookOver checks that the standby went on in mid-run without losing a step, and logged the run's end.
func (b batch) tookOver(reached int, calm testbed.Event) {
	resumed, done := b.events("resumed"), b.events("done")
	require.Len(b.T, resumed, 1)
	assert.GreaterOrEqual(b.T, resumed[0].Step, reached)
	assert.Less(b.T, resumed[0].Step, calm.Step)
	require.Len(b.T, done, 1)
	assert.Equal(b.T, calm.Hash, done[0].Hash)
}
