package planner

import (
	"slices"

	"github.com/lockstep/lockstep/internal/protocol/cost"
)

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
	now := p.choose(team)
	if len(spares) == 0 {
		return now
	}
	later := p.choose(slices.Concat(team, spares))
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
	timed := p.workers.where((*worker).isTimed)
	kept := p.choose(slices.Concat(p.workers.where((*worker).isInTeam), p.bestFirst(timed)))
	if len(timed) < len(onTrial) { // hopes keep the others on trial, but cost no timed member its place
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

// bestFirst gives workers that have no place yet the order in which to be preferred. Within a scheduler's noise, that is by arrival.
func (p *Planner) bestFirst(workers []*worker) []*worker {
	if len(workers) == 0 {
		return nil
	}
	best := pick(workers, p.bestPlan(p.job(), workers, cost.Margin{Time: estimatedMargin.Time}).Hosts)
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
