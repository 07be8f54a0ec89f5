package cli_test

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// Where the tests run under nohup, their commands would ignore SIGHUP too. A signal that is caught is not inherited.
func init() {
	if os.Getenv(asCommand) == "" && signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
}

// withTemp returns the folder with a temporary folder of its own, and a check that its commands have left that empty.
func (f folder) withTemp() (_ folder, requireEmpty func()) {
	temp := f.T.TempDir()
	return f.with("TMPDIR=" + temp), func() {
		f.T.Helper()
		left, err := os.ReadDir(temp)
		require.NoError(f.T, err)
		require.Empty(f.T, left)
	}
}

// asFirstProcess starts commands as a container does. Its user namespace needs no privilege.
func (f folder) asFirstProcess() folder {
	f.Attributes = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	probe := exec.Command("true")
	if probe.SysProcAttr = f.Attributes; probe.Run() != nil {
		testbed.Skip(f.T, "it needs user and PID namespaces")
	}
	return f
}

func TestASignalWhileTheDataLoadsGivesItsOwnStatus(t *testing.T) {
	t.Parallel()
	for name, place := range map[string]func(folder) folder{"in a shell": folder.asJob, "in a container": folder.asFirstProcess} {
		t.Run(name, func(t *testing.T) {
			f := place(newFolder(t).with(withOwnPrograms + "=1"))
			f.Write("job.toml", "[trouble]\nload_for_ever = true\n")
			for _, command := range []string{"train", "coordinator"} {
				for _, sent := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
					p := f.start(command, "job.toml", "--run", "run")
					p.Says("loading")
					p.Signal(p.Cmd.Process.Pid, sent)
					assert.Equal(t, 128+int(sent), p.Wait().Status, command)
				}
			}
		})
	}
}

func TestAnyCommandInAContainerExitsWithItsSignalsStatus(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	startEndless(f)
	p := f.asFirstProcess().start("summaries", "my run", "--follow", "--format", "csv")
	p.Says("train/loss")
	p.Signal(p.Cmd.Process.Pid, syscall.SIGTERM)
	assert.Equal(t, 143, p.Wait().Status)
}

func TestAClosedTerminalSavesACheckpointAndCleansUp(t *testing.T) {
	t.Parallel()
	f, requireEmpty := newDirectJob(t).withTemp()
	binary, err := os.Executable()
	require.NoError(t, err)
	p := f.Start("sh", "-c", `exec "$0" train job.toml --json --run "my run" --workers 2 --set `+endless+` 2>&1`, binary)
	workers := []int{testbed.ParseEvent(t, p.Says("worker_joined")).PID, testbed.ParseEvent(t, p.Says("worker_joined")).PID}
	p.Says(`"step"`)
	for _, pid := range workers {
		p.Signal(pid, syscall.SIGSTOP) // so that the stop lasts until all else has happened
	}
	// The shell passes the signal on, the terminal sends it too, and whatever reads the output ends.
	p.Signal(p.Cmd.Process.Pid, syscall.SIGHUP)
	p.Says("Stopping")
	p.Signal(p.Cmd.Process.Pid, syscall.SIGHUP)
	require.NoError(t, p.Pipe.Close())
	for _, pid := range workers {
		p.Signal(pid, syscall.SIGCONT)
	}
	assert.Equal(t, 129, p.Wait().Status)
	assert.Regexp(t, `checkpoint +step \d+`, f.run("status", "my run").Stdout())
	assert.NotContains(t, f.files(), "my run/live.json")
	requireEmpty()
}

func TestUnderNohupTheRunGoesOn(t *testing.T) {
	t.Parallel()
	f := newEpochJob(t)
	binary, err := os.Executable()
	require.NoError(t, err)
	p := f.Start("nohup", binary, "train", "job.toml", "--json", "--run", "my run", "--set", endless)
	worker := p.Next("worker_joined").PID
	p.Signal(p.Cmd.Process.Pid, syscall.SIGHUP)
	p.Signal(worker, syscall.SIGHUP)
	for range 3 {
		p.StepOn(1)
	}
	f.requireCalmEnding(p)
	assert.Empty(t, p.Wait().Events("worker_left"))
}
