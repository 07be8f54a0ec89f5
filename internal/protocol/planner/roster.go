package planner

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// A member may fall behind by this many bytes of totals, or this many rounds,
// before it has to join afresh. This is what bounds every queue to a worker.
const (
	maxLagBytes  = 64 << 20
	maxLagRounds = 1024
	minLagRounds = 2 // however large a total is
)

type role int

const (
	spare  role = iota // ready, without the run's state
	member             // holds the committed state once it has read what it was sent
	stale              // fell too far behind, and gets nothing until it has read what it was sent
)

// worker is what the planner knows of a worker.
type worker struct {
	id                WorkerID
	name, peerAddress string
	role              role

	sent    int64 // the last round whose total or state it was sent
	applied int64 // the last round that it confirmed; at most sent
	loading bool  // it has not confirmed its Load
	keepsUp bool  // it was not late for the last commit, or has caught up since
	trusted bool  // its results count; a joiner's do only after an audit
	audited bool

	nodes    []tree.Range // assigned in this round, less those whose partials have arrived
	isBackup bool         // other workers were assigned those nodes first
	stage    stage
	group    *peerGroup // the last that it was told of

	probe probe
	solo  *solo // set if its only node is a replica that may have killed its hosts
}

func (w *worker) isSpare() bool  { return w.role == spare }
func (w *worker) isMember() bool { return w.role == member }
func (w *worker) isSource() bool { return w.role == member && w.trusted }
func (w *worker) isPrompt() bool { return w.role == member && w.keepsUp }
func (w *worker) canHost() bool  { return w.isPrompt() && w.trusted }

// noteCatchingUp makes w fit for work again, once it has confirmed all that it was sent.
func (w *worker) noteCatchingUp() {
	switch {
	case w.applied < w.sent:
	case w.role == stale:
		w.role = spare
	default:
		w.keepsUp = true
	}
}

// roster is the workers that are connected.
type roster struct {
	all    []*worker // by arrival
	byID   map[WorkerID]*worker
	losses int // so far
}

func (r *roster) has(w *worker) bool                 { return r.byID[w.id] == w }
func (r *roster) count(match func(*worker) bool) int { return count(r.all, match) }

func (r *roster) where(match func(*worker) bool) (found []*worker) {
	for _, w := range r.all {
		if match(w) {
			found = append(found, w)
		}
	}
	return found
}

func count(workers []*worker, match func(*worker) bool) (n int) {
	for _, w := range workers {
		if match(w) {
			n++
		}
	}
	return n
}

func (r *roster) cancelAssignments() {
	for _, w := range r.all {
		w.nodes, w.solo, w.isBackup, w.stage = nil, nil, false, stageComputing
	}
}

// dropLaggards stops sending to members that one more total would put too far behind.
func (r *roster) dropLaggards(totalBytes int) {
	limit := int64(min(max(maxLagBytes/max(totalBytes, 1), minLagRounds), maxLagRounds))
	for _, w := range r.all {
		if w.role == member && w.sent-w.applied >= limit {
			w.role = stale
		}
	}
}

func (p *Planner) admit(e Joined) {
	if p.workers.byID[e.Worker] != nil {
		return
	}
	w := &worker{id: e.Worker, name: e.Name, peerAddress: e.PeerAddress, trusted: !p.config.Audit}
	p.workers.all, p.workers.byID[w.id] = append(p.workers.all, w), w
	if p.run.incarnation == 0 {
		p.allReduces.bytes, p.checkpoints.cost = e.StateBytes, time.Duration(e.StateBytes)*guessedCostPerByte
	}
	if len(p.workers.all) > p.config.Replicas {
		p.send(w, 0, protocol.Spare{})
	}
}

// joiners returns the spares for which there is room among the members.
func (p *Planner) joiners() []*worker {
	spares := p.workers.where((*worker).isSpare)
	return spares[:min(len(spares), p.config.Replicas-p.workers.count((*worker).isMember))]
}

// makeMembers notes that joiners are being sent the committed state, and returns their IDs.
func (p *Planner) makeMembers(joiners []*worker) (ids []WorkerID) {
	for _, w := range joiners {
		w.role, w.loading, w.keepsUp, w.probe = member, true, false, probe{}
		w.sent, w.applied, ids = p.run.committed, p.run.committed, append(ids, w.id)
	}
	return ids
}

func (p *Planner) loaded(w *worker, m protocol.Message, last bool) {
	if !w.loading || m.Stamp.Round != w.applied {
		return
	}
	w.loading = false
	w.noteCatchingUp()
	if last && w.trusted && !p.run.last { // the checkpoint was of the last step
		p.run.last = true
		p.startPause(w)
	}
}

func (p *Planner) lose(id WorkerID) {
	if w := p.workers.byID[id]; w != nil {
		p.noteDeath(w)
		p.remove(w)
	}
}

// reject acts on a wrong result: a joiner is sent away, and any other worker's result ends the run.
func (p *Planner) reject(w *worker, reason string) {
	if w.trusted {
		p.end(Broken, reason)
	} else if p.workers.has(w) { // a digest can wait for its reference longer than its worker lives
		p.do(Refuse{Worker: w.id, Reason: reason})
		p.remove(w)
	}
}

func (p *Planner) remove(w *worker) {
	delete(p.workers.byID, w.id)
	p.workers.all = slices.DeleteFunc(p.workers.all, func(other *worker) bool { return other == w })
	if p.phase == ended {
		return
	}
	if len(w.nodes) > 0 {
		p.round.unassigned, p.round.reassigned = w.name+" is gone", true
		p.fallBack(p.round.unassigned)
	}
	if w.role != member || slices.ContainsFunc(p.workers.all, p.canCarryOn) {
		return
	}
	// Joiners hold the committed state too, and nobody is left to audit them against.
	joiners := p.workers.where((*worker).isMember)
	for _, joiner := range joiners {
		joiner.trusted = true
	}
	if slices.ContainsFunc(joiners, p.canCarryOn) {
		return
	}
	for _, joiner := range joiners {
		joiner.role = spare
	}
	p.phase = restoring
}

// canCarryOn is false for a joiner that reported on the unrecorded round before it was trusted: it sends no second report.
func (p *Planner) canCarryOn(w *worker) bool {
	return w.isSource() && (p.run.recorded == p.run.committed || w.applied < p.run.committed)
}
