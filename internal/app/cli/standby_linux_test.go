package cli_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// A crew is the processes of one run, all started by hand. The first leader has the folder "first".
type crew struct {
	folder
	job     []string // the file and its flags
	address string   // of the first leader
	workers []*testbed.Process
}

func newCrew(f folder, job ...string) *crew {
	// With a secret of its own, a process that looks for a dead one joins no other test's run.
	return &crew{folder: f.with("LOCKSTEP_SECRET=" + rand.Text()), job: job, address: reservedAddress(f.T)}
}

// newEpochCrew runs newEpochJob, which has 20 steps and validates in steps 7, 14 and 20.
func newEpochCrew(t *testing.T, flags ...string) *crew {
	return newCrew(newEpochJob(t), append([]string{"job.toml"}, flags...)...)
}

// reservedAddress is on a loopback host of its own, so that no other test takes the port while it is free.
func reservedAddress(t *testing.T) string {
	_, port, err := net.SplitHostPort(testbed.FreeAddress(t))
	require.NoError(t, err)
	return fmt.Sprintf("127.%d.%d.1:%s", 1+mathrand.IntN(250), mathrand.IntN(250), port)
}

// lead starts the first leader, or starts it again.
func (c *crew) lead(flags ...string) *testbed.Process {
	c.T.Helper()
	p := leash(c.T, c.start(slices.Concat([]string{"coordinator"}, c.job,
		[]string{"--json", "--run", "first", "--listen", c.address, "--min-workers", "2", "--no-spares"}, flags)...))
	p.Next("listening")
	return p
}

func (c *crew) startStandby(run string) *testbed.Process {
	return c.start("coordinator", "--standby", "--json", "--run", run, "--join", c.address, "--no-spares")
}

// standBy returns a standby that has caught up, and its address.
func (c *crew) standBy(run string) (*testbed.Process, string) {
	c.T.Helper()
	p := c.startStandby(run)
	return p, p.Next("standby").Address
}

// work starts two workers.
func (c *crew) work() {
	for range 2 {
		c.workers = append(c.workers, c.start("worker", "--join", c.address, "--threads", "1"))
	}
}

// workUpTo starts two gated workers, and holds them at a gate until the returned function is called.
func (c *crew) workUpTo(g gate) (open func()) {
	c.T.Helper()
	open = c.shut(g)
	for range 2 {
		c.workers = append(c.workers, c.startGated(c.address))
	}
	g.await(c.workers)
	return open
}

func (c *crew) killWorker() {
	require.NoError(c.T, c.workers[0].Cmd.Process.Kill())
	c.workers[0].Wait()
	c.workers = c.workers[1:]
}

func (c *crew) remove(names ...string) {
	c.T.Helper()
	for _, name := range names {
		// A rename comes first, as a leader may be making files in the folder.
		gone := filepath.Join(c.T.TempDir(), "gone")
		require.NoError(c.T, os.Rename(filepath.Join(c.Path, name), gone))
		require.EventuallyWithT(c.T, func(t *assert.CollectT) { assert.NoError(t, os.RemoveAll(gone)) }, time.Minute, time.Millisecond)
	}
}

// calmEnding is that of the crew's job under train.
func (c *crew) calmEnding() ending {
	c.T.Helper()
	run := c.T.TempDir()
	return c.ending(run, c.run(slices.Concat([]string{"train"}, c.job, []string{"--json", "--threads", "1", "--run", run})...))
}

// finish waits for the workers and for coordinators, given by folder. All must succeed, and each folder must end as wanted.
func (c *crew) finish(want ending, coordinators map[string]*testbed.Process) {
	c.T.Helper()
	// A leashed leader ends only while it is read.
	ended := make(chan struct{}, len(coordinators))
	for _, p := range coordinators {
		go func() {
			p.Wait()
			ended <- struct{}{}
		}()
	}
	for range coordinators {
		<-ended
	}
	for run, p := range coordinators {
		require.Equal(c.T, want, c.ending(run, p.Succeed()), run)
	}
	for _, worker := range c.workers {
		worker.Succeed()
	}
	c.workers = nil
}

// freeze returns when the process has stopped.
func freeze(t *testing.T, p *testbed.Process) (thaw func()) {
	pid := p.Cmd.Process.Pid
	p.Signal(pid, syscall.SIGSTOP)
	require.NoError(t, unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED, nil))
	return func() { p.Signal(pid, syscall.SIGCONT) }
}

func atStep(step int) func(testbed.Event) bool {
	return func(e testbed.Event) bool { return e.Step >= step }
}

