package planner

import (
	"slices"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/cost"
)

// A trial times a worker before any step depends on it. It computes a replica of the first step twice, as the first time is cold.
// That needs no copy of the state. For a run's first members, it is their audit too.
type trial struct{ timings samples }

func (w *worker) isOnTrial() bool { return w.trial != nil }

func (w *worker) awaitsVerdict() bool { return w.isMember() && w.isOnTrial() }

// isTimed is true once a worker's trial awaits only the verdict.
func (w *worker) isTimed() bool { return w.isOnTrial() && w.speed.known }

// noStamp is on the orders of a spare's trial, which belong to no round.
var noStamp protocol.Stamp

// timeSpares starts the trials of the candidates that might be of use, and reports whether there were any.
// One on another machine always might, and its trial costs the run nothing.
func (p *Planner) timeSpares(candidates, hopeful []*worker) (started bool) {
	for _, w := range candidates {
		if !w.speed.known && !p.waitsForEveryone() && (w.isRemote() || slices.Contains(hopeful, w)) {
			w.trial, started = &trial{}, true
			for _, order := range []protocol.Body{protocol.Load{}, protocol.Audit{}, protocol.Audit{}} {
				p.do(Send{Worker: w.id, Message: protocol.Message{Stamp: noStamp, Body: order}})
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

// screen makes spares of the members that would clearly slow the run, going by their links and their trials. The others' trials are over.
func (p *Planner) screen() {
	if p.noteFastest(); !p.fastest.known {
		return
	}
	p.judgeTrials()
	team := p.workers.where((*worker).isInTeam)
	p.screeningDue = len(team) > 1 && !p.keepOnly(p.job(), team, p.chooseAhead(team))
}

// chooseAhead prefers members that timed spares could join for a clear gain to those that do better alone.
func (p *Planner) chooseAhead(team []*worker) []*worker {
	spares := slices.DeleteFunc(p.candidates(), func(w *worker) bool { return !w.speed.known })
	now, later := p.choose(team), p.choose(slices.Concat(team, spares))
	staying := without(later, spares)
	if len(staying) > 0 && len(without(now, staying)) == len(now) && estimatedMargin.Beats(p.divideAmong(later).Time, p.divideAmong(now).Time) {
		return p.choose(staying)
	}
	return now
}

func (p *Planner) judgeTrials() {
	onTrial := p.workers.where((*worker).awaitsVerdict)
	if len(onTrial) == 0 {
		return
	}
	// Hopes alone must not cost the run a member.
	timed := p.workers.where((*worker).isTimed)
	kept := p.choose(slices.Concat(p.workers.where((*worker).isInTeam), p.bestFirst(timed)))
	if len(timed) < len(onTrial) {
		kept = append(kept, without(p.choose(p.seniorsFirst()), slices.Concat(kept, timed))...)
	}
	for _, w := range onTrial {
		if !slices.Contains(kept, w) {
			p.putAside(w, p.explain(p.job(), w, kept))
		} else if w.isTimed() {
			w.trial = nil
		}
	}
}

// bestFirst gives workers that have no place yet the order in which to be preferred.
func (p *Planner) bestFirst(workers []*worker) []*worker {
	if len(workers) == 0 {
		return nil
	}
	best := pick(workers, p.bestPlan(p.job(), workers, cost.Margin{}).Hosts)
	return slices.Concat(best, without(workers, best))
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
	chosen := pick(workers, p.bestPlan(p.job(), workers, estimatedMargin).Hosts)
	if !slices.ContainsFunc(chosen, (*worker).isRetried) {
		return chosen
	}
	// The benefit of the doubt is given once.
	needed := pick(chosen, p.bestPlan(p.job(), chosen, measuredMargin).Hosts)
	return slices.DeleteFunc(chosen, func(w *worker) bool { return w.isRetried() && !slices.Contains(needed, w) })
}
