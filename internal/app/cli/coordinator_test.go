package cli_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// Not parallel, so that no other test takes the port between its choice and its use.
func TestProcessesStartedByHandInAnyOrderGiveTheHashOfTrain(t *testing.T) {
	bin := t.TempDir()
	output, err := exec.Command("go", "build", "-o", bin, "../../../cmd/coordinator", "../../../cmd/worker").CombinedOutput()
	require.NoError(t, err, string(output))
	want := newSmallJob(t).run("train", "job.toml", "--json").Done().Hash

	for name, early := range map[string]int{"coordinator first": 0, "coordinator between": 1, "coordinator last": 2} {
		t.Run(name, func(t *testing.T) {
			f := newSmallJob(t).with("LOCKSTEP_SECRET=a secret that all three share")
			address := testbed.FreeAddress(t)
			var workers []*testbed.Process
			startWorkers := func(names []string) {
				for _, name := range names {
					workers = append(workers, f.Start(filepath.Join(bin, "worker"), "--join", address, "--name", name, "--threads", "1"))
				}
			}
			names := []string{"left", "right\x1b[2J"}
			startWorkers(names[:early])
			coordinator := f.Start(filepath.Join(bin, "coordinator"),
				"job.toml", "--run", "run", "--listen", address, "--min-workers", "2", "--json")
			assert.Equal(t, address, coordinator.Next("listening").Address)
			startWorkers(names[early:])

			o := coordinator.Succeed()
			assert.Equal(t, want, o.Done().Hash)
			assert.Len(t, o.Events("worker_joined"), 2)
			assert.Contains(t, o.Stderr, "left joined")
			assert.NotContains(t, o.Stderr, "\x1b")
			for _, worker := range workers {
				worker.Succeed()
			}
		})
	}
}

func TestTwoRunsStartedByHandWithNoSecretKeepTheirOwnWorkers(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	seeds := []string{"seed=0", "seed=1"}
	var coordinators, workers []*testbed.Process
	var addresses []string
	for _, seed := range seeds {
		c := f.start("coordinator", "job.toml", "--run", seed, "--set", seed, "--min-workers", "2", "--json")
		coordinators, addresses = append(coordinators, c), append(addresses, c.Next("listening").Address)
	}
	// Neither run can start before both have a worker, and the workers' names are the same in both.
	for _, name := range []string{"left", "right"} {
		for i, c := range coordinators {
			worker := f.start("worker", "--join", addresses[i], "--name", name, "--threads", "1")
			assert.Equal(t, worker.Cmd.Process.Pid, c.Next("worker_joined").PID)
			workers = append(workers, worker)
		}
	}
	for i, c := range coordinators {
		o := c.Succeed()
		assert.Len(t, o.Events("worker_joined"), 2)
		assert.Equal(t, f.run("train", "job.toml", "--set", seeds[i], "--json").Done().Hash, o.Done().Hash)
	}
	for _, worker := range workers {
		worker.Succeed()
	}
}

func TestAWorkerGivesUpWhenItsPatienceEnds(t *testing.T) {
	address := testbed.FreeAddress(t)
	o := newFolder(t).start("worker", "--join", address, "--patience", "50ms").Wait()
	assert.Equal(t, 1, o.Status)
	assert.Regexp(t, `lockstep: .*`+address+`.*\n$`, o.Stderr)
}
