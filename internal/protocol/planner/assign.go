package planner

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// Work is late after lateFactor times the usual turn, but never sooner than
// minLateness, which is above the hiccups of a busy machine's scheduler.
const (
	lateFactor  = 3
	minLateness = 200 * time.Millisecond
	paceWindow  = 9 // turns; a median over them ignores a validation round
)

// pace remembers how long recent turns took.
type pace struct {
	recent [paceWindow]time.Duration
	count  int
	median time.Duration
}

func (p *pace) observe(t turn) {
	if t.longest == 0 {
		return
	}
	p.recent[p.count%paceWindow] = t.longest
	p.count++
	sorted, filled := p.recent, min(p.count, paceWindow)
	slices.Sort(sorted[:filled])
	p.median = sorted[filled/2]
}

// patience is how long a worker may take before others are given its work too.
func (p *Planner) patience() time.Duration {
	return max(minLateness, lateFactor*max(p.pace.median, p.turn.longest))
}

func (p *Planner) assignmentDeadline() time.Duration {
	if p.turn.circle != nil {
		return p.exchangeDeadline()
	}
	return p.turn.assigned + p.patience()
}

func (p *Planner) isIdle(w *worker) bool {
	return w.canHost() && !w.loading && w.applied == p.committed && len(w.owes) == 0
}

// assignMissing finds hosts for replicas that have none, and second hosts for late ones.
func (p *Planner) assignMissing() {
	if p.assignsSingly() {
		p.assignSingly()
		return
	}
	if p.turn.orphans && !p.turn.extended {
		p.divide()
		for _, w := range p.where(func(w *worker) bool { return len(w.owes) > 0 }) {
			p.assign(w, w.owes, "")
		}
	}
	if p.turn.circle != nil && p.now >= p.exchangeDeadline() {
		p.backOff("it has waited too long for " + p.waitingForExchange())
	}
	if p.turn.orphans {
		p.deal(p.where((*worker).canHost), p.unowed(), func(w *worker, nodes []tree.Range) {
			w.duplicates = false
			p.assign(w, nodes, p.turn.reason)
		})
	}
	if p.now >= p.assignmentDeadline() {
		p.deal(p.where(p.isIdle), p.gaps(), func(w *worker, nodes []tree.Range) {
			w.duplicates, p.turn.extended = true, true
			p.assign(w, nodes, "their hosts are late")
		})
	}
}

// deal divides ranges among hosts, and tells each of its share through send, if given.
func (p *Planner) deal(hosts []*worker, ranges []tree.Range, send func(*worker, []tree.Range)) {
	if len(hosts) == 0 {
		return
	}
	p.turn.orphans = false
	for i, nodes := range tree.Deal(p.config.Replicas, ranges, len(hosts)) {
		if len(nodes) == 0 {
			break
		}
		hosts[i].owes = slices.Concat(hosts[i].owes, nodes)
		if send != nil {
			send(hosts[i], nodes)
		}
	}
}

func (p *Planner) assign(w *worker, nodes []tree.Range, reason string) {
	p.turn.assigned = p.now
	p.do(Assign{Worker: w.id, Stamp: p.stamp(p.committed + 1), Nodes: nodes, Circle: p.turn.circle, Reason: reason})
}

// gaps are the replicas that the turn still lacks.
func (p *Planner) gaps() []tree.Range { return p.turn.cover.Gaps(tree.Root(p.config.Replicas)) }

// unowed are the gaps that no worker is computing.
func (p *Planner) unowed() []tree.Range {
	var owed tree.Cover
	for _, w := range p.workers {
		for _, node := range w.owes {
			owed.Add(node)
		}
	}
	var unowed []tree.Range
	for _, gap := range p.gaps() {
		unowed = append(unowed, owed.Gaps(gap)...)
	}
	return unowed
}
