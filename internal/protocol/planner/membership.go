package planner

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
)

// A member may fall behind by this many bytes of totals, or this many rounds,
// before it has to join afresh. This is what bounds every queue to a worker.
const (
	maxLagBytes  = 64 << 20
	maxLagRounds = 1024
	minLagRounds = 2 // however large a total is
)

// maxThreads keeps products from overflowing, whatever a worker claims.
const maxThreads = 1 << 12

func (p *Planner) admit(e Joined) {
	if p.workers.byID[e.Worker] != nil {
		return
	}
	w := &worker{id: e.Worker, name: e.Name, peerAddress: e.PeerAddress, threads: min(max(e.Threads, 1), maxThreads), trusted: !p.config.Audit}
	if w.links.direct = e.Direct; e.Local || p.config.InProcess {
		w.links = links{local: true, next: measured}
	}
	p.workers.all, p.workers.byID[w.id] = append(p.workers.all, w), w
	if p.noteArrival(w, e); p.run.incarnation == 0 {
		p.stateBytes, p.allReduces.bytes, p.checkpoints.cost = e.StateBytes, e.StateBytes, time.Duration(e.StateBytes)*guessedCostPerByte
	}
	p.admissionDue, p.prober.due = true, true
}

// makeMember notes that w is being sent the committed state.
func (p *Planner) makeMember(w *worker) {
	w.role, w.since, w.loading, w.keepsUp, w.probe, w.group, w.trial = member, p.now, true, false, probe{}, nil, nil
	w.sent, w.applied, w.held, w.asSpare = p.run.committed, p.run.committed, nil, spareState{tries: w.asSpare.tries}
}

func (p *Planner) loaded(w *worker, m protocol.Message, last bool) {
	if !w.loading || m.Stamp.Round != w.applied {
		return
	}
	if p.isHeldFor(w) { // its audit is still to come
		p.hold.putOff(p.now + minSamples*p.timeout())
	}
	w.loading = false
	w.noteCatchingUp()
	p.noteFed(w, false)
	if last && w.trusted && !p.run.last { // the checkpoint was of the last step
		p.run.last = true
		p.close()
	}
}

// copyFailed may come from either end of a copy, and about one that has been given up already.
func (p *Planner) copyFailed(from *worker, report protocol.CopyFailed) {
	p.uploadFailed(report.Copy)
	if report.Copy == p.checkpoints.restoring && from.loading && from.feed == nil {
		p.checkpoints.retryAt = p.now + copyRetry
		p.demote(from, reason{})
	}
	for _, w := range p.workers.all {
		if w.feed != nil && w.feed.id == report.Copy {
			p.feedFailed(w, report.Reason)
		}
	}
}

// dropLaggards lets go of the members that one more total would put too far behind.
func (p *Planner) dropLaggards(totalBytes int) {
	limit := int64(min(max(maxLagBytes/max(totalBytes, 1), minLagRounds), maxLagRounds))
	for _, w := range p.workers.all {
		if w.follows() {
			p.dropIfHopeless(w, totalBytes)
		} else if w.isMember() && w.sent-w.applied >= limit {
			p.demote(w, reason{})
			w.asSpare.unread = true
			p.send(w, p.run.committed, protocol.Probe{})
		}
	}
}

func (p *Planner) lose(id WorkerID) {
	if w := p.workers.byID[id]; w != nil {
		p.resumption.absent++
		if p.noteDeath(w); w.isInTeam() {
			p.retrySpares(true)
		}
		p.remove(w)
	}
}

// reject acts on a wrong result: a joiner is sent away, and any other worker's result ends the run.
func (p *Planner) reject(w *worker, reason string) {
	if w.trusted {
		p.end(Broken, reason)
	} else if p.workers.has(w) { // a digest can wait for its reference longer than its worker lives
		p.refuse(w, reason)
	}
}

func (p *Planner) refuse(w *worker, reason string) {
	p.do(Refuse{Worker: w.id, Reason: reason})
	p.remove(w)
}

func (p *Planner) remove(w *worker) {
	delete(p.workers.byID, w.id)
	p.workers.all = slices.DeleteFunc(p.workers.all, func(other *worker) bool { return other == w })
	p.prober.due = true
	p.release(w, w.name+" is gone")
}

// demote makes a spare of a member.
func (p *Planner) demote(w *worker, why reason) {
	w.asSpare.reason, w.asSpare.link = why, p.linkBurden(w)
	p.send(w, p.run.committed, protocol.Spare{Reason: why.text})
	p.release(w, w.name+" has lost its copy of the state")
}

// release ends all that depends on a worker's being a member.
func (p *Planner) release(w *worker, why string) {
	hadWork := len(w.nodes) > 0
	w.role, w.trial, w.speed.replicas, w.speed.applies, p.admissionDue = spare, nil, samples{}, samples{}, true
	w.drag = drag{}
	if w.cancelAssignment(); hadWork {
		p.round.unassigned, p.round.reassigned = why, true
		p.fallBack(why)
	}
	if u := p.checkpoints.upload; u != nil && u.uploader == w && !u.isWhole() {
		p.dropUpload()
	}
	p.abandonFeed(w)
	for _, follower := range p.followersOf(w) {
		// One that has caught up may be the last to hold the state, now that its source is gone.
		if p.workers.has(w) || follower.loading || len(follower.feed.backlog) > 0 {
			p.demote(follower, reason{})
		} else {
			p.abandonFeed(follower)
		}
	}
	p.checkState = true
}

// ensureState has the run restore its state if no worker is left that can carry it on.
func (p *Planner) ensureState() {
	if p.phase == restoring || p.phase >= saving {
		return
	}
	members := p.workers.where((*worker).isMember)
	if !slices.ContainsFunc(members, p.canCarryOn) {
		for _, joiner := range members { // it holds the committed state too, and nobody is left to audit it against
			joiner.trusted = true
		}
	}
	if !slices.ContainsFunc(members, p.canCarryOn) {
		for _, w := range members {
			p.demote(w, reason{})
		}
		p.phase, p.hold, p.resumption.since = restoring, hold{}, p.now
	} else if !slices.ContainsFunc(members, (*worker).isInTeam) && !p.hold.isOn() {
		for _, w := range members {
			w.trial = nil
		}
	}
}

// canCarryOn is false for a joiner that reported on the unrecorded round before it was trusted: it sends no second report.
func (p *Planner) canCarryOn(w *worker) bool {
	return w.isSource() && (p.run.recorded == p.run.committed || w.applied < p.run.committed)
}
