package succession_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/succession"
)

// A coordinator is a machine with a clock and some progress.
type coordinator struct {
	*succession.Machine
	now      time.Duration
	progress succession.Progress
}

func start(name string, leads bool) *coordinator {
	return &coordinator{Machine: succession.New(protocol.Standing{Name: name, Leads: leads}), progress: succession.Progress{CanLead: true, CaughtUp: !leads}}
}

// on returns what an event causes, but for announcements.
func (c *coordinator) on(event succession.Event) []succession.Action {
	actions := slices.DeleteFunc(slices.Clone(c.Handle(c.now, c.progress, event)), func(a succession.Action) bool {
		_, announces := a.(succession.Announce)
		return announces
	})
	if len(actions) == 0 {
		return nil
	}
	return actions
}

func (c *coordinator) after(d time.Duration) []succession.Action {
	c.now += d
	return c.on(succession.Tick{})
}

func leader(name string, term, step int64, workers int) succession.Heard {
	return succession.Heard{Standing: protocol.Standing{Name: name, Leads: true, Term: protocol.Term{Number: term, Leader: name}, Step: step, Workers: workers}}
}

func lead(name string, term int64) succession.Action {
	return succession.Lead{Term: protocol.Term{Number: term, Leader: name}}
}

type actions = []succession.Action

var call = succession.Called{Caller: 7, Term: 1}

func TestAStandbyLeadsOnceItsLeaderIsLostAndAWorkerCalls(t *testing.T) {
	b := start("b", false)
	assert.Equal(t, actions{succession.Follow{Leader: "a"}}, b.on(leader("a", 1, 5, 2)))
	assert.Nil(t, b.on(call))
	assert.Nil(t, b.after(time.Hour), "its leader is at work")
	assert.Equal(t, actions{succession.Follow{}, lead("b", 2), succession.Admit{Caller: 7}}, b.on(succession.Unheard{Name: "a"}))
}

func TestAStandbyWithoutWorkersOrInputsNeverLeads(t *testing.T) {
	b := start("b", false)
	assert.Nil(t, b.after(time.Hour))
	b.progress.CanLead = false
	assert.Nil(t, b.on(call))
	assert.Nil(t, b.after(time.Hour))
}

func TestAStandbyGivesOneWithABetterRightItsTurn(t *testing.T) {
	c := start("c", false)
	c.on(succession.Heard{Standing: protocol.Standing{Name: "b", CaughtUp: true}})
	c.on(succession.Heard{Standing: protocol.Standing{Name: "a"}}) // it has not caught up
	assert.Nil(t, c.on(call))
	assert.Equal(t, actions{lead("c", 2), succession.Admit{Caller: 7}}, c.after(c.Deadline()))
	assert.Equal(t, 750*time.Millisecond, c.now)
}

func TestAStandbyTakesTheWorkersThatCannotReachTheLeader(t *testing.T) {
	b := start("b", false)
	b.on(leader("a", 1, 5, 0))
	b.on(call)
	assert.Nil(t, b.after(5*time.Second))
	assert.Contains(t, b.after(2*time.Second), lead("b", 2))
}

func TestAnOldLeaderDoesNotAdmitALaterLeadersWorker(t *testing.T) {
	a := start("a", true)
	assert.Nil(t, a.on(succession.Called{Caller: 1, Term: 2}))
	assert.Nil(t, a.on(succession.HungUp{Caller: 1}))
	assert.Nil(t, a.after(time.Hour))
	assert.Equal(t, actions{succession.Follow{Leader: "b"}}, a.on(leader("b", 2, 0, 2)))
}

func TestOfTwoLeadersTheOneWithMoreStepsGoesOn(t *testing.T) {
	for name, c := range map[string]struct {
		rival     succession.Heard
		overrules string
		want      succession.Action
	}{
		"behind":          {rival: leader("b", 2, 49, 2), want: lead("a", 3)},
		"ahead":           {rival: leader("b", 2, 51, 2), want: succession.Follow{Leader: "b"}},
		"without workers": {rival: leader("b", 2, 51, 0), want: lead("a", 3)},
		"it has just bid": {rival: leader("b", 2, 49, 2), overrules: "a", want: succession.Follow{Leader: "b"}},
	} {
		a := start("a", true)
		a.progress.Step, a.progress.Workers, c.rival.Standing.Overrules = 50, 2, c.overrules
		assert.Nil(t, a.on(c.rival), name)
		assert.Equal(t, actions{c.want}, a.after(time.Second), name)
	}
}

func TestJournalsAreKeptForTheSlowestCoordinatorThatIsHeard(t *testing.T) {
	a := start("a", true)
	a.progress.Stored = 50
	a.on(succession.Heard{Standing: protocol.Standing{Name: "b", Stored: 30}})
	assert.EqualValues(t, 30, a.StoredEverywhere())
	a.on(succession.Unheard{Name: "b"})
	assert.EqualValues(t, 50, a.StoredEverywhere())
}

func TestALeadersFailureEndsItsStandbys(t *testing.T) {
	b, failed := start("b", false), leader("a", 1, 5, 2)
	b.on(failed)
	failed.Standing.Failure = "step 6: oops"
	assert.Equal(t, actions{succession.Fail{Reason: "step 6: oops"}}, b.on(failed))
	b.on(succession.Unheard{Name: "a"})
	assert.Nil(t, b.on(call))
}

func TestACheckpointBeyondTheLeadersStepWinsWithoutWorkers(t *testing.T) {
	for _, leads := range []bool{false, true} {
		a := start("a", leads)
		a.progress.Checkpoint = 900
		a.on(leader("b", 2, 100, 2))
		assert.Equal(t, actions{lead("a", 3)}, a.after(time.Second))

		b := start("b", true)
		b.progress.Step, b.progress.Workers = 120, 2
		b.on(succession.Heard{Standing: a.Standing()})
		assert.Equal(t, actions{succession.Follow{Leader: "a"}}, b.after(time.Second))
	}
}

func TestACheckpointFromTheLeaderIsNoReasonToDeposeIt(t *testing.T) {
	b := start("b", false)
	b.on(leader("a", 1, 100, 2))
	b.progress.Checkpoint = 101 // the leader's standing is a little old
	assert.Nil(t, b.after(time.Second))
	assert.Nil(t, b.after(time.Second))
}

func TestAStandbyWaitsToMeetAnotherThatItsLeaderHeard(t *testing.T) {
	b, a := start("b", false), leader("a", 1, 5, 3)
	a.Standing.Hears = []string{"b", "c"}
	b.on(a)
	b.on(succession.Unheard{Name: "a"})
	assert.Nil(t, b.on(call))
	assert.Contains(t, b.on(succession.Heard{Standing: protocol.Standing{Name: "c", CaughtUp: true}}), lead("b", 2))
	assert.Equal(t, 3, b.LastWorkers())
}