// requireGoesOnAfter checks that a coordinator has resumed once, no earlier than a step, and has taken each later step once.
func requireGoesOnAfter(t *testing.T, step int, o testbed.Outcome) (resumed int) {
	t.Helper()
	require.Len(t, o.Events("resumed"), 1, o.Stderr)
	resumed = o.Events("resumed")[0].Step
	require.GreaterOrEqual(t, resumed, step, o.Stderr)
	requireEachStepOnce(t, resumed, o)
	return resumed
}

func requireEachStepOnce(t *testing.T, after int, o testbed.Outcome) {
	t.Helper()
	for i, e := range o.Events("step") {
		require.Equal(t, after+1+i, e.Step, o.Stderr)
	}
}

func TestARestartedCoordinatorRepeatsNoStepOnAnyPort(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t, "--set", "steps=400") // more than two leashed coordinators can take
	first := c.lead()
	c.work()
	first.Until("step", atStep(20))
	reached := first.Kill().FurthestStep()

	second := c.lead()
	second.Until("step", atStep(reached+20))
	killed := second.Kill()
	requireGoesOnAfter(t, reached, killed)

	third := c.lead("--listen", "127.0.0.1:0")
	c.finish(c.calmEnding(), map[string]*testbed.Process{"first": third})
	requireGoesOnAfter(t, killed.FurthestStep(), third.Wait())
}

func TestAStandbyThatStartsFirstTakesOverFromALeaderThatIsKilledOrStopped(t *testing.T) {
	t.Parallel()
	for signal, status := range map[syscall.Signal]int{syscall.SIGKILL: -1, syscall.SIGTERM: 143} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			c := newEpochCrew(t, "--set", "steps=200") // more than a leashed leader can take
			standby := c.startStandby("second")
			leader := c.lead()
			ready, joined := standby.Next("standby"), leader.Next("standby_joined")
			assert.Equal(t, c.address, ready.Leader)
			assert.Equal(t, ready.Address, joined.Address)
			assert.Equal(t, standby.Cmd.Process.Pid, joined.PID)
			c.work()
			leader.Until("step", atStep(20))
			leader.Signal(leader.Cmd.Process.Pid, signal)
			ended := leader.Wait()
			require.Equal(t, status, ended.Status, ended.Stderr)

			assert.Equal(t, ready.Address, standby.Next("listening").Address)
			c.finish(c.calmEnding(), map[string]*testbed.Process{"second": standby})
			requireGoesOnAfter(t, ended.FurthestStep(), standby.Wait())
		})
	}
}

func TestAStandbyGoesOnFromTheVeryRoundThatTheWorkersHold(t *testing.T) {
	t.Parallel()
	want := newEpochJob(t).calm()
	for name, moment := range map[string]struct {
		gate       gate
		held       int
		workerDies bool
	}{
		"with a worker's death":         {computing(10, 0), 9, true},
		"in a validation":               {computing(14, 1), 13, false},
		"in the last step":              {applying(20, 0), 19, false},
		"after the last step's commits": {applying(20, 1), 20, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newEpochCrew(t)
			leader := c.lead()
			open := c.workUpTo(moment.gate)
			standby, _ := c.standBy("second")
			if leader.Kill(); moment.workerDies {
				c.killWorker()
			}
			open()
			c.finish(want, map[string]*testbed.Process{"second": standby})
			assert.Equal(t, moment.held, requireGoesOnAfter(t, moment.held, standby.Wait()))
		})
	}
}

func TestOneOfSeveralStandbysTakesOverAndTheOldLeaderReturnsAsAnother(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t)
	leader := c.lead()
	open, openLater := c.workUpTo(computing(5, 0)), c.shut(computing(16, 0))
	second, third := c.startStandby("second"), c.startStandby("third")
	addresses := []string{second.Next("standby").Address, third.Next("standby").Address}
	leader.Kill()
	open()
	computing(16, 0).await(c.workers)

	returned := c.lead()
	assert.Contains(t, addresses, returned.Next("standby").Leader)
	openLater()
	c.finish(c.calmEnding(), map[string]*testbed.Process{"first": returned, "second": second, "third": third})
	assert.Empty(t, returned.Wait().Events("worker_joined"))
	successor, other := second.Wait(), third.Wait()
	if len(successor.Events("step")) == 0 {
		successor, other = other, successor
	}
	requireGoesOnAfter(t, 4, successor)
	assert.Empty(t, successor.Events("worker_left"))
	assert.Empty(t, other.Events("step"), "both have led:\n%s\n%s", successor.Stderr, other.Stderr)
}

