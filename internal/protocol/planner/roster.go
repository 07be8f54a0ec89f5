package planner

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// A member may fall behind by this many bytes of totals, or this many turns,
// before it has to join afresh. This is what bounds every queue to a worker.
const (
	maxLagBytes = 64 << 20
	maxLagTurns = 1024
	minLagTurns = 2 // however large a total is
)

type role int

const (
	spare  role = iota // ready, without the run's state
	member             // holds the committed state once it has read what it was sent
	stale              // fell too far behind: gets nothing until it has caught up with that
)

type worker struct {
	id   WorkerID
	name string
	role role

	sent    int64 // the last turn whose total or state it was sent
	applied int64 // the last turn that it confirmed; at most sent
	loading bool  // it has not confirmed its Load
	keepsUp bool  // it was not late for the last commit, or has caught up since

	trusted     bool // its results count; a joiner's do only after an audit
	audited     bool
	stalledLoad int // loads that it fell behind on

	probe  probe
	single *single // if that is what it owes

	owes       []tree.Range // nodes of this turn that it has not delivered
	duplicates bool         // others owe them too
	exchange   exchangeStage
}

type roster struct {
	workers []*worker // by arrival
	byID    map[WorkerID]*worker
	losses  int // so far
}

func (r *roster) where(keep func(*worker) bool) []*worker {
	var kept []*worker
	for _, w := range r.workers {
		if keep(w) {
			kept = append(kept, w)
		}
	}
	return kept
}

func (w *worker) isSpare() bool  { return w.role == spare }
func (w *worker) isMember() bool { return w.role == member }
func (w *worker) isSource() bool { return w.role == member && w.trusted }
func (w *worker) isPrompt() bool { return w.role == member && w.keepsUp }
func (w *worker) canHost() bool  { return w.isPrompt() && w.trusted }

func (p *Planner) admit(e Ready) {
	if p.byID[e.Worker] != nil {
		return
	}
	w := &worker{id: e.Worker, name: e.Name, trusted: !p.config.Audit}
	p.workers, p.byID[w.id] = append(p.workers, w), w
	if p.incarnation == 0 {
		p.direct.bytes = e.Bytes
	}
	if len(p.workers) > p.config.Replicas {
		p.do(Spare{Worker: w.id})
	}
}

// joiners are the spares for which there is room among the members.
func (p *Planner) joiners() []*worker {
	spares := p.where((*worker).isSpare)
	if len(spares) == 0 {
		return nil
	}
	return spares[:min(len(spares), p.config.Replicas-len(p.where((*worker).isMember)))]
}

// load makes w a member, by sending it the held state.
func (p *Planner) load(w *worker) {
	w.role, w.loading, w.keepsUp = member, true, false
	w.sent, w.applied = p.committed, p.committed
	w.probe = probe{}
	p.do(Load{Worker: w.id, Stamp: p.stamp(p.committed)})
}

func (p *Planner) loaded(w *worker, e Loaded) {
	if !w.loading || e.Turn != w.applied {
		return
	}
	w.loading = false
	p.noteProgress(w)
	if e.Last && w.trusted && !p.last { // the checkpoint was of the last step
		p.last = true
		p.startPause(w)
	}
}

// noteProgress gives w its standing back once it has confirmed all that it was sent.
func (p *Planner) noteProgress(w *worker) {
	switch {
	case w.applied < w.sent:
	case w.role == stale:
		w.role = spare
	default:
		w.keepsUp = true
	}
}

// dropLaggards stops sending to members that one more total would put too far behind.
func (p *Planner) dropLaggards(totalBytes int) {
	limit := int64(min(max(maxLagBytes/max(totalBytes, 1), minLagTurns), maxLagTurns))
	for _, w := range p.workers {
		if w.role == member && w.sent-w.applied >= limit {
			w.role = stale
			if w.loading {
				w.stalledLoad++
			}
		}
	}
}

func (p *Planner) lose(w *worker) {
	if w == nil {
		return
	}
	p.noteDeath(w)
	p.forget(w)
}

// reject acts on a wrong result: a joiner is sent away, and any other worker's ends the run.
func (p *Planner) reject(w *worker, reason string) {
	if w.trusted {
		p.end(Broken, reason)
		return
	}
	if p.isPresent(w) { // a digest can wait for its reference longer than its worker lives
		p.do(Refuse{Worker: w.id, Reason: reason})
		p.forget(w)
	}
}

func (p *Planner) forget(w *worker) {
	delete(p.byID, w.id)
	delete(p.pause.awaited, w)
	p.workers = slices.DeleteFunc(p.workers, func(other *worker) bool { return other == w })
	if p.phase == ended {
		return
	}
	if len(w.owes) > 0 {
		p.turn.reassign(fmt.Sprintf("%s is gone", w.name))
		p.relay(p.turn.reason)
	}
	if w.role != member || slices.ContainsFunc(p.workers, p.canCarryOn) {
		return
	}
	// Joiners hold the committed state too, and nobody is left to audit them against.
	heirs := p.where((*worker).isMember)
	for _, heir := range heirs {
		heir.trusted = true
	}
	if slices.ContainsFunc(heirs, p.canCarryOn) {
		return
	}
	for _, heir := range heirs {
		heir.role = spare
	}
	p.phase = gathering
}

// canCarryOn is false for a joiner whose report on the unrecorded turn came before it was trusted: it sends no second one.
func (p *Planner) canCarryOn(w *worker) bool {
	return w.isSource() && (p.recorded == p.committed || w.applied < p.committed)
}

// restore starts an incarnation from the last checkpoint, once there are workers for it.
func (p *Planner) restore() {
	if len(p.checkpoints.writing) > 0 { // a newer checkpoint is about to be the last
		return
	}
	if p.interrupted {
		p.end(Interrupted, "")
		return
	}
	if len(p.where((*worker).isSpare)) < p.workersNeeded() {
		return
	}
	reason := "no worker holds the state"
	if p.incarnation == 0 {
		reason = "the run starts"
	}
	p.incarnation = p.incarnations.Uint64() | 1
	p.committed, p.recorded = p.checkpoints.saved.turn, p.checkpoints.saved.turn
	p.step, p.last = p.checkpoints.saved.step, false
	p.checkpoints.since = p.now
	p.audit.current = nil
	p.do(Restore{Stamp: p.stamp(p.committed), Reason: reason})
	for _, w := range p.workers {
		w.role = spare
	}
	for _, w := range p.joiners() {
		p.load(w)
		w.trusted, w.keepsUp = true, true
	}
	p.do(DropState{})
	p.startTurn()
}

func (p *Planner) workersNeeded() int {
	if p.incarnation == 0 {
		return max(p.config.MinWorkers, 1)
	}
	return 1
}
