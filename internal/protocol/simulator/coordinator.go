package simulator

import (
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// The bounds that the real coordinator and workers rely on.
const (
	maxLagBytes  = 64 << 20
	maxLagTotals = 1024
	minLagTotals = 2
	maxWrites    = 2
)

// A coordinator carries out the actions of a real planner, and checks each as it does.
type coordinator struct {
	world            *world
	planner          Planner
	waiting          func() string
	workers          map[planner.WorkerID]*worker
	upload, download port
	alarm            time.Duration
	interrupted      bool

	expected   state  // what the committed totals make of the checkpoint
	unrecorded *state // that the committed total is applied to, until its Record
	losses     []loss
	uploads    int // asked for since the last UseState
	fallbacks  int
	calmRounds int
}

// disk is the model of a run's folder.
type disk struct {
	checkpoint state
	writing    []state // oldest first
	busyUntil  time.Duration
	summaries  int64 // steps that have theirs
}

func (w *world) startCoordinator() {
	w.trace("a coordinator starts: %+v", w.scenario)
	config := w.config
	config.CheckpointStep, config.Seed = w.disk.checkpoint.step, w.random.Uint64()
	p := planner.New(config)
	w.coordinator = &coordinator{world: w, planner: p, waiting: p.Waiting, workers: map[planner.WorkerID]*worker{}, alarm: planner.Never}
	if w.options.WrapPlanner != nil {
		w.coordinator.planner = w.options.WrapPlanner(p)
	}
}

func (c *coordinator) isRunning() bool { return c.world.coordinator == c && !c.world.over }

func (c *coordinator) arrive(from *worker, m protocol.Message) {
	if c.workers[from.id] == nil {
		return
	}
	if ready, ok := m.Body.(protocol.Ready); ok {
		c.handle(planner.Joined{Worker: from.id, Name: from.name, PeerAddress: from.name, StateBytes: ready.StateBytes})
	} else {
		c.handle(planner.Report{Worker: from.id, Message: m})
	}
}

func (c *coordinator) leave(k *worker) {
	delete(c.workers, k.id)
	c.calmRounds, c.losses = 0, append(c.losses, loss{k, c.expected.step + 1})
	c.handle(planner.Lost{Worker: k.id})
}

func (c *coordinator) handle(event planner.Event) {
	w := c.world
	if !c.isRunning() {
		return
	}
	w.trace("%T%+[1]v", event)
	for _, action := range c.planner.Handle(w.now, event) {
		w.trace("    %T%+[1]v", action)
		c.perform(action)
	}
	if deadline := c.planner.Deadline(); deadline < c.alarm {
		c.alarm = deadline
		w.after(deadline-w.now, func() {
			if c.alarm == deadline {
				c.alarm = planner.Never
				c.handle(planner.Tick{})
			}
		})
	}
	w.maybeInjectFault()
}

func (c *coordinator) perform(action planner.Action) {
	w := c.world
	switch a := action.(type) {
	case planner.Send:
		if request, _ := a.Message.Body.(protocol.RequestState); request.Upload {
			c.uploads++
		}
		if _, spare := a.Message.Body.(protocol.Spare); spare {
			w.tally["spare"]++
		} else {
			c.send(a.Message, a.Worker)
		}
	case planner.Commit:
		c.commit(a)
	case planner.Record:
		c.record(a)
	case planner.UseState:
		c.useState(a)
	case planner.Restore:
		c.restore(a)
	case planner.Reassigned:
		if strings.HasSuffix(a.Reason, "singly") { // deaths before a rollback are still felt in their round
			c.calmRounds = 0
		}
	case planner.FellBack:
		c.fallbacks++
		if w.tally["fallback"]++; w.slowLinks {
			fail("an all-reduce was given up on links that are only slow: %s", a.Reason)
		} else if strings.Contains(a.Reason, "was lost") {
			w.tally["lost message"]++
		}
	case planner.Refuse:
		c.refuse(a)
	case planner.End:
		c.end(a)
	}
}

func (c *coordinator) worker(id planner.WorkerID) *worker {
	if c.workers[id] == nil {
		fail("worker %d is gone, and still gets orders", id)
	}
	return c.workers[id]
}

func (c *coordinator) send(order protocol.Message, to ...planner.WorkerID) {
	for _, id := range to {
		k := c.worker(id)
		c.world.send(&k.down, payloadOf(order.Payload).bytes, func() { k.handle(workerstate.Order{Message: order}) })
	}
}

func (c *coordinator) commit(a planner.Commit) {
	w, total := c.world, payload{sum: c.checkedTotal(a)}
	c.checkPath(a)
	if w.faults.commits++; w.program.impureFrom > 0 && w.faults.commits > maxImpureCommits {
		fail("the audit does not find the impure program")
	}
	c.unrecorded, c.expected = new(c.expected), w.program.apply(c.expected, total.sum)
	for _, id := range a.Members {
		k := c.worker(id)
		if k.backlog[a.Stamp.Incarnation]++; k.backlog[a.Stamp.Incarnation] > min(max(maxLagBytes/w.bytes, minLagTotals), maxLagTotals) {
			fail("the queue to %s is unbounded: it holds %d totals of %d bytes", k.name, k.backlog[a.Stamp.Incarnation], w.bytes)
		}
	}
	order := protocol.Message{Stamp: a.Stamp, Body: protocol.Commit{AllReduced: a.AllReduced}}
	if total.bytes = w.bytes; !a.AllReduced {
		order.Payload = total
	}
	c.send(order, a.Members...)
}

func (c *coordinator) record(a planner.Record) {
	w := c.world
	applied, _ := a.Applied.Body.(protocol.Applied)
	if c.unrecorded == nil || payloadOf(a.Applied.Payload).state != *c.unrecorded {
		fail("summaries are counted twice, or out of order, in step %d", applied.Step)
	}
	for replica := range w.program.replicas {
		if replica >= len(a.Outputs) || a.Outputs[replica].Body != (protocol.Output{Replica: replica}) || payloadOf(a.Outputs[replica].Payload).state != *c.unrecorded {
			fail("the output of replica %d is missing from its record", replica)
		}
	}
	if c.unrecorded = nil; applied.EndsStep {
		w.disk.summaries++
	} else {
		w.tally["extra round"]++
	}
}

func (c *coordinator) restore(a planner.Restore) {
	w, d := c.world, &c.world.disk
	if len(d.writing) > 0 {
		fail("a rollback began during a checkpoint")
	}
	if w.tally["restore"]++; w.faults.count == 0 && w.program.killerStep == 0 && w.program.impureFrom == 0 && w.tally["restore"] > 1 {
		fail("a run without faults rolled back")
	}
	if d.summaries < d.checkpoint.step {
		fail("summaries are lost: they end at step %d, and the checkpoint is of step %d", d.summaries, d.checkpoint.step)
	}
	d.summaries, c.expected, c.unrecorded, c.calmRounds = d.checkpoint.step, d.checkpoint, nil, 0
	saved := payload{bytes: w.bytes * int(min(d.checkpoint.step, 1)), state: d.checkpoint} // the first state is the program's own
	c.send(protocol.Message{Stamp: a.Stamp, Body: protocol.Load{Step: d.checkpoint.step}, Payload: saved}, a.Members...)
}

func (c *coordinator) useState(a planner.UseState) {
	w, d, upload := c.world, &c.world.disk, payloadOf(a.State.Payload)
	if upload.bytes == 0 || upload.state != c.expected || upload.state.round != 0 {
		fail("the wrong state is used: %+v, where the run is at %+v", upload, c.expected)
	}
	if w.slowLinks && c.uploads > 1 {
		fail("%d workers uploaded one state, on links that are only slow", c.uploads)
	}
	if c.uploads = 0; len(a.Joiners) > 0 {
		c.calmRounds = 0 // a joiner is sent totals until it can host
		c.send(protocol.Message{Stamp: a.State.Stamp, Body: protocol.Load{Step: upload.state.step}, Payload: upload}, a.Joiners...)
	}
	if !a.Checkpoint {
		return
	}
	if a.Final != w.program.isOver(upload.state) {
		fail("the checkpoint of step %d of %d has final=%t", upload.state.step, w.program.steps, a.Final)
	}
	if d.summaries != upload.state.step {
		fail("summaries are lost: they end at step %d, and the checkpoint is of step %d", d.summaries, upload.state.step)
	}
	if d.writing = append(d.writing, upload.state); len(d.writing) > maxWrites {
		fail("%d checkpoints are under way at once", len(d.writing))
	}
	d.busyUntil = max(d.busyUntil, w.now) + w.upTo(w.diskTime)
	w.after(d.busyUntil-w.now, func() {
		if c.isRunning() {
			d.checkpoint, d.writing = d.writing[0], d.writing[1:]
			c.handle(planner.Saved{})
		}
	})
}