func TestAFrozenStandbyAndAKilledOneHoldUpNoStep(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t, "--set", "checkpoint_every=1ns")
	leader := c.lead()
	frozen, killed := c.startStandby("frozen"), c.startStandby("killed")
	frozen.Next("standby")
	address := killed.Next("standby").Address
	thaw := freeze(t, frozen)
	killed.Kill()
	assert.Equal(t, address, leader.Next("standby_left").Address)
	open := c.workUpTo(computing(20, 0))
	leader.Until("step", atStep(19))

	thaw()
	again, _ := c.standBy("killed")
	open()
	c.finish(c.calmEnding(), map[string]*testbed.Process{"first": leader, "frozen": frozen, "killed": again})
	assert.Empty(t, leader.Wait().Events("resumed"))
}

func TestAStandbysFolderNeedsNothingOfTheLeadersMachine(t *testing.T) {
	t.Parallel()
	checkLossOfMachine(t, newEpochJob(t), "job.toml", "rows.csv")
}

// checkLossOfMachine takes away the leader, its workers, its folder, the job and the data. One standby goes on, and train resumes another's folder.
func checkLossOfMachine(t *testing.T, f folder, job string, data ...string) {
	c := newCrew(f, job, "--set", "steps=8", "--set", "replicas=2", "--set", "checkpoint_every=1ns")
	want := c.calmEnding()
	leader := c.lead()
	c.workUpTo(computing(5, 0))
	saved := leader.Next("checkpoint").Step
	stopped := c.startStandby("third")
	standby, address := c.standBy("second")
	stopped.Next("standby")
	stopped.Kill()
	leader.Kill()
	c.killWorker()
	c.killWorker()
	c.remove(append(data, job, "first")...)

	// This one knows only the standby, and has no data.
	elsewhere := c.folder
	elsewhere.Path = t.TempDir()
	newcomer := elsewhere.start("worker", "--join", address, "--threads", "1", "--cache-dir", "kept")
	c.finish(want, map[string]*testbed.Process{"second": standby})
	newcomer.Succeed()
	c.run("verify", "second", "--from-start")

	c.remove("second")
	c.rename("third", "moved")
	resumed := c.run("train", "--json", "--run", "moved", "--workers", "1")
	assert.Equal(t, want, c.ending("moved", resumed))
	requireGoesOnAfter(t, saved, resumed)
	c.rename("moved", "moved again")
	c.run("verify", "moved again", "--from-start")
}

func TestALeaderWhoseFolderIsDeletedLeavesTheRunToItsStandby(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t, "--set", "checkpoint_every=1ns")
	leader := c.lead()
	open := c.workUpTo(computing(5, 0))
	standby, address := c.standBy("second")
	c.awaitCoordinators("first", listed{c.address, leader.Cmd.Process.Pid, "leader", true}, listed{address, standby.Cmd.Process.Pid, "standby", true})
	c.remove("first")
	open()
	failed := leader.Wait()
	assert.Equal(t, 1, failed.Status)
	assert.Contains(t, failed.Stderr, "first")
	c.finish(c.calmEnding(), map[string]*testbed.Process{"second": standby})
	requireGoesOnAfter(t, failed.FurthestStep(), standby.Wait())
	assert.Equal(t, runStatus{State: "finished"}, c.status("second"))
}

// listed is a coordinator in the JSON of status.
type listed struct {
	Address  string
	PID      int
	Role     string
	CaughtUp bool `json:"caught_up"`
}

// awaitOutput repeats a command until its output passes a check, since no event tells when a folder has some news.
func (f folder) awaitOutput(passes func(stdout string) bool, args ...string) {
	f.T.Helper()
	for limit := time.Now().Add(time.Minute); ; {
		stdout := f.run(args...).Stdout()
		if passes(stdout) {
			return
		}
		require.Truef(f.T, time.Now().Before(limit), "%v still gives\n%s", args, stdout)
	}
}

func (f folder) awaitCoordinators(run string, want ...listed) {
	f.T.Helper()
	f.awaitOutput(func(stdout string) bool {
		var status struct{ Coordinators []listed }
		require.NoError(f.T, json.Unmarshal([]byte(stdout), &status))
		return slices.Equal(want, status.Coordinators)
	}, "status", run, "--json")
}

