package planner

import (
	"slices"
	"time"
)

const (
	// Once one link is known, a run's first step waits this long for the other links, and a turn more for each worker. The rest join later.
	otherProbesTime = 500 * time.Millisecond
	// It waits this long if none is known.
	firstProbeTime = 5 * time.Second
)

// restore starts an incarnation once there are workers for it: from the state that they bring, or else from the last checkpoint.
func (p *Planner) restore() {
	c := &p.checkpoints
	if c.upload != nil { // a newer checkpoint is about to be the last
		return
	}
	if p.interrupted {
		p.end(Interrupted, "")
		return
	}
	if len(p.workers.all) < p.workersNeeded() || p.awaitsAbsent() || p.recall() {
		return
	}
	starts := p.run.incarnation == 0
	if p.now < c.retryAt || starts && p.awaitsFirstLinks() {
		return
	}
	p.beginIncarnation(position{committed: c.saved.round, recorded: c.saved.round, step: c.saved.step})
	if c.since = p.now; c.saved.step > 0 {
		c.restoring = p.newCopy()
	}
	restore, members := Restore{Stamp: p.stamp(c.saved.round), Copy: c.restoring, Reason: "no worker holds the state"}, p.firstMembers()
	// Workers on one machine are alike, and a replica that kills its hosts must come to be assigned.
	areTried := starts && !p.config.NoSpares && len(members) > 1 && slices.ContainsFunc(members, (*worker).isRemote)
	if !areTried || c.restoring != 0 { // otherwise it costs nothing to try more than there is room for
		members = members[:min(len(members), p.config.Replicas)]
	}
	for _, w := range members {
		p.makeMember(w)
		w.trusted, w.keepsUp, restore.Members = true, true, append(restore.Members, w.id)
		if areTried {
			w.trial = &trial{}
		}
	}
	if starts {
		restore.Reason = "the run starts"
	}
	if p.do(restore); areTried {
		p.hold = hold{workers: members, deadline: Never}
	}
	p.startRound()
}

func (p *Planner) beginIncarnation(at position) {
	p.run, p.run.incarnation = at, p.random.Uint64()|1
	p.audits.comparison, p.hold, p.admissions, p.outputs, p.resumption = comparison{}, hold{}, nil, nil, resumption{}
	p.checkpoints.restoring, p.admissionDue = 0, true
}

func (p *Planner) awaitsFirstLinks() bool {
	if len(p.workers.all) == 1 || p.workers.count((*worker).isMeasured) == len(p.workers.all) {
		return false
	}
	if p.config.NoSpares { // a probe would hold up the first exchange on a thin link
		return true
	}
	patience := firstProbeTime
	if slices.ContainsFunc(p.workers.all, (*worker).hasKnownLink) {
		patience = otherProbesTime
	}
	if due := p.now + patience + probeTurn*time.Duration(len(p.workers.all)); p.startsBy == 0 || due < p.startsBy {
		p.startsBy = due
	}
	return p.now < p.startsBy
}

// firstMembers falls back on any worker at all, since a slow run is better than none.
func (p *Planner) firstMembers() []*worker {
	workers := p.candidates()
	if len(workers) > 0 { // a worker with a better link than all of them may still be measuring their slow ones
		best := slices.MinFunc(workers, byLinkToCoordinator)
		workers = p.workers.where(func(w *worker) bool { return p.isCandidate(w) || w.mayJoin() && byLinkToCoordinator(w, best) < 0 })
	} else if workers = p.workers.where((*worker).hasKnownLink); len(workers) == 0 {
		workers = slices.Clone(p.workers.all)
	}
	if p.fastest.known {
		return p.choose(workers)
	}
	return workers
}

// workersNeeded is one for a run that is under way, also if that was under another coordinator.
func (p *Planner) workersNeeded() int {
	if p.run.incarnation == 0 && !slices.ContainsFunc(p.workers.all, p.canResumeFrom) {
		return max(p.config.MinWorkers, 1)
	}
	return 1
}
