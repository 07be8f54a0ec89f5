package workerstate

import (
	"slices"

	"github.com/lockstep/lockstep/internal/protocol"
)

// A journal forgets its oldest steps beyond these bounds. A coordinator that lacks those steps returns to its checkpoint.
const (
	maxJournalSteps = 1 << 16
	maxJournalBytes = 32 << 20
)

// A Journal is what a worker keeps from one connection to the next: the term that it obeys, how far its state has come,
// and the summaries that led there. With it, any coordinator can go on from that state.
//
// Whoever runs the tasks tells the journal of them, since a task may outlast its connection. The zero value holds no state.
type Journal struct {
	term int64

	whole  bool // the state is that of held: no task is changing it, and none has broken off
	hosted bool // a coordinator has trusted the state enough to assign replicas
	held   protocol.Held

	steps   []journalStep // consecutive; the last may be under way
	bytes   int
	stopped bool
}

type journalStep struct {
	number, samples int64
	summaries       []byte
}

// Term is the highest number that the worker has obeyed, or 0.
func (j *Journal) Term() int64 { return j.term }

// Obey reports whether a coordinator's term is still good. If so, no lower term is from now on.
func (j *Journal) Obey(term int64) bool {
	j.term = max(j.term, term)
	return term == j.term
}

// Held returns nil unless a run could go on from the worker's state.
func (j *Journal) Held() *protocol.Held {
	if !j.whole || !j.hosted {
		return nil
	}
	return new(j.held)
}

// Forget comes before the state is replaced.
func (j *Journal) Forget() { *j = Journal{term: j.term} }

// Loaded follows a Load that has worked.
func (j *Journal) Loaded(step int64, last bool) {
	j.whole, j.held = true, protocol.Held{Position: protocol.Position{Step: step}, Last: last, Since: step}
}

// Hosts comes with each Compute.
func (j *Journal) Hosts() { j.hosted = true }

// Applying comes before the program's Apply.
func (j *Journal) Applying() { j.whole = false }

// Applied follows an Apply that has worked, with the summaries that it gave.
func (j *Journal) Applied(order protocol.Commit, report protocol.Applied, summaries []byte) {
	if j.held.Rounds == 0 {
		j.steps = append(j.steps, journalStep{number: report.Step})
	}
	s := &j.steps[len(j.steps)-1]
	s.samples, s.summaries = s.samples+report.Samples, append(append(s.summaries, order.Summaries...), summaries...)
	j.bytes += len(order.Summaries) + len(summaries)

	j.whole, j.stopped = true, report.Stopped
	j.held.Last, j.held.RoundTime = report.Last, report.Computing+report.Applying
	if j.held.Rounds++; report.EndsStep {
		j.held.Position = protocol.Position{Step: report.Step}
	}
	if order.Withheld {
		j.held.Since = report.Step
	}
	for len(j.steps) > maxJournalSteps || j.bytes > maxJournalBytes && len(j.steps) > 1 {
		j.dropOldest()
	}
}

// Trim forgets the steps that are stored. The latest stays, as the result of a run needs its last step.
func (j *Journal) Trim(stored protocol.Stored) {
	for len(j.steps) > 1 && j.steps[0].number <= stored.Step {
		j.dropOldest()
	}
}

// dropOldest leaves no gap with a step that had no summaries. A run's folder cannot tell whether it has such a step.
func (j *Journal) dropOldest() {
	if oldest := j.steps[0]; len(oldest.summaries) > 0 {
		j.held.Since, j.bytes = max(j.held.Since, oldest.number), j.bytes-len(oldest.summaries)
	}
	j.steps[0], j.steps = journalStep{}, j.steps[1:]
}

// Recall returns the report on the steps after one, and their summaries.
func (j *Journal) Recall(order protocol.Recall) (report protocol.Recalled, summaries []byte) {
	if first := slices.IndexFunc(j.steps, func(s journalStep) bool { return s.number > order.After }); first >= 0 {
		for _, s := range j.steps[first:] {
			report.Samples, summaries = append(report.Samples, s.samples), append(summaries, s.summaries...)
		}
	}
	report.Stopped = j.stopped
	return report, summaries
}
