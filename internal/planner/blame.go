package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/tree"
)

const (
	deathsBeforeSingles = 2 // in one turn, after which replicas are assigned one at a time
	strikesToBlame      = 3 // hosts in a row that died with a replica
	// settleTime lets the news of workers that died together arrive, so that replicas are not handed to each of the dead in turn.
	settleTime = 100 * time.Millisecond
)

// blame tells a replica that kills its hosts from bad luck. It outlives
// rollbacks, since the death of a lone worker causes one.
type blame struct {
	turn      int64 // in which the deaths fell
	deaths    int
	settled   time.Duration
	strikes   []int    // by replica; completing it clears them
	culprit   *culprit // a replica that is to blame once another completes
	completed bool     // some replica of the turn has
}

type culprit struct {
	replica int
	host    string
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
	if p.phase != computing || len(w.owes) == 0 {
		return
	}
	b := &p.blame
	if b.turn != p.committed+1 {
		*b = blame{turn: p.committed + 1, strikes: make([]int, p.config.Replicas)}
	}
	for _, node := range w.owes {
		for id := node.From; id < node.To; id++ {
			b.strikes[id]++
		}
	}
	alone := p.assignsSingly() && p.now >= b.settled && w.answered == b.turn && len(w.owes) == 1 && w.owes[0].Len() == 1 && !p.isAuditing(w)
	if id := w.owes[0].From; alone && b.strikes[id] >= strikesToBlame {
		b.culprit = &culprit{replica: id, host: w.name}
	}
	b.deaths++
	b.settled = p.now + settleTime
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
		p.end(Broken, fmt.Sprintf("step %d: replica %d has killed %d workers in a row, %s last",
			p.step+1, c.replica, p.blame.strikes[c.replica], c.host))
	}
}

// assignSingly gives each idle worker one replica, the least suspect first.
func (p *Planner) assignSingly() {
	if p.now < p.blame.settled {
		return
	}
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
	idle := p.where(p.isIdle)
	for _, id := range ids {
		suspect := p.blame.strikes[id]+1 >= strikesToBlame
		i := slices.IndexFunc(idle, func(w *worker) bool { return !suspect || w.answered == p.blame.turn })
		if i < 0 {
			p.probe(idle)
			return
		}
		w := idle[i]
		idle = slices.Delete(idle, i, i+1)
		w.owes, w.duplicates, p.turn.extended = []tree.Range{tree.Leaf(id)}, late, true
		p.assign(w, w.owes, fmt.Sprintf("%d workers died in this step, so replicas go out singly", p.blame.deaths))
	}
}

// probe asks for a sign of life. A replica is blamed only for a host that gave one after the
// first deaths, since the news of workers that died together may come at any pace.
func (p *Planner) probe(workers []*worker) {
	for _, w := range workers {
		if w.probed != p.blame.turn {
			w.probed = p.blame.turn
			p.do(Probe{Worker: w.id, Stamp: p.stamp(w.probed)})
		}
	}
}

func (p *Planner) alive(w *worker, e Alive) {
	if e.Turn == w.probed {
		w.answered = e.Turn
	}
}
