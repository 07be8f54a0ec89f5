package cli_test

import (
	"net"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// Not parallel, so that no other test takes the port between its choice and its use.
func TestProcessesStartedByHandInAnyOrderGiveTheHashOfTrain(t *testing.T) {
	bin := t.TempDir()
	output, err := exec.Command("go", "build", "-o", bin, "../../cmd/coordinator", "../../cmd/worker").CombinedOutput()
	require.NoError(t, err, string(output))
	want := newSmallJob(t).run("train", "job.toml", "--json").done().Hash

	for name, early := range map[string]int{"coordinator first": 0, "coordinator between": 1, "coordinator last": 2} {
		t.Run(name, func(t *testing.T) {
			f := newSmallJob(t).with("LOCKSTEP_SECRET=a secret that all three share")
			address := freeAddress(t)
			var workers []*process
			startWorkers := func(names []string) {
				for _, name := range names {
					workers = append(workers, f.startProgram(filepath.Join(bin, "worker"), "--join", address, "--name", name, "--threads", "1"))
				}
			}
			names := []string{"left", "right\x1b[2J"}
			startWorkers(names[:early])
			coordinator := f.startProgram(filepath.Join(bin, "coordinator"),
				"job.toml", "--run", "run", "--listen", address, "--min-workers", "2", "--json")
			assert.Equal(t, address, coordinator.next("listening").Address)
			startWorkers(names[early:])

			o := coordinator.succeed()
			assert.Equal(t, want, o.done().Hash)
			assert.Len(t, o.events("worker_joined"), 2)
			assert.Contains(t, o.stderr, "left joined")
			assert.NotContains(t, o.stderr, "\x1b")
			for _, worker := range workers {
				worker.succeed()
			}
		})
	}
}

func TestTwoRunsStartedByHandWithNoSecretKeepTheirOwnWorkers(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	seeds := []string{"seed=0", "seed=1"}
	var coordinators, workers []*process
	var addresses []string
	for _, seed := range seeds {
		c := f.start("coordinator", "job.toml", "--run", seed, "--set", seed, "--min-workers", "2", "--json")
		coordinators, addresses = append(coordinators, c), append(addresses, c.next("listening").Address)
	}
	// Neither run can start before both have a worker, and the workers' names are the same in both.
	for _, name := range []string{"left", "right"} {
		for i, c := range coordinators {
			worker := f.start("worker", "--join", addresses[i], "--name", name, "--threads", "1")
			assert.Equal(t, worker.cmd.Process.Pid, c.next("worker_joined").PID)
			workers = append(workers, worker)
		}
	}
	for i, c := range coordinators {
		o := c.succeed()
		assert.Len(t, o.events("worker_joined"), 2)
		assert.Equal(t, f.run("train", "job.toml", "--set", seeds[i], "--json").done().Hash, o.done().Hash)
	}
	for _, worker := range workers {
		worker.succeed()
	}
}

func TestAWorkerGivesUpWhenItsPatienceEnds(t *testing.T) {
	address := freeAddress(t)
	o := newFolder(t).start("worker", "--join", address, "--patience", "50ms").wait()
	assert.Equal(t, 1, o.status)
	assert.Regexp(t, `lockstep: .*`+address+`.*\n$`, o.stderr)
}
