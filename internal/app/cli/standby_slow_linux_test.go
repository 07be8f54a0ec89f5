//go:build slow

package cli_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

func TestSlowALongFreezeOfTheCoordinatorCostsNoStep(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t)
	leader := c.lead()
	open := c.workUpTo(computing(10, 0))
	thaw := freeze(t, leader)
	open()
	for _, worker := range c.workers {
		worker.Says("still looking for the coordinator")
	}
	thaw()
	c.finish(c.calmEnding(), map[string]*testbed.Process{"first": leader})
	o := leader.Wait()
	require.Len(t, o.Events("resumed"), 1)
	assert.Equal(t, 9, o.Events("resumed")[0].Step)
	requireEachStepOnce(t, 0, o)
}

func TestSlowALongFreezeOfTrainCostsNoStep(t *testing.T) {
	t.Parallel()
	for name, sign := range map[string]int{"alone": 1, "with its workers": -1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newEpochCrew(t)
			p := c.asJob().start("train", "job.toml", "--json", "--run", "my run", "--workers", "2", "--set", endless, "--set", "replicas=2")
			address := p.Next("listening").Address
			p.Until("step", atStep(20))
			// The freeze lasts until this one has given the coordinator up, and has looked for it in vain.
			spare := c.start("worker", "--join", address, "--threads", "1", "--patience", "3s")
			p.Until("worker_joined", func(e testbed.Event) bool { return e.PID == spare.Cmd.Process.Pid })
			p.Signal(sign*p.Cmd.Process.Pid, syscall.SIGSTOP)
			require.Contains(t, spare.Wait().Stderr, "no coordinator for 3s")
			p.Signal(sign*p.Cmd.Process.Pid, syscall.SIGCONT)
			p.Next("worker_left")
			for range 20 {
				p.Next("step")
			}
			c.requireCalmEnding(p, "--set", "replicas=2")
			requireEachStepOnce(t, 0, p.Wait())
		})
	}
}

func TestSlowAFrozenLeaderIsReplacedAndReturnsAsAStandby(t *testing.T) {
	t.Parallel()
	for name, moment := range map[string]struct {
		gate       gate
		held       int
		workerDies bool
	}{
		"in training":           {computing(10, 0), 9, false},
		"in a validation":       {applying(14, 1), 14, false},
		"with a worker's death": {computing(10, 0), 9, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newEpochCrew(t)
			leader := c.lead()
			open, openLater := c.workUpTo(moment.gate), c.shut(computing(18, 0))
			standby, address := c.standBy("second")
			thaw := freeze(t, leader)
			if moment.workerDies {
				c.killWorker()
			}
			open()
			computing(18, 0).await(c.workers)

			thaw()
			assert.Equal(t, address, leader.Next("standby").Leader)
			openLater()
			c.finish(c.calmEnding(), map[string]*testbed.Process{"first": leader, "second": standby})
			assert.Equal(t, moment.held, requireGoesOnAfter(t, moment.held, standby.Wait()))
			assert.Empty(t, standby.Wait().Events("worker_left"), "the old leader must not disturb the workers")
			c.run("verify", "first", "--from-start")
		})
	}
}

func TestSlowAStandbyThatWasGivenUpCatchesUpAndCanStillTakeOver(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t, "--set", "checkpoint_every=1ns")
	leader := c.lead()
	open, openLater := c.workUpTo(computing(5, 0)), c.shut(computing(16, 0))
	standby, address := c.standBy("second")
	thaw := freeze(t, standby)
	open()
	// The steps must not wait until the leader gives the standby up.
	leader.Until("step", atStep(6))
	assert.Equal(t, address, leader.Next("standby_left").Address)
	computing(16, 0).await(c.workers)

	thaw()
	assert.Equal(t, address, leader.Next("standby_joined").Address)
	c.awaitOutput(func(points string) bool { return strings.Contains(points, "\ntrain/loss,15,") }, "summaries", "second", "--format", "csv")
	leader.Kill()
	openLater()
	c.finish(c.calmEnding(), map[string]*testbed.Process{"second": standby})
	requireGoesOnAfter(t, 15, standby.Wait())
}

func TestSlowAStandbyThatStaysFrozenHoldsUpNoEndAndKeepsAValidFolder(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t)
	want := c.calmEnding()
	leader := c.lead()
	standby, _ := c.standBy("second")
	thaw := freeze(t, standby)
	c.work()
	c.finish(want, map[string]*testbed.Process{"first": leader})

	// No member is left to tell it of the end, so it waits like any standby without a leader.
	thaw()
	standby.Signal(standby.Cmd.Process.Pid, syscall.SIGTERM)
	assert.Empty(t, standby.Wait().Events("done"))
	assert.Equal(t, want, c.ending("second", c.run("train", "--json", "--run", "second")))
}

func TestSlowAStandbyFinishesARunWhoseLeaderDiedWhileItWaitedForTheStandby(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t)
	want := c.calmEnding()
	leader := c.lead()
	open := c.workUpTo(computing(20, 0))
	standby, _ := c.standBy("second")
	thaw := freeze(t, standby)
	open()
	leader.Until("checkpoint", atStep(20))
	leader.Kill()
	thaw()
	c.finish(want, map[string]*testbed.Process{"second": standby})
	assert.Empty(t, standby.Wait().Events("step"))
	c.run("verify", "second", "--from-start")
}

func TestSlowAStandbyOnAFinishedFolderSaysTheResultAgain(t *testing.T) {
	t.Parallel()
	c := newEpochCrew(t)
	want := c.calmEnding()
	leader := c.lead()
	standby, _ := c.standBy("second")
	c.work()
	c.finish(want, map[string]*testbed.Process{"first": leader, "second": standby})
	c.finish(want, map[string]*testbed.Process{"first": c.startStandby("first"), "second": c.startStandby("second")})

	stderr := c.refusal(1, "coordinator", "--standby", "--run", "third", "--join", c.address, "--patience", "1s")
	assert.Contains(t, stderr, "no coordinator for 1s")
	assert.NotContains(t, c.files(), "third")
}

func TestSlowAStandbyHasTheTokensOfALanguageJob(t *testing.T) {
	t.Parallel()
	checkLossOfMachine(t, newTextJob(t), "text.toml", "texts", "cache")
}

func TestSlowAStandbyHasThePixelsOfAnImageJob(t *testing.T) {
	t.Parallel()
	f := newPhotos(t)
	f.Write("job.toml", "batch = 8\n[data]\ntrain = \"photos\"\n[model]\nkind = \"cnn\"\nchannels = [2]\nhidden = [4]\n")
	checkLossOfMachine(t, f, "job.toml", "photos", "cache")
}
