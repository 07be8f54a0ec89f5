// Package succession decides whether a coordinator leads its run or stands by, and which workers it admits.
//
// It is a state machine: events and the time go in, and actions come out. It needs no majority, as two leaders
// compute the same bits into separate folders. Its rules only keep the work together, and a stale leader away from the workers.
package succession

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
)

// A worker calls every coordinator at once, and hangs up on the rest when one admits it.
// So a coordinator claims a term once a worker has waited for long enough to show that none with a better right will.
const (
	// turn is what each coordinator with a better right gets. Two of them notice a silent leader within half a second of each other.
	turn = 750 * time.Millisecond
	// A worker that never had a leader may have yet to hear of one.
	newcomerWait = 3 * time.Second
	// A leader that is heard but has no workers gets more than a connection's timeout.
	unreachedWait = 6 * time.Second
	// Two leaders that meet go on for this long, unless the one that is to yield has no workers. One that has just thawed finds out by then that its workers have left.
	bidWait = time.Second
)

// Never is the deadline of a machine that only an event can move.
const Never = time.Duration(1<<63 - 1)

type caller struct {
	id    Caller
	term  int64
	since time.Duration
}

// Machine is the state machine. Times are durations since any fixed moment.
type Machine struct {
	now     time.Duration
	actions []Action

	self      protocol.Standing
	announced protocol.Standing
	canLead   bool
	others    []protocol.Standing // by name
	met       map[string]bool     // all that have ever been heard
	last      protocol.Standing   // of the latest leader that it has followed
	callers   []caller
	leader    string // that a standby follows
	brought   int64  // the step of the checkpoint that it had before

	vacantSince    time.Duration // when another leader last had workers, as far as is known
	bidAt, claimAt time.Duration
}

// New returns the machine of a coordinator with a name, an address and a PID. One that starts as a leader has the first term,
// so a standby that has taken over meanwhile outranks it, and no term needs to be stored.
func New(self protocol.Standing) *Machine {
	if self.Leads {
		self.Term = protocol.Term{Number: 1, Leader: self.Name}
	}
	return &Machine{self: self, met: map[string]bool{self.Name: true}, bidAt: Never, claimAt: Never}
}

// Handle takes an event, and returns what to do, in order. The result is valid until the next call.
func (m *Machine) Handle(now time.Duration, progress Progress, event Event) []Action {
	m.now, m.actions, m.canLead = now, m.actions[:0], progress.CanLead
	m.self.Stored, m.self.Checkpoint, m.self.Step = progress.Stored, progress.Checkpoint, progress.Step
	m.self.Workers, m.self.CaughtUp = progress.Workers, progress.CaughtUp
	if m.isTaken() {
		m.vacantSince = now
	}
	switch e := event.(type) {
	case Heard:
		m.forget(e.Standing.Name)
		m.met[e.Standing.Name] = true
		m.others = append(m.others, e.Standing)
		slices.SortFunc(m.others, func(a, b protocol.Standing) int { return cmp.Compare(a.Name, b.Name) })
	case Unheard:
		m.forget(e.Name)
	case Called:
		m.callers = append(m.callers, caller{e.Caller, e.Term, now})
	case HungUp:
		m.callers = slices.DeleteFunc(m.callers, func(c caller) bool { return c.id == e.Caller })
	case Ended:
		m.self.Finished, m.self.Failure = e.Failure == "", e.Failure
	}
	if m.self.Leads {
		m.contest()
	}
	if !m.self.Leads {
		m.follow()
		m.bidWithCheckpoint()
	}
	m.claim()
	m.admit()
	m.announce()
	return m.actions
}

// Deadline is when the machine wants a Tick, if no other event comes first.
func (m *Machine) Deadline() time.Duration { return min(m.bidAt, m.claimAt) }

// Standing is this coordinator's own.
func (m *Machine) Standing() protocol.Standing { return m.self }

// Others are the coordinators that are heard. The result is valid until the next event.
func (m *Machine) Others() []protocol.Standing { return m.others }

// LastWorkers is how many workers the latest leader had that this coordinator has followed.
func (m *Machine) LastWorkers() int { return m.last.Workers }

// StoredEverywhere is the step up to which no coordinator that is heard needs the workers' journals.
func (m *Machine) StoredEverywhere() int64 {
	stored := m.self.Stored
	for _, other := range m.others {
		stored = min(stored, other.Stored)
	}
	return stored
}

func (m *Machine) forget(name string) {
	m.others = slices.DeleteFunc(m.others, func(other protocol.Standing) bool { return other.Name == name })
}

// Leader returns the leader with the highest term, apart from this coordinator.
func (m *Machine) Leader() (leader protocol.Standing, found bool) {
	for _, other := range m.others {
		if other.Leads && (!found || other.Term.Compare(leader.Term) > 0) {
			leader, found = other, true
		}
	}
	return leader, found
}

// isTaken reports whether another leader is at work, or has no work left.
func (m *Machine) isTaken() bool {
	leader, _ := m.Leader()
	return leader.Workers > 0 || leader.Finished
}

