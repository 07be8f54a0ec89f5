package planner

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
)

// A trial times a new member before any step depends on it. Its audit serves for that: it computes that replica twice, as the first time is cold.
type trial struct{ timings samples }

func (w *worker) isOnTrial() bool { return w.trial != nil }

// isTimed is true once a worker's trial awaits only the verdict.
func (w *worker) isTimed() bool { return w.isOnTrial() && w.speed.known }

func (p *Planner) startTrial(w *worker) {
	if p.config.Audit && !p.config.InProcess {
		w.trial, w.audited = &trial{}, false
	}
}

func (p *Planner) timeAudit(w *worker, report protocol.Audited) {
	if p.window.bytes == 0 {
		p.window.bytes = max(report.Bytes, 0)
	}
	if w.isOnTrial() {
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
		took := time.Duration(min(p.audits.scale*float64(w.trial.timings.mean()), float64(maxSample)))
		w.speed = speed{replica: took, apply: p.fastest.apply, known: true, applies: w.speed.applies}
		if w.speed.applies.count >= minSamples {
			w.speed.apply = w.speed.applies.mean()
		}
		// At the start of a run, the first timing shows which links are too slow, and the others wait for one verdict.
		p.screeningDue = p.screeningDue || !p.fastest.known || !p.hold.isOn()
		p.hold.noteTimed(p.now, w.trial.timings.sum)
	}
}

// screen makes spares of the members that would clearly slow the run, going by their links and their trials. The others' trials are over.
func (p *Planner) screen() {
	if p.noteFastest(); !p.fastest.known {
		return
	}
	if onTrial := p.workers.where((*worker).isOnTrial); len(onTrial) > 0 {
		kept := p.choose(slices.Concat(p.seniorsFirst(), p.candidates()))
		if !slices.ContainsFunc(p.workers.all, (*worker).isInTeam) && len(without(onTrial, kept)) == len(onTrial) {
			kept = p.choose(onTrial) // some member must feed the candidates
		}
		for _, w := range onTrial {
			if !slices.Contains(kept, w) {
				p.putAside(w, p.explain(p.job(), w, kept))
			} else if w.isTimed() {
				w.trial = nil
			}
		}
	}
	team := p.workers.where((*worker).isInTeam)
	p.screeningDue = len(team) > 1 && !p.keepOnly(p.job(), team, p.choose(team))
}

func (p *Planner) seniorsFirst() []*worker {
	team := p.workers.where((*worker).isInTeam)
	return slices.Concat(team, without(p.workers.where((*worker).isMember), team))
}

// choose returns the workers that are worth having, of which the first are preferred.
func (p *Planner) choose(workers []*worker) []*worker {
	return pick(workers, p.job().Choose(p.costs(workers), estimatedMargin).Hosts)
}
