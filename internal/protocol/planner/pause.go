package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
)

// A pause is a stop between two steps for one copy of the state, which serves
// checkpoints, joiners and the comparison of the workers' states alike.
type pause struct {
	started  time.Duration
	deadline time.Duration // when the copy that is awaited counts as stalled

	comparison comparison
	uploaders  []*worker        // asked for the tensors too
	state      protocol.Message // the upload that is the comparison's reference
	joiners    []*worker        // sent that state
}

func (p *pause) awaits(w *worker) bool {
	return slices.Contains(p.comparison.awaited, w) || w.loading && slices.Contains(p.joiners, w)
}

func (p *Planner) wantsPause() bool {
	return p.interrupted || p.checkpointDue() || len(p.joiners()) > 0
}

// startPause asks the uploader for its state, and the other members for their digests.
func (p *Planner) startPause(uploader *worker) {
	p.phase, p.pause, p.round.group = uploading, pause{started: p.now}, nil
	p.workers.cancelAssignments()
	p.requestState(uploader, true)
	for _, w := range p.workers.all {
		if p.config.Audit && w != uploader && w.isPrompt() {
			p.requestState(w, false)
		}
	}
}

func (p *Planner) requestState(w *worker, upload bool) {
	if upload {
		p.pause.uploaders, p.pause.deadline = append(p.pause.uploaders, w), p.now+stallTime
	}
	p.pause.comparison.awaited = append(p.pause.comparison.awaited, w)
	p.send(w, p.run.committed, protocol.RequestState{Upload: upload})
}

func (p *Planner) state(w *worker, m protocol.Message, report protocol.State) {
	if w.role == member && !w.loading {
		w.noteCatchingUp() // it may have been late with this very report
	}
	c := &p.pause.comparison
	// A digest that comes twice must not pass for the upload that was asked for after it.
	if p.phase != uploading || m.Stamp.Round != p.run.committed || w.role != member || !p.pause.expects(w, report.Uploaded) || !c.take(w) {
		return
	}
	isReference := report.Uploaded && w.trusted && c.reference == nil
	if isReference {
		p.pause.state = m
	}
	if isReference || p.config.Audit {
		p.compare(c, answer{w, report.Digest}, isReference, func(reference, other *worker, name string) string {
			return fmt.Sprintf("step %d: the audit found that %s and %s hold different bits in %q", p.run.step, reference.name, other.name, name)
		})
	}
}

// expects is false for a digest from a worker that has only an upload left to send.
func (p *pause) expects(w *worker, uploaded bool) bool {
	return uploaded || !slices.Contains(p.uploaders, w) || count(p.comparison.awaited, func(other *worker) bool { return other == w }) > 1
}

func (p *Planner) awaitState() {
	c, stalled := &p.pause.comparison, p.now >= p.pause.deadline
	if c.reference == nil {
		if stalled || !slices.ContainsFunc(p.pause.uploaders, p.workers.has) {
			p.requestAnotherUpload()
		}
		return
	}
	if p.config.Audit && slices.ContainsFunc(c.awaited, p.workers.has) && !stalled {
		return
	}
	for _, w := range c.awaited {
		w.keepsUp = false
	}
	p.useState()
}

// requestAnotherUpload prefers a worker that has just sent its digest.
func (p *Planner) requestAnotherUpload() {
	others := p.workers.where(func(w *worker) bool { return w.isSource() && !slices.Contains(p.pause.uploaders, w) })
	if len(others) > 0 {
		answered := slices.IndexFunc(others, func(w *worker) bool { return w.keepsUp && !p.pause.awaits(w) })
		p.requestState(others[max(answered, 0)], true)
	}
}

// useState hands the agreed state to the disk and to the joiners.
func (p *Planner) useState() {
	closes := p.run.last || p.interrupted
	use := UseState{State: p.pause.state, Checkpoint: closes || p.checkpointDue(), Final: p.run.last}
	if use.Checkpoint {
		p.checkpoints.writing = append(p.checkpoints.writing, checkpoint{round: p.run.committed, step: p.run.step, paused: p.pause.started})
	}
	p.phase, p.pause = closing, pause{deadline: p.now + stallTime}
	if !closes {
		p.phase, p.pause.joiners = loading, p.joiners()
		use.Joiners = p.makeMembers(p.pause.joiners)
	}
	p.do(use)
}

// awaitJoiners goes on without joiners whose copy stalls. They may still catch up from their queues.
func (p *Planner) awaitJoiners() {
	if p.now >= p.pause.deadline || !slices.ContainsFunc(p.workers.all, p.pause.awaits) {
		p.startRound()
	}
}
