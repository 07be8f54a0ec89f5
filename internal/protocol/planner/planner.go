// Package planner decides who computes what, and when a run commits, pauses, rolls back or ends.
//
// It is the coordinator's state machine: events and the time go in, and actions come out.
// It relies on each worker handling its orders in sequence, and on nothing else about delivery.
package planner

import (
	"math/rand/v2"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
)

// Config is what stays fixed for a planner's life.
type Config struct {
	Replicas        int
	MinWorkers      int           // ready workers that the first step waits for
	CheckpointStep  int64         // the step that the run's last checkpoint follows, or 0
	CheckpointEvery time.Duration // 0 adapts to what a checkpoint costs
	Audit           bool
	Seed            uint64 // of the incarnation IDs
}

// Never is the deadline of a planner that only an event can move.
const Never = time.Duration(1<<63 - 1)

type phase int

const (
	restoring phase = iota // no worker holds the committed state
	computing              // the round's results are due
	applying               // a pause is wanted, and Applied will tell whether the step is over
	uploading              // paused for the state and its digests
	loading                // paused while joiners load the state
	closing                // the last checkpoint is being written
	ended
)

// position is how far the run has come.
type position struct {
	incarnation uint64 // 0 until the first Restore
	committed   int64  // the last round whose total is final; the next one is being computed
	recorded    int64  // the last round that some worker has applied: committed, or one less
	step        int64  // the last step that is over
	last        bool   // that step was the run's last
}

// Planner is the state machine. Times are durations since any fixed moment.
type Planner struct {
	config       Config
	incarnations *rand.PCG
	now          time.Duration
	actions      []Action

	phase       phase
	run         position
	interrupted bool

	workers     roster
	round       round
	outputs     []protocol.Message // of the committed round, until it is recorded
	pace        pace
	allReduces  allReduces
	pause       pause
	checkpoints checkpoints
	audits      audits
	blame       blame
}

// New returns a planner that waits for workers.
func New(config Config) *Planner {
	return &Planner{
		config:       config,
		incarnations: rand.NewPCG(config.Seed, 0),
		run:          position{step: config.CheckpointStep},
		workers:      roster{byID: map[WorkerID]*worker{}},
		checkpoints:  checkpoints{saved: checkpoint{step: config.CheckpointStep}},
	}
}

// Handle takes an event, and returns what to do, in order. The result is valid until the next call.
func (p *Planner) Handle(now time.Duration, event Event) []Action {
	clear(p.actions)
	p.now, p.actions = now, p.actions[:0]
	if _, saved := event.(Saved); p.phase >= closing && !saved {
		return nil
	}
	switch e := event.(type) {
	case Joined:
		p.admit(e)
	case Report:
		if w := p.workers.byID[e.Worker]; w != nil && w.role != spare {
			p.handleReport(w, e.Message)
		}
	case Lost:
		p.lose(e.Worker)
	case Saved:
		p.checkpoints.finishWrite(now)
	case Interrupt:
		p.interrupted = true
	}
	// A phase that is over may open one that is over at once.
	for before := phase(-1); before != p.phase; {
		before = p.phase
		p.advance()
	}
	return p.actions
}

func (p *Planner) handleReport(w *worker, m protocol.Message) {
	// A joiner learns the incarnation from its Load, so it cannot stamp the progress of that Load.
	if _, moving := m.Body.(protocol.Progress); moving {
		p.noteProgress(w)
	}
	if m.Stamp.Incarnation != p.run.incarnation {
		return
	}
	switch body := m.Body.(type) {
	case protocol.Output:
		p.output(w, m, body.Replica)
	case protocol.Partial:
		p.partial(w, m, body.Node)
	case protocol.Computed:
		p.computed(w, m)
	case protocol.Reduced:
		p.reduced(w, m, body.Bytes)
	case protocol.Applied:
		p.applied(w, m, body)
	case protocol.Loaded:
		p.loaded(w, m, body.Last)
	case protocol.State:
		p.state(w, m, body)
	case protocol.Audited:
		p.audited(w, m, body)
	case protocol.AllReduceFailed:
		p.allReduceFailed(w, m, body.Reason)
	case protocol.Alive:
		w.probe.answered = w.probe.asked
	case protocol.Failed:
		p.reject(w, body.Reason)
	}
}

// advance does whatever the present state calls for, whichever event led to that state.
func (p *Planner) advance() {
	switch p.phase {
	case restoring:
		p.restore()
	case computing:
		p.assignMissing()
		p.startAudit()
	case uploading:
		p.awaitState()
	case loading:
		p.awaitJoiners()
	case closing:
		p.awaitLastCheckpoint()
	case applying, ended:
	}
}

// Deadline is when the planner wants a Tick, if no other event comes first.
func (p *Planner) Deadline() time.Duration {
	deadline := Never
	switch p.phase {
	case computing:
		deadline = p.roundDeadline()
	case uploading, loading:
		deadline = p.pause.deadline
	case restoring, applying, closing, ended:
	}
	if deadline <= p.now { // it has passed, and only an event can help
		return Never
	}
	return deadline
}

func (p *Planner) do(action Action) {
	if p.phase != ended {
		p.actions = append(p.actions, action)
	}
}

func (p *Planner) send(w *worker, round int64, order protocol.Body) {
	p.do(Send{Worker: w.id, Message: protocol.Message{Stamp: p.stamp(round), Body: order}})
}

func (p *Planner) end(outcome Outcome, reason string) {
	p.do(End{Outcome: outcome, Reason: reason})
	p.phase = ended
}

func (p *Planner) stamp(round int64) protocol.Stamp {
	return protocol.Stamp{Incarnation: p.run.incarnation, Round: round}
}
