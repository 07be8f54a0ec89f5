package planner

import "time"

// By default checkpoints are minCheckpointGap apart, or further where they
// would take more than one part in checkpointShare of the time.
const (
	minCheckpointGap = 5 * time.Second
	checkpointShare  = 50
	// guessedCostPerByte of the state spaces the first checkpoint, before any has been timed.
	guessedCostPerByte = 5 * time.Nanosecond
)

type checkpoint struct {
	round, step int64
	paused      time.Duration // when the run paused for it
}

type checkpoints struct {
	saved   checkpoint    // where a rollback goes
	writing []checkpoint  // oldest first; two only when the run ends during a write
	since   time.Duration // when the last was saved, or the incarnation began
	cost    time.Duration // of the last, from the pause to the disk
}

func (c *checkpoints) finishWrite(now time.Duration) {
	if len(c.writing) > 0 {
		c.saved, c.writing = c.writing[0], c.writing[1:]
		c.since, c.cost = now, now-c.saved.paused
	}
}

func (p *Planner) checkpointDue() bool {
	gap := p.config.CheckpointEvery
	if gap == 0 {
		gap = max(minCheckpointGap, checkpointShare*p.checkpoints.cost)
	}
	return len(p.checkpoints.writing) == 0 && p.now-p.checkpoints.since >= gap
}

func (p *Planner) awaitLastCheckpoint() {
	switch {
	case len(p.checkpoints.writing) > 0:
	case p.run.last:
		p.end(Finished, "")
	default:
		p.end(Interrupted, "")
	}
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
	if p.workers.count((*worker).isSpare) < p.workersNeeded() {
		return
	}
	reason, saved := "no worker holds the state", p.checkpoints.saved
	if p.run.incarnation == 0 {
		reason = "the run starts"
	}
	p.run = position{incarnation: p.incarnations.Uint64() | 1, committed: saved.round, recorded: saved.round, step: saved.step}
	p.checkpoints.since, p.audits.comparison, p.pause, p.outputs = p.now, comparison{}, pause{}, nil
	for _, w := range p.workers.all {
		w.role = spare
	}
	members := p.joiners()
	p.do(Restore{Stamp: p.stamp(saved.round), Members: p.makeMembers(members), Reason: reason})
	for _, w := range members {
		w.trusted, w.keepsUp = true, true
	}
	p.startRound()
}

func (p *Planner) workersNeeded() int {
	if p.run.incarnation == 0 {
		return max(p.config.MinWorkers, 1)
	}
	return 1
}
