package planner

import (
	"slices"

	"github.com/lockstep/lockstep/internal/protocol"
)

// A trial times a worker before any step depends on it. It computes a replica of the first step twice, as the first time is cold.
// That needs no copy of the state. For a run's first members, it is their audit too.
type trial struct{ timings samples }

func (w *worker) isOnTrial() bool { return w.trial != nil }

func (w *worker) awaitsVerdict() bool { return w.isMember() && w.isOnTrial() }

// isTimed is true once a worker's trial awaits only the verdict.
func (w *worker) isTimed() bool { return w.isOnTrial() && w.speed.known }

// timeSpares starts the trials of the candidates that might be of use, and reports whether there were any.
// One on another machine always might, and its trial costs the run nothing.
func (p *Planner) timeSpares(candidates, hopeful []*worker) (started bool) {
	for _, w := range candidates {
		if !w.speed.known && !p.config.NoSpares && (w.isRemote() || slices.Contains(hopeful, w)) {
			w.trial, w.held, started = &trial{}, nil, true
			for _, order := range []protocol.Body{protocol.Load{}, protocol.Audit{}, protocol.Audit{}} {
				p.sendUnstamped(w, order)
			}
		}
	}
	return started
}

// timeUnaudited takes the audit's place in a job without one. Nobody compares the digests.
func (p *Planner) timeUnaudited() {
	for _, w := range p.workers.all {
		if w.isOnTrial() && w.awaitsAudit() {
			w.audited = true
			for range minSamples {
				p.send(w, p.round.number, protocol.Audit{})
			}
		}
	}
}

func (p *Planner) timeAudit(w *worker, report protocol.Audited) {
	if p.window.bytes == 0 {
		p.window.bytes = max(report.Bytes, 0)
	}
	if w.interleave = min(max(report.Interleave, 1), protocol.MaxInterleave); w.isOnTrial() {
		w.trial.timings.add(report.Took)
	} else {
		w.speed.audit = min(max(report.Took, 0), maxSample)
	}
}

// finishTimings settles the speed of workers that have been timed twice. Members must have passed the audit.
func (p *Planner) finishTimings() {
	for _, w := range p.workers.all {
		if !w.isOnTrial() || w.speed.known || w.isMember() && !w.audited || w.trial.timings.count < minSamples {
			continue
		}
		w.speed = speed{replica: scaled(w.trial.timings.mean(), p.audits.scale), apply: p.fastest.apply, known: true, rough: true}
		if w.isSpare() {
			w.trial, p.admissionDue = nil, true
		} else if w.speed.audit, p.screeningDue = w.trial.timings.mean(), true; p.hold.deadline == Never {
			p.limitFirstHold(w.trial.timings.sum)
		}
	}
}
