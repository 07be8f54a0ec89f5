//go:build testbeds && linux

package slurm_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// digits takes some seconds, which leaves Slurm the time to deliver a signal.
const digits = `batch = 256
steps = 900
checkpoint_every = "100ms"
[data]
train = "builtin:digits"
target = "digit"
[model]
hidden = [256]
`

func TestBatchScript(t *testing.T) {
	slurm := startCluster(t)
	calm := slurm.in(t).Run(slurm.binary, "train", jobFile, "--threads=1", "--json").Done()

	t.Run("survives a killed task", func(t *testing.T) {
		b := slurm.in(t).submit()
		b.killTask(b.underWay("n2-task1"))
		b.endsAs(calm)
		b.wentOnWithout("n2-task1", calm)
	})

	t.Run("resumes after a requeue", func(t *testing.T) {
		b := slurm.in(t).submit()
		b.underWay("n1-task0")
		secret := b.secret()
		b.Run("scontrol", "requeue", b.id)
		b.release()
		b.endsAs(calm)
		b.resumedMidRun(calm)
		assert.Equal(t, secret, b.secret())
		assert.NotContains(t, b.log(), secret)
	})

	t.Run("requeues itself when task 0 is killed and there is no standby", func(t *testing.T) {
		b := slurm.in(t).submitWith([]string{"--export=ALL,LOCKSTEP_STANDBY=0"})
		b.killTask(b.underWay("n1-task0"))
		b.release()
		b.endsAs(calm)
		b.resumedMidRun(calm)
	})

	t.Run("trains on one node", func(t *testing.T) {
		b := slurm.in(t).submitWith([]string{"--nodes=1", "--ntasks=3"})
		b.endsAs(calm)
		assert.Empty(t, b.events("standby_joined"))
	})

	t.Run("leaves a finished run as it is, and makes it longer", func(t *testing.T) {
		c := slurm.in(t)
		for _, steps := range []string{"30", "30", "900"} {
			require.Equal(t, "0:0", c.submit("--set", "steps="+steps).wait())
			assert.NoDirExists(t, filepath.Join(c.Path, standbyFolder))
		}
		done := batch{cluster: c}.events("done")
		require.Len(t, done, 3)
		assert.Equal(t, []string{done[0].Hash, calm.Hash}, []string{done[1].Hash, done[2].Hash})
	})

	t.Run("saves a checkpoint at SIGTERM and before the time limit", func(t *testing.T) {
		c := slurm.in(t)
		b := c.submit("--set", "checkpoint_every=1h")
		b.awaitStep(1, 0)
		b.Run("scancel", "--batch", "--signal=TERM", b.id)
		require.Equal(t, "143:0", b.wait())
		require.Len(t, b.events("checkpoint"), 1)

		b = c.submit("--set", "checkpoint_every=1h")
		b.awaitStep(2, b.events("checkpoint")[0].Step)
		b.Run("scancel", "--batch", "--signal=USR1", b.id)
		b.release()
		b.endsAs(calm)
		saved, resumed := b.events("checkpoint"), b.events("resumed")
		require.Len(t, saved, 3)
		require.Len(t, resumed, 2)
		assert.Equal(t, []int{saved[0].Step, saved[1].Step}, []int{resumed[0].Step, resumed[1].Step})
	})

	t.Run("fails as the coordinator does", func(t *testing.T) {
		b := slurm.in(t).submit("--set", "optimizer.lrr=1")
		assert.Equal(t, "2:0", b.wait())
		assert.Contains(t, b.log(), "lrr")
		assert.Equal(t, "0", b.field("Restarts"))
	})

	t.Run("fails as the run does", func(t *testing.T) {
		b := slurm.in(t).submit("--set", "optimizer.lr=1e30")
		assert.Equal(t, "1:0", b.wait())
		assert.Len(t, b.events("listening"), 1, "the standby does not try again")
		assert.Equal(t, "0", b.field("Restarts"))
	})

	t.Run("survives a lost node", func(t *testing.T) { // last, as the node stays down
		b := slurm.in(t).submit()
		b.kill(b.processesOn("n3", b.underWay("n3-task2")))
		b.markDown("n3")
		b.endsAs(calm)
		b.wentOnWithout("n3-task2", calm)
	})
}

