package planner

import (
	"slices"

	"github.com/lockstep/lockstep/internal/protocol"
)

// A trial times a new member before any step depends on it. Its audit serves for that: it computes that replica twice, as the first time is cold.
type trial struct{ timings samples }

func (w *worker) isOnTrial() bool { return w.trial != nil }

// isTimed is true once a worker's trial awaits only the verdict.
func (w *worker) isTimed() bool { return w.isOnTrial() && w.speed.known }

func (p *Planner) startTrial(w *worker) {
	if !p.waitsForEveryone() {
		w.trial, w.audited = &trial{}, false
	}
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
	} else if w.speed.known && report.Took > 0 {
		// One replica of one round, without lanes, need not take what a replica usually does.
		p.audits.scale = float64(w.speed.replica) / float64(report.Took)
	}
}

// finishTimings settles the speed of workers that have been timed twice, and have passed the audit.
func (p *Planner) finishTimings() {
	for _, w := range p.workers.all {
		if !w.isOnTrial() || w.speed.known || !w.audited || w.trial.timings.count < minSamples {
			continue
		}
		w.speed = speed{replica: scaled(w.trial.timings.mean(), p.audits.scale), apply: p.fastest.apply, known: true, rough: true, applies: w.speed.applies}
		if w.speed.applies.count >= minSamples {
			w.speed.apply = w.speed.applies.mean()
		}
		if p.screeningDue = true; p.hold.deadline == Never {
			p.limitFirstHold(w.trial.timings.sum)
		}
	}
}

// screen makes spares of the members that would clearly slow the run, going by their links and their trials. The others' trials are over.
func (p *Planner) screen() {
	if p.noteFastest(); !p.fastest.known {
		return
	}
	p.judgeTrials()
	team := p.workers.where((*worker).isInTeam)
	p.screeningDue = len(team) > 1 && !p.keepOnly(p.job(), team, p.choose(team))
}

func (p *Planner) judgeTrials() {
	onTrial := p.workers.where((*worker).isOnTrial)
	if len(onTrial) == 0 {
		return
	}
	kept := p.choose(slices.Concat(p.seniorsFirst(), p.candidates()))
	// Hopes alone must not cost the run its best member.
	if !slices.ContainsFunc(p.workers.all, (*worker).isInTeam) && !slices.ContainsFunc(kept, (*worker).isTimed) {
		kept = append(kept, p.choose(p.workers.where((*worker).isTimed))...)
	}
	for _, w := range onTrial {
		if !slices.Contains(kept, w) {
			p.putAside(w, p.explain(p.job(), w, kept))
		} else if w.isTimed() {
			w.trial = nil
		}
	}
}

func (p *Planner) seniorsFirst() []*worker {
	team := p.workers.where((*worker).isInTeam)
	return slices.Concat(team, without(p.workers.where((*worker).isMember), team))
}

// choose returns the workers that are worth having, of which the first are preferred.
func (p *Planner) choose(workers []*worker) []*worker {
	if len(workers) == 0 {
		return nil
	}
	return pick(workers, p.bestPlan(p.job(), workers, estimatedMargin).Hosts)
}
