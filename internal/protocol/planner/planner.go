// Package planner decides who computes what, and when a run commits, pauses,
// rolls back or ends.
//
// It is a state machine with no clock, goroutine or socket: events and the time
// go in, and actions come out. It never sees a tensor. It relies on each worker
// handling its messages in order, and on nothing else about delivery.
package planner

import (
	"math/rand/v2"
	"time"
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
	gathering phase = iota // no worker holds the committed state
	computing              // the turn's partials are due
	holding                // a total went out alone, and Applied will tell whether the step is over
	uploading              // paused for the state and its digests
	copying                // paused while joiners load it
	closing                // the last checkpoint is being written
	ended
)

// Planner is the state machine. Times are durations since any fixed moment.
type Planner struct {
	config       Config
	incarnations *rand.PCG
	now          time.Duration
	actions      []Action

	phase       phase
	incarnation uint64 // 0 until the first Restore; reports from any other are dropped
	committed   int64  // the last turn whose total went out; the next is being computed
	recorded    int64  // the last turn that some worker has applied: committed, or one less
	step        int64  // the last step that is over
	last        bool   // it was the run's last
	interrupted bool

	roster
	turn        turn
	direct      direct
	pace        pace
	pause       pause
	checkpoints checkpoints
	audit       audit
	blame       blame
}

// New returns a planner that waits for workers.
func New(config Config) *Planner {
	return &Planner{
		config:       config,
		incarnations: rand.NewPCG(config.Seed, 0),
		step:         config.CheckpointStep,
		roster:       roster{byID: map[WorkerID]*worker{}},
		checkpoints:  checkpoints{saved: mark{step: config.CheckpointStep}},
	}
}

// Handle takes an event, and returns what to do. The result is valid until the next call.
func (p *Planner) Handle(now time.Duration, event Event) []Action {
	p.now, p.actions = now, p.actions[:0]
	if p.phase == closing || p.phase == ended {
		if _, saved := event.(Saved); !saved {
			return nil
		}
	}
	switch e := event.(type) {
	case Ready:
		p.admit(e)
	case Lost:
		p.lose(p.byID[e.Worker])
	case Saved:
		p.checkpointSaved()
	case Interrupt:
		p.interrupted = true
	case report:
		if w := p.byID[e.source().Worker]; w != nil && w.role != spare && e.source().Incarnation == p.incarnation {
			p.handleReport(w, event)
		}
	}
	// A phase that is over may open one that is over at once.
	for before := phase(-1); before != p.phase; {
		before = p.phase
		p.advance()
	}
	return p.actions
}

func (p *Planner) handleReport(w *worker, event Event) {
	switch e := event.(type) {
	case Loaded:
		p.loaded(w, e)
	case Partial:
		p.partial(w, e)
	case Computed:
		p.computed(w, e)
	case Exchanged:
		p.exchanged(w, e)
	case Trouble:
		p.troubled(w, e)
	case Output:
		p.output(w, e)
	case Applied:
		p.applied(w, e)
	case Audited:
		p.audited(w, e)
	case State:
		p.state(w, e)
	case Alive:
		w.probe.answered = w.probe.asked
	case Failed:
		p.reject(w, e.Reason)
	}
}

// advance does whatever the present state calls for, whichever event led to it.
func (p *Planner) advance() {
	switch p.phase {
	case gathering:
		p.restore()
	case computing:
		p.assignMissing()
		p.startAudit()
	case uploading:
		p.awaitState()
	case copying:
		p.awaitJoiners()
	case closing:
		p.awaitLastCheckpoint()
	case holding, ended:
	}
}

// Deadline is when the planner wants a Tick, if no other event comes first.
func (p *Planner) Deadline() time.Duration {
	deadline := Never
	switch p.phase {
	case computing:
		deadline = p.assignmentDeadline()
	case uploading, copying:
		deadline = p.pause.deadline
	case gathering, holding, closing, ended:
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

func (p *Planner) end(outcome Outcome, reason string) {
	p.do(End{Outcome: outcome, Reason: reason})
	p.phase = ended
}

func (p *Planner) stamp(turn int64) Stamp { return Stamp{Incarnation: p.incarnation, Turn: turn} }