// underWay waits for a first checkpoint, and returns a worker's process ID.
func (b batch) underWay(worker string) int {
	b.await("a checkpoint", func() bool { return len(b.events("checkpoint")) > 0 })
	return b.pid(worker)
}

func (b batch) pid(worker string) int {
	joined := b.events("worker_joined")
	i := slices.IndexFunc(joined, func(e testbed.Event) bool { return e.Name == worker })
	require.NotEqual(b.T, -1, i, worker)
	return joined[i].PID
}

// awaitStep waits until the run's first or second start is past a step. It reads the live run as
// its owner would, and checks that each task has a worker of --cpus-per-task threads.
func (b batch) awaitStep(start, step int) {
	type worker struct{ Threads int }
	var status struct {
		Step    int
		Workers []worker
	}
	reader := b.With("LOCKSTEP_SECRET_FILE=" + runFolder + ".slurm/secret")
	b.await("the run", func() bool { return len(b.events("listening")) == start })
	b.await("a step", func() bool {
		require.NoError(b.T, json.Unmarshal([]byte(reader.Run(b.binary, "status", runFolder, "--json").Stdout()), &status))
		return status.Step > step
	})
	assert.Equal(b.T, []worker{{1}, {1}, {1}}, status.Workers)
}

func (b batch) number(text string) int {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	require.NoError(b.T, err)
	return n
}

// processesOn returns a node's slurmd, and the slurmstepd and the process group of each of these processes.
func (b batch) processesOn(node string, members ...int) []int {
	pids := []int{b.number(b.Run("cat", filepath.Join(b.state, node+".pid")).Stdout())}
	for _, member := range members {
		group, err := syscall.Getpgid(member)
		require.NoError(b.T, err)
		pids = append(pids, b.number(b.Run("ps", "-o", "ppid=", "-p", strconv.Itoa(group)).Stdout()), -group)
	}
	return pids
}

// kill freezes all first, so that none can report another's death.
func (b batch) kill(pids []int) {
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range pids {
			require.NoError(b.T, syscall.Kill(pid, signal))
		}
	}
}

// markDown does at once what Slurm does when a node has been silent for five minutes.
func (b batch) markDown(node string) {
	b.slurm("scontrol", "update", "nodename="+node, "state=down", "reason=lost").Succeed()
}

// killTask kills all the processes of a worker's task, which are a group.
func (b batch) killTask(worker int) {
	task, err := syscall.Getpgid(worker)
	require.NoError(b.T, err)
	require.NoError(b.T, syscall.Kill(-task, syscall.SIGKILL))
}

// secret returns the one that the script made, which must be private.
func (b batch) secret() string {
	path := filepath.Join(b.Path, runFolder+".slurm", "secret")
	info, err := os.Stat(path)
	require.NoError(b.T, err)
	assert.Equal(b.T, os.FileMode(0o600), info.Mode())
	secret, err := os.ReadFile(path)
	require.NoError(b.T, err)
	return strings.TrimSpace(string(secret))
}

func (b batch) endsAs(calm testbed.Event) {
	require.Equal(b.T, "0:0", b.wait())
	done := b.events("done")
	require.Len(b.T, done, 1)
	assert.Equal(b.T, calm.Hash, done[0].Hash)
	for _, e := range b.events("listening") {
		assert.Regexp(b.T, `^127\.0\.0\.1:`, e.Address)
	}
}

// wentOnWithout checks that the worker left for good, with steps still to make, and that Slurm's job was not restarted.
func (b batch) wentOnWithout(worker string, calm testbed.Event) {
	left := b.events("worker_left")
	require.NotEmpty(b.T, left)
	assert.Equal(b.T, worker, left[0].Name)
	later := slices.DeleteFunc(b.events("checkpoint"), func(e testbed.Event) bool { return e.Time < left[0].Time })
	require.NotEmpty(b.T, later)
	assert.Less(b.T, later[0].Step, calm.Step)
	assert.Len(b.T, b.events("worker_joined"), 3)
	assert.Equal(b.T, "0", b.field("Restarts"))
}

func (b batch) resumedMidRun(calm testbed.Event) {
	resumed := b.events("resumed")
	require.Len(b.T, resumed, 1)
	assert.Positive(b.T, resumed[0].Step)
	assert.Less(b.T, resumed[0].Step, calm.Step)
	assert.Equal(b.T, "1", b.field("Restarts"))
}
