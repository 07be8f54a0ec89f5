package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/protocol/tree"
)

const (
	deathsBeforeSingles = 2 // in one turn, after which replicas are assigned one at a time
	strikesToBlame      = 3 // hosts in a row that died with nothing but one replica in flight
)

// blame tells a replica that kills its hosts from bad luck. It outlives
// rollbacks, since the death of a lone worker causes one.
type blame struct {
	turn      int64 // in which the deaths fell
	deaths    int
	strikes   []int    // by replica; completing it clears them
	culprit   *culprit // a replica that is to blame once another completes
	completed bool     // some replica of the turn has
}

type culprit struct {
	replica int
	host    string
}

// probe is a worker's last sign of life. Orders are handled in turn, so one that has answered has nothing else in flight.
type probe struct {
	asked, answered bool
	losses          int // the planner's count, when it was asked
}

// single is a replica that a worker was given alone.
type single struct {
	replica int
	strikes int // that it had then
}

func (b *blame) clearThrough(turn int64) {
	if b.turn <= turn {
		*b = blame{}
	}
}

func (p *Planner) assignsSingly() bool {
	return p.blame.turn == p.committed+1 && p.blame.deaths >= deathsBeforeSingles
}

func (p *Planner) noteDeath(w *worker) {
	p.losses++
	if p.phase != computing || len(w.owes) == 0 {
		return
	}
	b := &p.blame
	if b.turn != p.committed+1 {
		*b = blame{turn: p.committed + 1, strikes: make([]int, p.config.Replicas)}
	}
	// Hosts that had a replica at the same time count once, as one fault may have taken them all.
	if s := w.single; s != nil && b.strikes[s.replica] == s.strikes {
		if b.strikes[s.replica]++; b.strikes[s.replica] >= strikesToBlame {
			b.culprit = &culprit{replica: s.replica, host: w.name}
		}
	}
	b.deaths++
	b.completed = b.completed || p.turn.cover.Len() > 0 || p.config.Replicas == 1
	p.convict()
}

func (p *Planner) noteCompletion(node tree.Range) {
	b := &p.blame
	if b.turn != p.committed+1 {
		return
	}
	clear(b.strikes[node.From:node.To])
	if b.culprit != nil && b.strikes[b.culprit.replica] == 0 {
		b.culprit = nil
	}
	b.completed = true
	p.convict()
}

func (p *Planner) convict() {
	if c := p.blame.culprit; c != nil && p.blame.completed {
		p.end(HostsDied, fmt.Sprintf("step %d: replica %d was the only one in flight on %d workers that died in a row, %s last; "+
			"running out of memory is a likely cause, and with more the run can resume from its last checkpoint",
			p.step+1, c.replica, p.blame.strikes[c.replica], c.host))
	}
}

// assignSingly gives each idle worker one replica, the least suspect first.
func (p *Planner) assignSingly() {
	ranges, late := p.unowed(), false
	if len(ranges) == 0 && p.now >= p.assignmentDeadline() {
		ranges, late = p.gaps(), true
	}
	var ids []int
	for _, r := range ranges {
		for id := r.From; id < r.To; id++ {
			ids = append(ids, id)
		}
	}
	slices.SortStableFunc(ids, func(a, b int) int { return cmp.Compare(p.blame.strikes[a], p.blame.strikes[b]) })
	for _, w := range p.where(p.isIdle) {
		if len(ids) == 0 {
			return
		}
		if !p.confirmAlive(w) {
			continue
		}
		id := ids[0]
		ids, w.single = ids[1:], &single{replica: id, strikes: p.blame.strikes[id]}
		w.owes, w.duplicates, p.turn.extended = []tree.Range{tree.Leaf(id)}, late, true
		p.assign(w, w.owes, fmt.Sprintf("%d workers died in this step, so replicas go out singly", p.blame.deaths))
	}
}

// confirmAlive reports whether w has given a sign of life since the last loss of any worker, and otherwise asks for one.
// The news of workers that died together may come at any pace, and no replica must be handed to each of the dead in turn.
func (p *Planner) confirmAlive(w *worker) bool {
	if w.probe.answered && w.probe.losses == p.losses {
		return true
	}
	if !w.probe.asked || w.probe.answered {
		w.probe = probe{asked: true, losses: p.losses}
		p.do(Probe{Worker: w.id, Stamp: p.stamp(p.committed + 1)})
	}
	return false
}
