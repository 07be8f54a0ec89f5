package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/cost"
)

const (
	// A window lasts at least minWindow, and windowRounds of the rounds that the window before it saw.
	minWindow    = 500 * time.Millisecond
	windowRounds = 6
	// Each change doubles that, up to maxChanges times, so that the division settles. Each calmWindows undo one.
	maxChanges  = 6
	calmWindows = 16
	// A window ends with a step, so that it has rounds of every kind, unless it has seen so many.
	maxRoundsInStep = 256
	// firstRemeasure is the least time between two measurements of the hosts' links. It doubles each time.
	firstRemeasure = 30 * time.Second
)

// urgentMargin is a gain that noise cannot feign, so it needs no second window.
var urgentMargin = cost.Margin{Share: 0.5, Time: 2 * time.Millisecond}

// A window is the rounds since the standing division was last reviewed.
type window struct {
	began     time.Duration
	rounds    int
	allBytes  int
	calm      samples // of the rounds that went as the standing division says
	proposal  *cost.Plan
	unchanged int // windows in a row

	// These outlast a division.
	bytes      int // of the usual total
	roundTime  time.Duration
	changes    int
	remeasure  time.Duration // not before then
	remeasures int
}

func (w *window) restart(now time.Duration) {
	w.next(now)
	w.proposal, w.unchanged = nil, 0
}

func (w *window) next(now time.Duration) {
	w.began, w.rounds, w.allBytes, w.calm = now, 0, 0, samples{}
}

// review comes with each commit, before the members hear of it. Nothing is assigned, so any worker can be let go.
func (p *Planner) review(r round) {
	w := &p.window
	if w.rounds, w.allBytes = w.rounds+1, w.allBytes+r.bytes; w.bytes == 0 {
		w.bytes = r.bytes
	}
	if r.division == p.standing && !r.reassigned {
		w.calm.add(p.now - r.started)
	}
	if p.screeningDue {
		p.screen()
	}
	elapsed, length := p.now-w.began, max(minWindow, windowRounds*w.roundTime)<<w.changes
	if w.rounds >= minSamples && elapsed >= length && (!p.run.midStep || w.rounds >= maxRoundsInStep) {
		w.bytes, w.roundTime = w.allBytes/w.rounds, min(elapsed/time.Duration(w.rounds), maxSample)
		p.reviewDivision()
		w.next(p.now)
		p.admissionDue = true
	}
}

// reviewDivision looks for a better division. That counts only if the next window's timings bear it out, as noise would not.
func (p *Planner) reviewDivision() {
	w, team := &p.window, p.workers.where((*worker).isInTeam)
	p.settleSpeeds()
	if p.noteFastest(); !p.standing.isFor(team) {
		return
	}
	job, costs := p.job(), p.costs(team)
	standing := job.Estimate(costs, p.standing.plan)
	p.standing.interleave = job.Interleave(costs, standing)
	measured := standing.Time
	if w.calm.count >= minSamples {
		measured = w.calm.mean()
	}
	if w.roundTime = measured; p.awaitsLinks(team, standing.Time, measured) {
		return
	}
	job.Overhead = max(measured-standing.Time, 0)
	standing = job.Estimate(costs, standing)
	beats := func(plan cost.Plan, margin cost.Margin) bool {
		// Where the rounds are quicker than the model says, that may be true of some links and not of others.
		return margin.Beats(plan.Time, standing.Time) && (len(plan.Hosts) == len(team) || margin.Beats(plan.Time, measured))
	}
	best, proposal := p.bestPlan(job, team, measuredMargin), standing
	if w.proposal != nil {
		proposal, w.proposal = job.Estimate(costs, *w.proposal), nil
	}
	switch {
	case beats(best, urgentMargin):
		p.change(job, team, best, measured)
	case beats(proposal, measuredMargin):
		p.change(job, team, proposal, measured)
	case beats(best, measuredMargin):
		w.proposal = &best
	default:
		if w.unchanged++; w.unchanged%calmWindows == 0 {
			w.changes = max(w.changes-1, 0)
		}
		p.advise(team, standing.Computing, measured)
	}
}

// awaitsLinks has the hosts' links measured again if the rounds are far slower than they should be, as one of the links may have changed.
func (p *Planner) awaitsLinks(team []*worker, estimated, measured time.Duration) bool {
	if w := &p.window; len(team) > 1 && urgentMargin.Beats(estimated, measured) && p.now >= w.remeasure {
		w.remeasure, w.remeasures = p.now+firstRemeasure<<w.remeasures, min(w.remeasures+1, maxChanges)
		for _, host := range team {
			host.measureAgain()
		}
		p.prober.due = true
	}
	return len(team) > 1 && count(team, (*worker).isMeasured) < len(team)
}

func (p *Planner) change(job cost.Job, team []*worker, plan cost.Plan, measured time.Duration) {
	d := p.newDivision(team, plan)
	if !p.keepOnly(job, team, d.hosts) {
		return
	}
	// The plan names its hosts by their places in the team, which has shrunk.
	d.workers, d.plan.Hosts = p.workers.where((*worker).isInTeam), nil
	for _, host := range d.hosts {
		d.plan.Hosts = append(d.plan.Hosts, slices.Index(d.workers, host))
	}
	p.adopt(d)
	// A worker that is let go waits ever longer by itself, and a longer window would only make its next try dearer.
	if p.window.roundTime = plan.Time; len(d.workers) == len(team) {
		p.window.changes = min(p.window.changes+1, maxChanges)
	}
	p.do(Replanned{Reason: fmt.Sprintf("%s in place of %s, with shares of %v on %s", roughly(plan.Time), roughly(measured), plan.Shares, names(d.hosts))})
}

// keepOnly makes spares of the rest of the team, and reports whether it could.
// The state must stay with a worker that is known to be alive, and a joiner's last totals must reach it.
func (p *Planner) keepOnly(job cost.Job, team, kept []*worker) bool {
	others := without(team, kept)
	if !slices.ContainsFunc(kept, func(w *worker) bool { return w.canHost() && w.feed == nil }) || slices.ContainsFunc(others, p.isEndingAFeed) {
		return false
	}
	for _, w := range others {
		p.putAside(w, p.explain(job, w, kept))
	}
	return true
}
