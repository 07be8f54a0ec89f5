package planner

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// turn is the round being computed.
type turn struct {
	started  time.Duration
	assigned time.Duration // when work last went out
	longest  time.Duration // the longest that a worker has taken over its first share
	extended bool          // work went out after the first division

	cover tree.Cover
	hosts map[tree.Range]WorkerID // of the nodes in cover
	bytes int                     // of the largest partial

	circle  *Circle // while the turn is a direct exchange; cover is empty then
	holders int     // of its total

	orphans bool   // some replicas may be neither covered nor owed
	reason  string // why
}

func (t *turn) reassign(reason string) { t.orphans, t.reason, t.extended = true, reason, true }

// startTurn opens the turn after the committed one, with nothing assigned.
func (p *Planner) startTurn() {
	p.phase = computing
	p.turn.cover.Clear()
	p.turn = turn{started: p.now, assigned: p.now, cover: p.turn.cover, hosts: map[tree.Range]WorkerID{}, orphans: true}
	p.cancelAssignments()
}

func (p *Planner) cancelAssignments() {
	p.turn.circle = nil
	for _, w := range p.workers {
		w.owes, w.single, w.duplicates, w.exchange = nil, nil, false, nothingSent
	}
}

func (p *Planner) partial(w *worker, e Partial) {
	owed := slices.Index(w.owes, e.Node)
	// A worker reports on one turn before it computes the next, so the last test only stops a stream that lies.
	if p.phase != computing || p.turn.circle != nil || e.Turn != p.committed+1 || owed < 0 || w.applied != p.committed {
		return
	}
	w.owes = slices.Concat(w.owes[:owed], w.owes[owed+1:]) // actions share the old slice
	if len(w.owes) == 0 && !p.turn.extended {
		p.turn.longest = p.now - p.turn.started
	}
	if replaced, added := p.turn.cover.Add(e.Node); added {
		for _, node := range replaced {
			delete(p.turn.hosts, node)
		}
		p.turn.hosts[e.Node] = w.id
		p.turn.bytes = max(p.turn.bytes, e.Bytes)
		p.do(KeepPartial{Replaces: replaced})
	}
	p.noteCompletion(e.Node)
	p.commitIfComplete()
}

func (p *Planner) output(w *worker, e Output) {
	if w.trusted && e.Turn == p.committed+1 && tree.IsNode(p.config.Replicas, tree.Leaf(e.Replica)) {
		p.do(KeepOutput{})
	}
}

// commitIfComplete also waits for the record of the turn before, which a joiner that has just passed its audit can outrun.
func (p *Planner) commitIfComplete() {
	complete := p.turn.cover.Len() == p.config.Replicas || p.turn.circle != nil && p.turn.holders == len(p.turn.circle.Workers)
	if p.phase == computing && complete && p.recorded == p.committed {
		p.commit()
	}
}

// commit sends the total out, with the next assignment unless the run wants to pause.
func (p *Planner) commit() {
	hosts, direct := p.hosts(), p.turn.circle != nil
	for _, w := range p.workers {
		w.keepsUp = !w.loading && w.applied == p.committed && (len(w.owes) == 0 || w.duplicates || direct)
	}
	p.dropLaggards(p.turn.bytes)
	p.pace.observe(p.turn)
	p.direct.observe(p.turn)
	p.committed++
	p.blame.clearThrough(p.committed)
	p.do(Commit{Stamp: p.stamp(p.committed), Hosts: hosts, Direct: direct})

	p.startTurn()
	if p.wantsPause() {
		p.phase = holding
	} else if !p.assignsSingly() {
		p.divide()
	}
	for _, w := range p.workers {
		if w.role == member {
			w.sent = p.committed
			p.do(Deliver{Worker: w.id, Stamp: p.stamp(p.committed), Direct: direct, Next: w.owes, Circle: p.turn.circle})
		}
	}
}

// hosts says whose nodes make up a complete turn.
func (p *Planner) hosts() map[WorkerID][]tree.Range {
	hosts := map[WorkerID][]tree.Range{}
	if p.turn.circle != nil {
		for _, id := range p.turn.circle.Workers {
			hosts[id] = p.byID[id].owes
		}
	}
	for _, node := range p.turn.cover.Nodes() {
		hosts[p.turn.hosts[node]] = append(hosts[p.turn.hosts[node]], node)
	}
	return hosts
}

func (p *Planner) applied(w *worker, e Applied) {
	if w.loading || e.Turn != w.applied+1 || e.Turn > w.sent {
		return
	}
	w.applied = e.Turn
	p.noteProgress(w)
	p.record(w, e)
}

// record takes the first report on the committed turn from a worker whose results count.
func (p *Planner) record(w *worker, e Applied) {
	if e.Turn <= p.recorded || !w.isSource() {
		return
	}
	p.recorded = e.Turn
	p.do(Record{})
	if e.EndsStep {
		p.step, p.last = e.Step, e.Last
	}
	switch {
	case p.last || p.phase == holding && e.EndsStep:
		p.startPause(w)
	case p.phase == holding:
		p.startTurn()
	default:
		p.commitIfComplete()
	}
}
