package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
)

// auditEvery is the number of rounds between regular audits. An audit costs each
// of two workers one replica, which is under 1% even where a worker hosts only one.
const auditEvery = 128

// audits has one replica computed more than once, now and then. Steps do not wait for an
// audit, but a checkpoint does: a worker answers Audit before any later RequestState.
type audits struct {
	considered protocol.Stamp // the last round in which an audit could have started
	due        int64          // the round of the next regular audit
	count      int            // of regular audits, to rotate the replicas and the workers

	// These describe the latest audit.
	round      int64
	replica    int
	started    time.Duration
	comparison comparison
	scale      float64 // from the time of its replica, which has no lanes, to that of a usual one
}

func (w *worker) awaitsAudit() bool { return w.isPrompt() && !w.audited }

// canVouch is true of a worker whose results others can be held to.
func (w *worker) canVouch() bool { return w.isSource() && !w.follows() }

func (p *Planner) auditMayStart() bool {
	return p.config.Audit && (p.round.number >= p.audits.due || slices.ContainsFunc(p.workers.all, (*worker).awaitsAudit))
}

// startAudit asks the workers that are new in this round, or else two others when that is due.
func (p *Planner) startAudit() {
	a, round := &p.audits, p.round.number
	if a.considered == p.stamp(round) || p.phase != computing || p.assignsSingly() {
		return
	}
	if a.considered = p.stamp(round); !p.config.Audit {
		p.timeUnaudited()
		return
	}
	if slices.ContainsFunc(a.comparison.awaited, p.workers.has) && p.now-a.started < p.timeout() {
		return
	}
	auditors := p.workers.where((*worker).awaitsAudit)
	if len(auditors) == 0 && round < a.due {
		return
	}
	hosts := p.workers.where(func(w *worker) bool { return w.isPrompt() && w.canVouch() })
	if len(hosts) == 0 {
		return
	}
	replica, sources := 0, 1 // replica 0 always has rows, and the summaries
	switch {
	case len(auditors) == 0:
		a.count++
		a.due, replica = round+auditEvery, a.count%p.config.Replicas
	case a.due == 0:
		a.due = round + auditEvery
	case round >= a.due: // with one source, joiners that keep coming would take the blame for an impure program for ever
		a.due, sources = round+auditEvery, 2
	}
	for i := a.count; len(auditors) < 2 || count(auditors, (*worker).canVouch) < sources; i++ {
		if host := hosts[i%len(hosts)]; len(hosts) == 1 || !slices.Contains(auditors, host) {
			auditors = append(auditors, host)
		}
	}
	for _, w := range auditors {
		if w.isOnTrial() {
			auditors = append(auditors, w)
		}
	}
	a.round, a.replica, a.started, a.comparison = round, replica, p.now, comparison{awaited: auditors}
	for _, w := range auditors {
		p.send(w, round, protocol.Audit{Replica: replica})
	}
}

func (p *Planner) audited(w *worker, m protocol.Message, report protocol.Audited) {
	a := &p.audits
	p.timeAudit(w, report)
	defer p.finishTimings()
	if m.Stamp.Round != a.round || !a.comparison.take(w) {
		return
	}
	describe := func(reference, other *worker, name string) string {
		where := fmt.Sprintf("on %s and on %s", reference.name, other.name)
		if other == reference {
			where = fmt.Sprintf("when %s computed it twice", other.name)
		}
		return fmt.Sprintf("step %d: the audit found that replica %d gave different bits in %s %s", report.Step, a.replica, name, where)
	}
	for _, passed := range p.compare(&a.comparison, answer{w, report.Digest}, w.canVouch(), describe) {
		a.comparison.reference.worker.audited, passed.audited, passed.trusted = true, true, true
	}
}
