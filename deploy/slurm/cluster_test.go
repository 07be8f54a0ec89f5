//go:build testbeds && linux

package slurm_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

const (
	// firstPort is the first of the cluster's four, away from Slurm's own and below the ephemeral ones.
	firstPort = "26817"
	// waitLimit only turns a hang into a failure.
	waitLimit = 3 * time.Minute
	// The names have spaces, as users' do.
	jobFile, runFolder = "my job.toml", "my runs/first run"
)

// A cluster is three Slurm nodes on loopback, with a working folder.
type cluster struct {
	testbed.Folder
	binary, state string
	onController  []string // what runs a command there, if that is another host
}

// slurm runs one of Slurm's commands.
func (c cluster) slurm(command ...string) *testbed.Process {
	command = slices.Concat(c.onController, command)
	return c.Start(command[0], command[1:]...)
}

// startCluster takes more variables for slurm-up.sh.
func startCluster(t *testing.T, env ...string) cluster {
	testbed.NeedRoot(t, "slurmctld", "slurmd", "sbatch", "munged")
	// The space is in the folder's name, as proctrack/linuxproc loses a process with one in its own.
	binary := filepath.Join(t.TempDir(), "my bin", "lockstep")
	require.NoError(t, os.Rename(filepath.Dir(testbed.Build(t)), filepath.Dir(binary)))
	// munged wants a short path that all may enter.
	state, err := os.MkdirTemp("", "slurm") //nolint:usetesting // t.TempDir is neither
	require.NoError(t, err)
	require.NoError(t, os.Chmod(state, 0o755))
	f := testbed.NewFolder(t).With("PORT="+firstPort, "SLURM_CONF="+filepath.Join(state, "slurm.conf"), "LOCKSTEP="+binary).With(env...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(f.Start("sh", "-c", `tail "$0"/*.log`, state).Wait().Stdout())
		}
		f.Run(testbed.Path("testbeds/slurm-up.sh"), "stop", state)
		require.NoError(t, os.RemoveAll(state))
	})
	f.Run(testbed.Path("testbeds/slurm-up.sh"), "start", state)
	return cluster{Folder: f, binary: binary, state: state}
}

// in returns the cluster with a new working folder, which holds the job file.
func (c cluster) in(t *testing.T) cluster {
	c.T, c.Path = t, t.TempDir()
	c.Write(jobFile, digits)
	return c
}

// A batch is a job of Slurm's.
type batch struct {
	cluster
	id string
}

// submit runs the script with a task on each node. The first step waits for all three workers.
func (c cluster) submit(flags ...string) batch { return c.submitWith(nil, flags...) }

// submitWith takes more options for sbatch.
func (c cluster) submitWith(options []string, flags ...string) batch {
	sbatch := []string{"sbatch", "--parsable", "--nodes=3", "--cpus-per-task=1", "--output=log"}
	script := []string{testbed.Path("deploy/slurm/train.sbatch"), jobFile, runFolder, "--min-workers=3"}
	b := batch{c, c.slurm(slices.Concat(sbatch, options, script, flags)...).Succeed().Stdout()}
	c.T.Cleanup(func() {
		if c.T.Failed() {
			c.T.Log(b.log())
			c.slurm("scancel", b.id).Wait()
		}
	})
	return b
}

func (b batch) log() string {
	text, _ := os.ReadFile(filepath.Join(b.Path, "log")) // It is missing until the job starts.
	return string(text)
}

// events returns those of a kind that are in the log so far.
func (b batch) events(kind string) (events []testbed.Event) {
	for line := range strings.Lines(b.log()) {
		if strings.HasPrefix(line, `{"event":"`+kind+`"`) && strings.HasSuffix(line, "\n") {
			events = append(events, testbed.ParseEvent(b.T, line))
		}
	}
	return events
}

// await polls, since Slurm announces nothing.
func (b batch) await(what string, happened func() bool) {
	b.T.Helper()
	tick, deadline := time.Tick(50*time.Millisecond), time.Now().Add(waitLimit)
	for !happened() {
		require.True(b.T, (<-tick).Before(deadline), "still waiting for %s", what)
	}
}

// field is one of those that scontrol shows for the job.
func (b batch) field(name string) string {
	match := regexp.MustCompile(`\b` + name + `=(\S+)`).FindStringSubmatch(b.slurm("scontrol", "show", "job", b.id).Succeed().Stdout())
	require.NotNil(b.T, match, name)
	return match[1]
}

// wait returns the job's exit status and signal, once it has given up its nodes.
func (b batch) wait() string {
	b.await("the job's end", func() bool {
		return slices.Contains([]string{"COMPLETED", "FAILED", "CANCELLED", "NODE_FAIL"}, b.field("JobState"))
	})
	return b.field("ExitCode")
}

// release spares a requeued job the two minutes for which Slurm holds it.
func (b batch) release() {
	b.await("the requeue", func() bool { return b.field("JobState") == "PENDING" })
	// Slurm dates credentials in whole seconds, and a start as old as their revocation fails.
	revoked := time.Now().Unix()
	b.await("a later second", func() bool { return time.Now().Unix() > revoked+1 })
	b.slurm("scontrol", "update", "jobid="+b.id, "StartTime=now").Succeed()
}
