package planner

import "time"

// By default checkpoints are minCheckpointGap apart, or further where they
// would take more than one part in checkpointShare of the time.
const (
	minCheckpointGap = 5 * time.Second
	checkpointShare  = 50
)

// mark is a step boundary.
type mark struct {
	turn, step int64
	paused     time.Duration // when the run paused there
}

type checkpoints struct {
	saved   mark          // where a rollback goes
	writing []mark        // oldest first; two only when the run ends during a write
	since   time.Duration // when the last was saved, or the incarnation began
	cost    time.Duration // of the last, from the pause to the disk
}

func (p *Planner) checkpointDue() bool {
	gap := p.config.CheckpointEvery
	if gap == 0 {
		gap = max(minCheckpointGap, checkpointShare*p.checkpoints.cost)
	}
	return len(p.checkpoints.writing) == 0 && p.now-p.checkpoints.since >= gap
}

func (p *Planner) checkpoint() {
	p.checkpoints.writing = append(p.checkpoints.writing, mark{turn: p.committed, step: p.step, paused: p.pause.started})
	p.do(Checkpoint{Final: p.last})
}

func (p *Planner) checkpointSaved() {
	c := &p.checkpoints
	if len(c.writing) == 0 {
		return
	}
	c.saved, c.writing = c.writing[0], c.writing[1:]
	c.since, c.cost = p.now, p.now-c.saved.paused
}

func (p *Planner) awaitLastCheckpoint() {
	switch {
	case len(p.checkpoints.writing) > 0:
	case p.last:
		p.end(Finished, "")
	default:
		p.end(Interrupted, "")
	}
}
