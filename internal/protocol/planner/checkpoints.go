package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
)

// By default checkpoints are minCheckpointGap apart, or further where one would be under way for more than one part in checkpointShare of the time.
const (
	minCheckpointGap = 5 * time.Second
	checkpointShare  = 50
	// guessedCostPerByte of the state spaces the first checkpoint, before any has been timed.
	guessedCostPerByte = 5 * time.Nanosecond
	// copyRetry keeps a connection that always fails from being tried without a rest.
	copyRetry = time.Second
)

type checkpoint struct{ round, step int64 }

type checkpoints struct {
	saved  checkpoint    // where a rollback goes
	upload *upload       // nil unless one is under way
	since  time.Duration // when the last was saved, or the incarnation began
	cost   time.Duration // of the last, from its request to the disk

	restoring protocol.CopyID // of the checkpoint that this incarnation began with
	retryAt   time.Duration   // after a copy to or from the coordinator has failed
}

// An upload is one worker's copy of the state on its way to the disk, while the steps go on.
// It becomes a checkpoint once the other workers' digests match it. Each has answered its audits by then, as it obeys in sequence.
type upload struct {
	checkpoint
	id       protocol.CopyID
	uploader *worker
	began    time.Duration
	closes   bool // the run ends with it

	report     *protocol.State // the uploader's
	comparison comparison      // whose reference is the copy
	saving     bool
}

func (u *upload) isWhole() bool { return u.report != nil && u.comparison.reference != nil }

func (p *Planner) checkpointDue() bool {
	c, gap := &p.checkpoints, p.config.CheckpointEvery
	if gap == 0 {
		gap = max(minCheckpointGap, checkpointShare*c.cost)
	}
	return c.upload == nil && p.now-c.since >= gap && p.now >= c.retryAt
}

// startUpload comes between two steps. The same worker serves each time, so that only one needs memory for a snapshot.
func (p *Planner) startUpload() {
	uploader := slices.MinFunc(p.workers.where((*worker).isSource), func(a, b *worker) int {
		return cmp.Or(compareBools(a.feed != nil, b.feed != nil), compareBools(b.keepsUp, a.keepsUp), a.failedUploads-b.failedUploads, byLinkToCoordinator(a, b))
	})
	u := &upload{checkpoint: checkpoint{p.run.committed, p.run.step}, id: p.newCopy(), uploader: uploader, began: p.now, closes: p.phase == closing}
	p.checkpoints.upload = u
	p.do(ExpectUpload{Copy: u.id, Step: u.step})
	p.send(uploader, u.round, protocol.RequestState{Upload: u.id})
	for _, w := range p.workers.all {
		if p.config.Audit && w != uploader && w.isPrompt() && !w.follows() {
			u.comparison.awaited = append(u.comparison.awaited, w)
			p.send(w, u.round, protocol.RequestState{})
		}
	}
}

func (p *Planner) state(w *worker, m protocol.Message, report protocol.State) {
	switch u := p.checkpoints.upload; {
	case u == nil || m.Stamp.Round != u.round:
	case w == u.uploader && report.Upload == u.id:
		u.report = &report
	case report.Upload == 0 && u.comparison.take(w):
		p.compareStates(u, answer{w, report.Digest}, false)
	}
}

func (p *Planner) uploaded(e Uploaded) {
	if u := p.checkpoints.upload; u != nil && u.id == e.Copy && u.comparison.reference == nil {
		p.compareStates(u, answer{u.uploader, e.Digest}, true)
	}
}

func (p *Planner) compareStates(u *upload, a answer, isCopy bool) {
	p.compare(&u.comparison, a, isCopy, func(reference, other *worker, name string) string {
		return fmt.Sprintf("step %d: the audit found that %s and %s hold different bits in %q", u.step, reference.name, other.name, name)
	})
}

func (p *Planner) uploadFailed(id protocol.CopyID) {
	if u := p.checkpoints.upload; u != nil && u.id == id && u.comparison.reference == nil {
		// Another worker is asked at once, unless this one was the last resort.
		if u.uploader.failedUploads++; u.uploader.failedUploads > 1 {
			p.checkpoints.retryAt = p.now + copyRetry
		}
		p.dropUpload()
	}
}

func (p *Planner) dropUpload() {
	if u := p.checkpoints.upload; u != nil && !u.saving {
		p.checkpoints.upload = nil
		p.do(DropCopy{Copy: u.id})
	}
}

// saveIfAgreed does not wait for the digest of a worker that has fallen behind.
func (p *Planner) saveIfAgreed() {
	u := p.checkpoints.upload
	if u == nil || u.saving || !u.isWhole() || p.phase == ended || slices.ContainsFunc(u.comparison.awaited, p.owesDigest) {
		return
	}
	u.saving, u.uploader.failedUploads = true, 0
	if p.do(Save{State: *u.report, Final: u.closes && p.run.last}); u.closes {
		p.phase = saving
	}
}

// owesDigest is false while a worker has a feed to read, even an ended one, as that connection may be dead.
func (p *Planner) owesDigest(w *worker) bool {
	return p.workers.has(w) && w.isPrompt() && w.feed == nil
}

func (p *Planner) saved() {
	c, u := &p.checkpoints, p.checkpoints.upload
	if u == nil || !u.saving {
		return
	}
	c.saved, c.upload, c.since, c.cost = u.checkpoint, nil, p.now, p.now-u.began
	if u.closes && p.run.last {
		p.end(Finished, "")
	} else if u.closes {
		p.end(Interrupted, "")
	}
}

// close stops the steps for the run's last checkpoint, which needs no joiner and no older copy.
func (p *Planner) close() {
	p.phase, p.round.group, p.hold = closing, nil, hold{}
	p.workers.cancelAssignments()
	p.dropUpload()
	for _, w := range p.workers.where((*worker).follows) {
		p.demote(w, reason{})
	}
}
