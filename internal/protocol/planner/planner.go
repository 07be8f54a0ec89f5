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
	Steps           int64
	MinWorkers      int           // ready workers that the first step waits for
	CheckpointStep  int64         // the step that the run's last checkpoint follows, or 0
	StoredStep      int64         // up to which the run's folder has the summaries, if that is later
	AbsentWorkers   int           // that an earlier coordinator had, and that may hold the state
	StepTime        time.Duration // under that coordinator, or 0
	Started         time.Duration // the time at which the planner is made
	CheckpointEvery time.Duration // 0 adapts to what a checkpoint costs
	Audit           bool
	Seed            uint64 // of the IDs of incarnations and copies
	// RollBack returns to the checkpoint even where workers bring a later state, as when the outputs since then are needed again.
	RollBack bool
	// NoSpares keeps workers that slow the run, as long as there are replicas for them. Late ones are still backed up.
	// No worker then has a trial, and there is a hold for each joiner.
	NoSpares bool
	// InProcess is for a test's cluster, whose faults are keyed to steps. It implies NoSpares, and no link is measured.
	InProcess bool
	// AwaitUploads has the next step wait for a checkpoint's upload, so that a test's fault finds a checkpoint however quick the steps are.
	AwaitUploads bool
}

// Never is the deadline of a planner that only an event can move.
const Never = time.Duration(1<<63 - 1)

type phase int

const (
	restoring phase = iota // no worker holds the committed state
	computing              // the round's results are due
	applying               // a copy of the state is wanted, and Applied will tell whether the step is over
	closing                // the last checkpoint is being uploaded
	saving                 // it is being listed
	ended
)

// position is how far the run has come.
type position struct {
	incarnation uint64 // 0 until the first Restore or Resume
	committed   int64  // the last round whose total is final; the next one is being computed
	recorded    int64  // the last round that some worker has applied: committed, or one less
	step        int64  // the last step that is over
	last        bool   // that step was the run's last
	midStep     bool   // the recorded round did not end its step
}

// Planner is the state machine. Times are durations since any fixed moment.
type Planner struct {
	config  Config
	random  *rand.PCG
	now     time.Duration
	actions []Action

	phase       phase
	run         position
	interrupted bool
	stateBytes  int
	startsBy    time.Duration // when the first step no longer waits for links to be measured

	workers     roster
	round       round
	outputs     []protocol.Message // of the committed round, until it is recorded
	pace        pace
	allReduces  allReduces
	checkpoints checkpoints
	audits      audits
	blame       blame
	resumption  resumption

	// These decide who works.
	standing, interim *division // for the whole team, and for the part of it that last kept up
	window            window
	fastest           fastest
	prober            prober
	hold              hold
	admissions        []admission
	advised           advised

	// Something has changed that these depend on.
	admissionDue, screeningDue, checkState bool
}

// New returns a planner that waits for workers.
func New(config Config) *Planner {
	config.NoSpares = config.NoSpares || config.InProcess
	return &Planner{
		config:      config,
		random:      rand.NewPCG(config.Seed, 0),
		run:         position{step: max(config.CheckpointStep, config.StoredStep)},
		resumption:  resumption{absent: config.AbsentWorkers, since: config.Started},
		workers:     roster{byID: map[WorkerID]*worker{}},
		audits:      audits{scale: 1},
		checkpoints: checkpoints{saved: checkpoint{step: config.CheckpointStep}},
	}
}

// Handle takes an event, and returns what to do, in order. The result is valid until the next call.
func (p *Planner) Handle(now time.Duration, event Event) []Action {
	clear(p.actions)
	p.now, p.actions = now, p.actions[:0]
	if _, saved := event.(Saved); p.phase >= saving && !saved {
		return nil
	}
	switch e := event.(type) {
	case Joined:
		p.admit(e)
	case Report:
		if w := p.workers.byID[e.Worker]; w != nil {
			p.handleReport(w, e.Message)
		}
	case Lost:
		p.lose(e.Worker)
	case Uploaded:
		p.uploaded(e)
	case UploadFailed:
		p.uploadFailed(e.Copy)
	case Saved:
		p.saved()
	case Interrupt:
		p.interrupted = true
	}
	// A phase that is over may open one that is over at once.
	for before := phase(-1); before != p.phase || p.checkState; {
		if p.checkState {
			p.ensureState()
		}
		before, p.checkState = p.phase, false
		p.advance()
	}
	return p.actions
}

func (p *Planner) handleReport(w *worker, m protocol.Message) {
	switch body := m.Body.(type) { // these belong to no incarnation
	case protocol.Progress:
		p.noteProgress(w)
	case protocol.LinkMeasured:
		p.linkMeasured(w, body)
	case protocol.CopyFailed:
		p.copyFailed(w, body)
	case protocol.Alive:
		p.admissionDue, w.asSpare.unread = p.admissionDue || w.asSpare.unread, false
	case protocol.Recalled:
		p.recalled(w, m)
	case protocol.Audited:
		if w.isSpare() && w.isOnTrial() && m.Stamp == protocol.NoStamp {
			p.timeAudit(w, body)
			p.finishTimings()
		}
	case protocol.Failed:
		if w.isSpare() || m.Stamp == protocol.NoStamp { // the task no longer counts, but the worker takes no further order
			p.refuse(w, body.Reason)
		}
	}
	if m.Stamp.Incarnation != p.run.incarnation || w.isSpare() {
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
	p.saveIfAgreed()
	p.measureLinks()
	switch p.phase {
	case restoring:
		p.restore()
	case computing:
		if !p.isHeld() {
			p.assignMissing()
		}
		p.startAudit()
	case closing:
		if p.checkpoints.upload == nil && p.now >= p.checkpoints.retryAt {
			p.startUpload()
		}
	case applying, saving, ended:
	}
}

// Deadline is when the planner wants a Tick, if no other event comes first.
func (p *Planner) Deadline() time.Duration {
	round := Never
	if p.hold.isOn() {
		round = p.hold.deadline
	} else if p.phase == computing {
		round = p.roundDeadline()
	}
	deadline := Never
	for _, due := range []time.Duration{round, p.prober.until, p.startsBy, p.checkpoints.retryAt, p.resumption.until} {
		if due > p.now { // otherwise it has passed, and only an event can help
			deadline = min(deadline, due)
		}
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

func (p *Planner) sendUnstamped(w *worker, order protocol.Body) {
	p.do(Send{Worker: w.id, Message: protocol.Message{Stamp: protocol.NoStamp, Body: order}})
}

func (p *Planner) end(outcome Outcome, reason string) {
	p.do(End{Outcome: outcome, Reason: reason})
	p.phase = ended
}

func (p *Planner) newCopy() protocol.CopyID { return protocol.CopyID(p.random.Uint64() | 1) }

func (p *Planner) stamp(round int64) protocol.Stamp {
	return protocol.Stamp{Incarnation: p.run.incarnation, Round: round}
}