func TestStatusShowsWhoLeadsAndWhoStandsByInEveryFolder(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t)
	leader := c.lead()
	open := c.workUpTo(computing(5, 0))
	c.shut(computing(10, 0))
	assert.NotContains(t, c.run("status", "first", "--json").Stdout(), "coordinators")
	standby, address := c.standBy("second")
	first, second := listed{c.address, leader.Cmd.Process.Pid, "leader", true}, listed{address, standby.Cmd.Process.Pid, "standby", true}
	for _, run := range []string{"first", "second"} {
		c.awaitCoordinators(run, first, second)
		assert.Regexp(t, fmt.Sprintf(`\ncoordinator +pid +role\n%s +%d +leader\n%s +%d +standby\n`, first.Address, first.PID, second.Address, second.PID),
			c.run("status", run).Stdout())
		assert.Equal(t, "training", c.status(run).State)
	}

	leader.Kill()
	open()
	standby.Next("resumed")
	second.Role = "leader"
	c.awaitCoordinators("second", second)
	assert.Contains(t, c.run("status", "first").Stdout(), "\nlast coordinator ")
}

func TestAMisdirectedStandbyIsRefusedAndChangesNoFile(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t)
	leader := c.lead()
	product, _ := newMatmulFolder(t)
	product.Write("job.toml", "[matmul]\na = \"a.npy\"\nb = \"b.npy\"\noutput = \"c.npy\"\ntranspose_b = true\n")
	product.Env = slices.Concat(c.Env, []string{"TMPDIR=" + product.Path})
	multiplier := product.start("coordinator", "job.toml", "--json", "--run", "run").Next("listening").Address

	prepared := newSmallJob(t)
	prepared.Write("letters/first.txt", "Dear reader")
	prepared.run("train", "job.toml", "--run", "finished")
	stopped, _ := startEndless(prepared)
	stopped.Signal(stopped.Cmd.Process.Pid, syscall.SIGTERM)
	stopped.Wait()
	prepared.rename("my run", "stopped")
	prepared.rename("rows.csv", "moved.csv") // a standby of those runs would look for their data in their folders

	for name, refused := range map[string]struct{ env, args, cause string }{
		"a finished run":   {args: "--run finished", cause: "finished: the folder holds another run"},
		"a stopped run":    {args: "--run stopped", cause: "stopped: the folder holds another run"},
		"other files":      {args: "--run letters", cause: "letters"},
		"a wrong secret":   {env: withSecret, args: "--run new", cause: "LOCKSTEP_SECRET"},
		"no secret":        {env: "LOCKSTEP_SECRET=", args: "--run new", cause: "LOCKSTEP_SECRET"},
		"a job file":       {args: "--run new job.toml", cause: "needs no job file"},
		"a key of the job": {args: "--run new --set steps=5", cause: "--set"},
		"a matmul job":     {args: "--run new --join " + multiplier, cause: "cannot have a standby"},
	} {
		t.Run(name, func(t *testing.T) {
			f := prepared
			if f.T, f.Env = t, c.Env; refused.env != "" {
				f = f.with(refused.env)
			}
			if !strings.Contains(refused.args, "--join") {
				refused.args += " --join " + c.address
			}
			before := f.snapshot()
			assert.Contains(t, f.refuses("coordinator --standby --json "+refused.args), refused.cause)
			after := f.snapshot()
			assert.Len(t, after, len(before))
			for file, content := range after {
				assert.Truef(t, before[file] == content, "%s has changed", file) //nolint:testifylint // a database makes no readable difference
			}
		})
	}
	c.work()
	c.finish(c.calmEnding(), map[string]*testbed.Process{"first": leader})
	assert.Empty(t, leader.Wait().Events("standby_joined"))
}

func TestAFailingProgramEndsTheStandbyToo(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t, "--set", "optimizer.kind=sgd", "--set", "optimizer.lr=1e30")
	leader := c.lead()
	standby, _ := c.standBy("second")
	c.work()
	for _, p := range append(c.workers, leader, standby) {
		o := p.Wait()
		assert.Equal(t, 1, o.Status)
		assert.Contains(t, o.Stderr, "not finite")
	}
	assert.Empty(t, standby.Wait().Events("listening"))
	assert.Contains(t, c.status("second").Failure, "not finite")
	assert.Equal(t, c.status("first"), c.status("second"))
}

func TestAStandbyOnItsOldFolderFollowsARunThatIsMadeLonger(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t)
	leader := c.lead()
	standby, _ := c.standBy("second")
	c.work()
	c.finish(c.ending("calm", c.run("train", "job.toml", "--json", "--run", "calm")), map[string]*testbed.Process{"first": leader, "second": standby})
	want := c.ending("calm", c.run("train", "--json", "--run", "calm", "--set", "steps=30"))

	leader = c.lead("--set", "steps=30")
	open := c.workUpTo(computing(25, 0))
	standby, _ = c.standBy("second")
	leader.Kill()
	open()
	c.finish(want, map[string]*testbed.Process{"second": standby})
	requireGoesOnAfter(t, 24, standby.Wait())
	c.run("verify", "second", "--from-start")
}
