package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

const (
	deathsBeforeSolos = 2 // in one round, after which replicas are assigned one at a time
	soloDeathsToBlame = 3 // hosts in a row that died with nothing but one replica in flight
)

// blame tells a replica that kills its hosts from bad luck. It outlives
// rollbacks, since the death of a lone worker causes a rollback.
type blame struct {
	round      int64 // in which the deaths fell
	deaths     int
	soloDeaths []int    // by replica; completing the replica clears them
	suspect    *suspect // a replica that is to blame once another replica completes
	completed  bool     // some replica of the round has completed
}

type suspect struct {
	replica  int
	lastHost string
}

// A probe is a worker's last sign of life. Orders are handled in sequence, so a worker that has answered has nothing else in flight.
type probe struct {
	asked, answered bool
	losses          int // the roster's count, when the worker was asked
}

// A solo is a replica that a worker was given alone.
type solo struct {
	replica int
	deaths  int // that the replica had caused by then
}

func (b *blame) clearThrough(round int64) {
	if b.round <= round {
		*b = blame{}
	}
}

func (p *Planner) assignsSingly() bool {
	return p.blame.round == p.round.number && p.blame.deaths >= deathsBeforeSolos
}

func (p *Planner) noteDeath(w *worker) {
	p.workers.losses++
	if p.phase != computing || len(w.nodes) == 0 {
		return
	}
	b := &p.blame
	if b.round != p.round.number {
		*b = blame{round: p.round.number, soloDeaths: make([]int, p.config.Replicas)}
	}
	// Hosts that had a replica at the same time count once, as one fault may have taken them all.
	if s := w.solo; s != nil && b.soloDeaths[s.replica] == s.deaths {
		if b.soloDeaths[s.replica]++; b.soloDeaths[s.replica] >= soloDeathsToBlame {
			b.suspect = &suspect{replica: s.replica, lastHost: w.name}
		}
	}
	b.deaths++
	b.completed = b.completed || p.round.cover.Len() > 0 || p.config.Replicas == 1
	p.blameSuspect()
}

func (p *Planner) noteCompletion(node tree.Range) {
	b := &p.blame
	if b.round != p.round.number {
		return
	}
	clear(b.soloDeaths[node.From:node.To])
	if b.suspect != nil && b.soloDeaths[b.suspect.replica] == 0 {
		b.suspect = nil
	}
	b.completed = true
	p.blameSuspect()
}

func (p *Planner) blameSuspect() {
	if s := p.blame.suspect; s != nil && p.blame.completed {
		p.end(HostsDied, fmt.Sprintf("step %d: replica %d was the only one in flight on %d workers that died in a row, %s last; "+
			"running out of memory is a likely cause, and with more the run can resume from its last checkpoint",
			p.run.step+1, s.replica, p.blame.soloDeaths[s.replica], s.lastHost))
	}
}

// assignSingly gives each idle worker one replica, beginning with those that have lost the fewest hosts.
func (p *Planner) assignSingly() {
	ranges, late := p.withoutHost(), false
	if len(ranges) == 0 && p.now >= p.roundDeadline() {
		ranges, late = p.missing(), true
	}
	var ids []int
	for _, r := range ranges {
		for id := r.From; id < r.To; id++ {
			ids = append(ids, id)
		}
	}
	slices.SortStableFunc(ids, func(a, b int) int { return cmp.Compare(p.blame.soloDeaths[a], p.blame.soloDeaths[b]) })
	for _, w := range p.workers.where(p.isIdle) {
		if len(ids) > 0 && p.confirmAlive(w) {
			w.solo = &solo{replica: ids[0], deaths: p.blame.soloDeaths[ids[0]]}
			reason := fmt.Sprintf("%d workers died in this step, so replicas go out singly", p.blame.deaths)
			p.reassign([]*worker{w}, []tree.Range{tree.Leaf(ids[0])}, reason, late)
			ids = ids[1:]
		}
	}
}

// confirmAlive reports whether w has given a sign of life since the last loss of any worker, and otherwise asks for one.
// The news of workers that died together may come at any pace, and no replica must be handed to each of the dead in turn.
func (p *Planner) confirmAlive(w *worker) bool {
	if w.probe.answered && w.probe.losses == p.workers.losses {
		return true
	}
	if !w.probe.asked || w.probe.answered {
		w.probe = probe{asked: true, losses: p.workers.losses}
		p.send(w, p.round.number, protocol.Probe{})
	}
	return false
}
