package planner

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
)

// A run that lacks its state waits for absent workers, in case they hold it. How long depends on who has come.
// Each of these has a round added, as a worker first finishes the replica or the update that it has begun.
const (
	// Once the state is here, the rest get this long. Workers notice a silent coordinator within half a second of each other.
	heldGrace = 600 * time.Millisecond
	// A worker that has served the run shows that others live. After a partition they may take a connection's timeout to come.
	survivorGrace = 6 * time.Second
	// Workers that are looking for a coordinator find it within this time.
	absentGrace = time.Second
	// maxRoundGrace keeps one long round from holding the run back for a worker that is dead.
	maxRoundGrace = time.Minute
)

// resumption has a run go on from the state that workers bring from an earlier connection.
type resumption struct {
	absent  int           // workers that were lost since the last commit, or that the last coordinator had, less those that came
	since   time.Duration // when the run came to lack its state
	until   time.Duration // when it stops waiting for the absent
	witness *worker       // has been asked for its journal
}

func (p *Planner) noteArrival(w *worker, e Joined) {
	if w.arrived, w.survivor = p.now, e.Survivor; !p.config.RollBack {
		w.held = e.Held
	}
	// A launcher starts a worker in place of a dead one, and so does a test's cluster.
	if e.Survivor || e.Local || p.config.InProcess && p.run.incarnation != 0 {
		p.resumption.absent--
	}
}

// canResumeFrom needs a state that is no older than the checkpoint, and a journal that leaves no gap in the summaries.
func (p *Planner) canResumeFrom(w *worker) bool {
	return w.held != nil && w.held.Step >= p.checkpoints.saved.step && w.held.Since <= min(w.held.Step, p.run.step)
}

// awaitsAbsent holds the choice of a state back. It ends early when as many workers have come as are missing.
func (p *Planner) awaitsAbsent() bool {
	r := &p.resumption
	if p.config.RollBack || r.absent <= 0 {
		return false
	}
	round := max(p.config.StepTime, p.pace.median)
	until := r.since + absentGrace
	if i := slices.IndexFunc(p.workers.all, func(w *worker) bool { return p.canResumeFrom(w) && w.held.Step >= p.run.step }); i >= 0 {
		w := p.workers.all[i]
		until, round = w.arrived+heldGrace, max(round, w.held.RoundTime)
	} else if i := slices.IndexFunc(p.workers.all, func(w *worker) bool { return w.survivor }); i >= 0 {
		until = max(until, p.workers.all[i].arrived+survivorGrace)
	}
	r.until = until + min(round, maxRoundGrace)
	return p.now < r.until
}

// recall asks the worker that has come furthest for its journal. It returns false if the run must go to its checkpoint.
func (p *Planner) recall() bool {
	r := &p.resumption
	if r.witness != nil && p.workers.has(r.witness) {
		return true
	}
	holders := p.workers.where(p.canResumeFrom)
	if len(holders) == 0 {
		return false
	}
	r.witness = slices.MaxFunc(holders, func(a, b *worker) int { return a.held.Compare(b.held.Position) })
	// The last step comes even if it is stored, as it may be the run's last.
	p.sendUnstamped(r.witness, protocol.Recall{After: min(p.run.step, r.witness.held.Step-1)})
	return true
}

// recalled starts an incarnation on the workers that are as far as the witness. The others join as any worker does.
func (p *Planner) recalled(w *worker, journal protocol.Message) {
	if p.phase != restoring || w != p.resumption.witness {
		return
	}
	held := *w.held
	resume := Resume{Position: held.Position, Kept: min(p.run.step, held.Step), Journal: journal}
	members := append([]*worker{w}, p.workers.where(func(other *worker) bool {
		return other != w && other.held != nil && other.held.Position == held.Position
	})...)
	p.beginIncarnation(position{committed: p.run.committed, recorded: p.run.committed, step: held.Step, last: held.Last, midStep: held.Rounds > 0})
	for _, member := range members[:min(len(members), p.config.Replicas)] {
		p.makeMember(member)
		member.loading, member.trusted, member.keepsUp = false, true, true
		resume.Members = append(resume.Members, member.id)
	}
	resume.Stamp = p.stamp(p.run.committed)
	p.do(resume)
	if p.startRound(); held.Last {
		p.close()
	}
}

// Furthest is the last step that is over, here or on a worker from which the run could go on.
func (p *Planner) Furthest() int64 {
	step := p.run.step
	for _, w := range p.workers.all {
		if p.phase == restoring && p.canResumeFrom(w) {
			step = max(step, w.held.Step)
		}
	}
	return step
}
