//go:build testbeds && linux

package testbeds

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

func TestPartitionWithAStandby(t *testing.T) {
	testbed.NeedRoot(t, "ip", "tc", "nft", "unshare", "mount")
	long := newRecipe(t, testbed.Build(t), longSteps, narrowWidth)

	// These only wait, so they need no place among the few tests that -parallel allows.
	var waiting sync.WaitGroup
	defer waiting.Wait()
	for name, test := range map[string]func(*pair){
		"BothSidesFinishApart":               bothSidesFinishApart,
		"OneLeaderFollowsTheOtherAfterAHeal": leadersMeet,
		"ALoneStandbyDeposesNobody":          standbyIsCutOff,
	} {
		waiting.Go(func() { t.Run(name, func(t *testing.T) { test(newPair(long.on(t, 6))) }) })
	}
}

// A pair is a cluster with workers on hosts 2 to 5, and a standby on host 6. Thin links make the run last until finishBoth.
type pair struct {
	*cluster
	standby *testbed.Process
}

func newPair(c *cluster) *pair {
	for host := 2; host <= 5; host++ {
		c.in(c.Namespace(host), "tc qdisc add dev eth0 root tbf rate 4mbit burst 64kb latency 500ms")
	}
	c.startFourWorkers()
	c.awaitStepOn(4)
	p := &pair{c, c.start(6, "coordinator", "--standby", "--join", "10.77.0.1:7946", "--run", "copy", "--json", "--no-spares")}
	p.standby.Next("standby")
	c.coordinator.StepOn(4)
	return p
}

// split leaves each coordinator two workers, and returns when both lead.
func (p *pair) split() {
	p.filter("iifname { p1, p2, p3 } oifname { p4, p5, p6 } drop", "iifname { p4, p5, p6 } oifname { p1, p2, p3 } drop")
	p.coordinator.Next("worker_left")
	p.coordinator.Next("worker_left")
	p.coordinator.StepOn(2)
	assert.Positive(p.T, p.standby.Next("resumed").Step)
	p.standby.StepOn(2)
}

// finishBoth checks that both folders end on the calm hash, with all the summaries of that run.
func (p *pair) finishBoth() (first, second testbed.Outcome) {
	p.T.Helper()
	for host := 2; host <= 5; host++ {
		p.in(p.Namespace(host), "tc qdisc del dev eth0 root")
	}
	first, second = p.finish(), p.standby.Succeed()
	assert.Equal(p.T, p.hash, second.Done().Hash)
	var summaries [2][]string
	for i, run := range []string{"run", "copy"} {
		p.Run(p.binary, "verify", run, "--from-start")
		lines := p.Run(p.binary, "summaries", run, "--format", "csv").Lines
		summaries[i] = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "system/") })
	}
	assert.Greater(p.T, len(summaries[0]), p.steps)
	assert.Equal(p.T, summaries[0], summaries[1])
	return first, second
}

func bothSidesFinishApart(p *pair) {
	p.split()
	first, second := p.finishBoth()
	assert.Equal(p.T, p.steps, first.FurthestStep())
	assert.Equal(p.T, p.steps, second.FurthestStep())
}

func leadersMeet(p *pair) {
	p.split()
	p.filter()
	roles := []string{roleAfterMeeting(p.coordinator), roleAfterMeeting(p.standby)}
	require.ElementsMatch(p.T, []string{"leader", "standby"}, roles)
	first, second := p.finishBoth()
	assert.Less(p.T, min(first.FurthestStep(), second.FurthestStep()), p.steps)
}

// roleAfterMeeting waits until a coordinator stands by, or has the other side's two workers too.
func roleAfterMeeting(coordinator *testbed.Process) string {
	joined := 0
	for e := range coordinator.Events() {
		switch e.Event {
		case "standby":
			return "standby"
		case "worker_joined":
			if joined++; joined == 2 {
				return "leader"
			}
		}
	}
	return "ended"
}

func standbyIsCutOff(p *pair) {
	p.filter("iifname p6 drop", "oifname p6 drop")
	p.coordinator.Next("standby_left")
	for range 40 { // These outlast every wait of a standby, and gossip's memory of the living.
		p.coordinator.Next("step")
	}
	p.filter()
	p.coordinator.Next("standby_joined")
	assert.Equal(p.T, "10.77.0.1:7946", p.standby.Next("standby").Leader)
	first, second := p.finishBoth()
	assert.Empty(p.T, first.Events("worker_left"))
	assert.Empty(p.T, first.Events("resumed"))
	assert.Empty(p.T, second.Events("listening"))
}
