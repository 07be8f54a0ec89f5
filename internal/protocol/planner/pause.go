package planner

import (
	"fmt"
	"slices"
	"time"
)

// A copy of the state has stalled after minCopyTime plus its size at slowCopyRate.
const (
	minCopyTime  = 400 * time.Millisecond
	slowCopyRate = 100 // bytes a microsecond: nearly all of a 1 Gbit/s link
	maxCopyShift = 6   // a joiner's time doubles with each stalled load, so many times
)

// pause is a stop between two steps for one copy of the state, which serves
// checkpoints, joiners and the comparison of states alike.
type pause struct {
	started  time.Duration
	deadline time.Duration

	awaited   map[*worker]bool // asked for a digest
	answered  map[*worker]bool // each is a witness once
	uploaders []*worker        // asked for the tensors too
	witnesses []witness        // digests that came before the tensors
	reference *witness         // of the held state
	bytes     int              // of the state, kept from pause to pause
	joiners   []*worker
}

func (p *Planner) wantsPause() bool {
	return p.interrupted || p.checkpointDue() || len(p.joiners()) > 0
}

func (p *Planner) copyTime() time.Duration { return minCopyTime + transferTime(p.pause.bytes) }

func transferTime(bytes int) time.Duration {
	return time.Duration(bytes/slowCopyRate) * time.Microsecond
}

// startPause asks the uploader for its state, and the other members for their digests.
func (p *Planner) startPause(uploader *worker) {
	p.phase = uploading
	p.cancelAssignments()
	p.pause = pause{started: p.now, awaited: map[*worker]bool{}, answered: map[*worker]bool{}, bytes: p.pause.bytes}
	p.requestUpload(uploader)
	for _, w := range p.workers {
		if p.config.Audit && w != uploader && w.isPrompt() {
			p.pause.awaited[w] = true
			p.do(RequestState{Worker: w.id, Stamp: p.stamp(p.committed)})
		}
	}
}

func (p *Planner) requestUpload(w *worker) {
	p.pause.uploaders = append(p.pause.uploaders, w)
	p.pause.awaited[w] = true
	p.pause.deadline = p.now + p.copyTime()
	p.do(RequestState{Worker: w.id, Stamp: p.stamp(p.committed), Upload: true})
}

func (p *Planner) state(w *worker, e State) {
	if w.role == member && !w.loading {
		p.noteProgress(w) // it may have lost its standing by being late with this
	}
	if p.phase != uploading || e.Turn != p.committed || w.role != member {
		return
	}
	repeated := p.pause.answered[w]
	if repeated && !e.Uploaded { // an upload may follow a digest
		return
	}
	p.pause.answered[w] = true
	delete(p.pause.awaited, w)
	if e.Uploaded && w.trusted && p.pause.reference == nil {
		p.pause.reference, p.pause.bytes = &witness{w, e.Digest}, e.Bytes
		p.do(KeepState{})
	} else if p.config.Audit && !repeated {
		p.pause.witnesses = append(p.pause.witnesses, witness{w, e.Digest})
	}
	if p.pause.reference == nil {
		return
	}
	for _, other := range p.pause.witnesses {
		if name, differ := p.pause.reference.digest.firstDifference(other.digest); differ {
			p.reject(other.worker, fmt.Sprintf("step %d: the audit found that %s and %s hold different bits in %s; %s",
				p.step, p.pause.reference.name, other.name, name, auditHint))
		}
	}
	p.pause.witnesses = nil
}

func (p *Planner) awaitState() {
	late := p.now >= p.pause.deadline
	if p.pause.reference == nil {
		if late || !slices.ContainsFunc(p.pause.uploaders, p.isPresent) {
			p.requestAnotherUpload()
		}
		return
	}
	if p.config.Audit && len(p.pause.awaited) > 0 && !late {
		return
	}
	for w := range p.pause.awaited {
		w.keepsUp = false
	}
	p.useState()
}

func (p *Planner) isPresent(w *worker) bool { return p.byID[w.id] == w }

// requestAnotherUpload prefers a worker that has just answered.
func (p *Planner) requestAnotherUpload() {
	others := p.where(func(w *worker) bool { return w.isSource() && !slices.Contains(p.pause.uploaders, w) })
	if len(others) > 0 {
		answered := slices.IndexFunc(others, func(w *worker) bool { return w.keepsUp && !p.pause.awaited[w] })
		p.requestUpload(others[max(answered, 0)])
	}
}

// useState hands the agreed state to the disk and to the joiners.
func (p *Planner) useState() {
	if p.last || p.interrupted {
		p.checkpoint()
		p.phase = closing
		return
	}
	if p.checkpointDue() {
		p.checkpoint()
	}
	p.phase, p.pause.joiners, p.pause.deadline = copying, p.joiners(), p.now
	for _, w := range p.pause.joiners {
		p.load(w)
		p.pause.deadline = max(p.pause.deadline, p.now+p.copyTime()<<min(w.stalledLoad, maxCopyShift))
	}
	p.do(DropState{})
}

// awaitJoiners goes on without those that stall. They may still catch up from their queues.
func (p *Planner) awaitJoiners() {
	if p.now >= p.pause.deadline || len(p.loadingJoiners()) == 0 {
		p.startTurn()
	}
}

func (p *Planner) loadingJoiners() []*worker {
	return slices.DeleteFunc(slices.Clone(p.pause.joiners), func(w *worker) bool { return !w.loading || !p.isPresent(w) })
}
