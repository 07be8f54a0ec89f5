package planner

import (
	"slices"
	"time"
)

// A hold keeps a round unassigned while new members load the state and are audited.
// It serves at the start of a run, and for joiners that could not catch up with a run that moves.
// It also serves for uploads, if those are awaited.
type hold struct {
	workers  []*worker
	upload   *upload
	deadline time.Duration // put off while their copies move
}

func (h *hold) isOn() bool { return len(h.workers) > 0 || h.upload != nil }

func (h *hold) putOff(until time.Duration) {
	if h.isOn() {
		h.deadline = max(h.deadline, until)
	}
}

// limitFirstHold follows the first timing of a run. The others get a few times as long, unless their links rule them out already.
func (p *Planner) limitFirstHold(took time.Duration) {
	p.noteFastest()
	if p.hold.deadline = p.now + max(minTimeout, lateFactor*took); len(p.hold.workers) <= p.config.Replicas {
		p.hold.workers = p.choose(p.hold.workers)
	}
}

func (p *Planner) isHeldFor(w *worker) bool {
	return p.workers.has(w) && w.isMember() && slices.Contains(p.hold.workers, w) && (w.loading || !w.trusted || w.isOnTrial() && !w.isTimed())
}

func (p *Planner) isHeldForUpload() bool {
	u := p.hold.upload
	return u != nil && u == p.checkpoints.upload && !u.saving
}

// isHeld ends a hold that has served, or whose workers have stalled. Those may still catch up.
func (p *Planner) isHeld() bool {
	if !p.hold.isOn() {
		return false
	}
	awaited := p.workers.where(p.isHeldFor)
	if (len(awaited) > 0 || p.isHeldForUpload()) && p.now < p.hold.deadline {
		return true
	}
	for _, w := range awaited {
		w.keepsUp = w.keepsUp && !w.loading
	}
	p.hold, p.round.started, p.checkState = hold{}, p.now, true
	if slices.ContainsFunc(p.workers.all, (*worker).awaitsVerdict) {
		p.screen()
	}
	return false
}