// contest settles a meeting of two leaders. Only the one with the lower term acts, so they never both step down.
func (m *Machine) contest() {
	rival, found := m.Leader()
	switch {
	case !found || rival.Term.Compare(m.self.Term) < 0 || rival.Failure != "" || m.self.Failure != "" || rival.Finished && m.self.Finished:
		m.bidAt = Never
	case (m.self.Workers > 0 || m.isAheadOf(rival)) && !m.self.Finished && !rival.Finished && m.now < m.bidAt:
		m.bidAt = min(m.bidAt, m.now+bidWait)
	case m.isAheadOf(rival):
		m.lead(rival.Name)
	default:
		m.self.Leads, m.self.Overrules, m.bidAt = false, "", Never
	}
}

// isAheadOf goes by steps only once: each side's news of the other is a little old, so both may think that they are ahead.
func (m *Machine) isAheadOf(rival protocol.Standing) bool {
	switch self := m.self; {
	case self.Finished != rival.Finished:
		return self.Finished
	case self.Workers > 0 && rival.Workers == 0: // which could only go on from its checkpoint
		return self.Step >= rival.Checkpoint
	case rival.Workers > 0 && self.Workers == 0:
		return self.Checkpoint > rival.Step
	default:
		return self.Step > rival.Step && rival.Overrules != self.Name
	}
}

func (m *Machine) follow() {
	leader, found := m.Leader()
	if found {
		m.last = leader
	}
	if leader.Term.Compare(m.self.Term) > 0 {
		m.self.Term = leader.Term
	}
	if leader.Name != m.leader {
		m.leader, m.brought = leader.Name, m.self.Checkpoint
		m.do(Follow{Leader: leader.Name})
	}
	if leader.Failure != "" && m.self.Failure == "" {
		m.self.Failure = leader.Failure
		m.do(Fail{Reason: leader.Failure})
	}
}

// bidWithCheckpoint spares a leader the steps that this standby has from another, as when a whole cluster starts again after a takeover.
func (m *Machine) bidWithCheckpoint() {
	switch leader, found := m.Leader(); {
	case !found || leader.Finished || !m.canLead || !m.self.CaughtUp || m.self.Failure != "" || min(m.brought, m.self.Checkpoint) <= leader.Step:
		m.bidAt = Never
	case m.now >= m.bidAt:
		m.lead(leader.Name)
	default:
		m.bidAt = min(m.bidAt, m.now+bidWait)
	}
}

// claim takes a term for the sake of a worker that nobody else admits.
func (m *Machine) claim() {
	if m.claimAt = Never; !m.canLead || m.self.Finished || m.self.Failure != "" || m.isTaken() {
		return
	}
	_, heard := m.Leader()
	for _, c := range m.callers {
		if m.admits(c) {
			continue
		}
		wait := turn * time.Duration(m.rank())
		if heard {
			wait += unreachedWait
		} else if c.term == 0 {
			wait += newcomerWait
		}
		m.claimAt = min(m.claimAt, max(c.since, m.vacantSince)+wait)
	}
	if m.now >= m.claimAt {
		m.lead("")
	}
}

// rank counts the coordinators that have a better right to take over.
func (m *Machine) rank() (better int) {
	if m.self.Leads { // but the worker has obeyed a later leader, whom it may yet reach
		return 1
	}
	for _, other := range m.others {
		if other.Leads || other.CaughtUp && !m.self.CaughtUp || other.CaughtUp == m.self.CaughtUp && other.Name < m.self.Name {
			better++
		}
	}
	for _, name := range m.last.Hears { // gossip may not have brought two new standbys together yet
		if !m.met[name] {
			better++
		}
	}
	return better
}

func (m *Machine) lead(overrules string) {
	highest := m.self.Term.Number
	for _, other := range m.others {
		highest = max(highest, other.Term.Number)
	}
	for _, c := range m.callers {
		highest = max(highest, c.term)
	}
	m.self.Leads, m.self.Term, m.self.Overrules = true, protocol.Term{Number: highest + 1, Leader: m.self.Name}, overrules
	m.leader, m.bidAt, m.claimAt = "", Never, Never
	m.do(Lead{Term: m.self.Term})
}

func (m *Machine) admits(c caller) bool { return m.self.Leads && c.term <= m.self.Term.Number }

func (m *Machine) admit() {
	m.callers = slices.DeleteFunc(m.callers, func(c caller) bool {
		if m.admits(c) {
			m.self.Workers++
			m.do(Admit{Caller: c.id})
		}
		return m.admits(c)
	})
}

func (m *Machine) announce() {
	m.self.Hears = nil
	for _, other := range m.others {
		m.self.Hears = append(m.self.Hears, other.Name)
	}
	if !reflect.DeepEqual(m.self, m.announced) {
		m.announced = m.self
		m.do(Announce{Standing: m.self})
	}
}

func (m *Machine) do(action Action) { m.actions = append(m.actions, action) }
