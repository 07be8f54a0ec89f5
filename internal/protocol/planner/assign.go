package planner

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

const (
	// Work is late after lateFactor times the usual round, but never sooner
	// than minTimeout, which is above the hiccups of a busy machine's scheduler.
	lateFactor = 3
	minTimeout = 200 * time.Millisecond
	paceWindow = 9 // rounds; a median over so many ignores a validation round
	// A transfer has stalled when no byte has arrived for stallTime, whatever its size.
	// That is long enough for TCP to send a lost packet again.
	stallTime = 400 * time.Millisecond
)

// pace remembers how long recent rounds took.
type pace struct {
	recent [paceWindow]time.Duration
	count  int
	median time.Duration
}

func (p *pace) observe(took time.Duration) {
	if took == 0 {
		return
	}
	p.recent[p.count%paceWindow] = took
	p.count++
	sorted, filled := p.recent, min(p.count, paceWindow)
	slices.Sort(sorted[:filled])
	p.median = sorted[filled/2]
}

// timeout is how long a worker may take before other workers are given its replicas too.
func (p *Planner) timeout() time.Duration {
	return max(minTimeout, lateFactor*max(p.pace.median, p.round.longest))
}

func (p *Planner) roundDeadline() time.Duration {
	switch r := &p.round; {
	case r.group == nil:
		return r.assigned + p.timeout()
	case r.longest == 0 || len(r.group.hosts) == 1: // a round that is long for all workers stays an all-reduce
		return Never
	default:
		return max(r.started+p.timeout(), r.stallsAt)
	}
}

// noteProgress puts off the deadline of whatever is waiting for a transfer to or from w.
func (p *Planner) noteProgress(w *worker) {
	if len(w.nodes) > 0 {
		p.round.stallsAt = p.now + stallTime
	}
	if p.hold.isOn() && (p.isHeldFor(w) || slices.ContainsFunc(p.followersOf(w), p.isHeldFor)) {
		p.hold.putOff(p.now + stallTime)
	}
}

func (p *Planner) isIdle(w *worker) bool {
	return w.canHost() && !w.loading && w.applied == p.run.committed && len(w.nodes) == 0
}

// assignMissing finds hosts for replicas that have none, and backups for hosts that are late.
func (p *Planner) assignMissing() {
	r := &p.round
	if p.assignsSingly() {
		p.assignSingly()
		return
	}
	if r.unassigned != "" && !r.reassigned {
		p.divide()
	}
	if r.group != nil && p.now >= p.roundDeadline() {
		p.failAllReduce("it has waited too long for " + p.waitingForAllReduce())
	}
	if r.unassigned != "" {
		p.reassign(p.workers.where((*worker).canHost), p.withoutHost(), r.unassigned, false)
	}
	if p.now >= p.roundDeadline() {
		p.reassign(p.workers.where(p.isIdle), p.missing(), "their hosts are late", true)
	}
}

// reassign divides ranges evenly, as it is a remedy for one round.
func (p *Planner) reassign(hosts []*worker, ranges []tree.Range, reason string, asBackup bool) {
	if len(hosts) == 0 {
		return
	}
	if p.round.unassigned = ""; len(ranges) > 0 {
		p.round.reassigned = true
		p.do(Reassigned{Reason: reason})
	}
	for i, nodes := range tree.Divide(p.config.Replicas, ranges, len(hosts)) {
		if len(nodes) == 0 {
			break
		}
		w := hosts[i]
		w.nodes, w.isBackup, p.round.assigned = slices.Concat(w.nodes, nodes), asBackup, p.now
		p.send(w, p.round.number, protocol.Assign{Nodes: nodes})
	}
}

// missing returns the replicas whose results the round still lacks.
func (p *Planner) missing() []tree.Range { return p.round.cover.Gaps(tree.Root(p.config.Replicas)) }

// withoutHost returns the missing replicas that no worker is computing.
func (p *Planner) withoutHost() (ranges []tree.Range) {
	var assigned tree.Cover
	for _, w := range p.workers.all {
		for _, node := range w.nodes {
			assigned.Add(node)
		}
	}
	for _, gap := range p.missing() {
		ranges = append(ranges, assigned.Gaps(gap)...)
	}
	return ranges
}
