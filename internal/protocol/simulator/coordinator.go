package simulator

import (
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// The bounds that the real coordinator and workers rely on.
const (
	inboxSize    = 4096
	maxLagBytes  = 64 << 20
	maxLagTotals = 1024
	minLagTotals = 2
	maxWrites    = 2
)

// coordinator is the model of package coordinator's loop. It checks each action as it performs it.
type coordinator struct {
	*world
	planner     Planner
	waiting     func() string
	peers       map[planner.WorkerID]*worker
	alarm       time.Duration
	interrupted bool

	truth      state  // what the committed totals make of the checkpoint
	unrecorded *state // that the committed total is applied to, until its Record
	total      uint64
	partials   map[tree.Range]report
	outputs    map[int]state
	held       *state
	losses     []loss

	holders   []report // of the turn's direct total
	relays    int
	calmTurns int
}

func (w *world) startCoordinator() {
	w.trace("a coordinator starts: %+v", w.scenario)
	config := w.config
	config.CheckpointStep, config.Seed = w.disk.checkpoint.step, w.random.Uint64()
	p := planner.New(config)
	w.coordinator = &coordinator{
		world: w, planner: p, waiting: p.Waiting, peers: map[planner.WorkerID]*worker{}, alarm: planner.Never,
		partials: map[tree.Range]report{}, outputs: map[int]state{},
	}
	if w.options.Wrap != nil {
		w.coordinator.planner = w.options.Wrap(p)
	}
}

func (c *coordinator) isRunning() bool { return c.coordinator == c && !c.over }

func (c *coordinator) arrive(from *worker, r report) {
	if c.peers[from.id] != nil {
		c.handle(r)
	}
}

func (c *coordinator) leave(k *worker) {
	delete(c.peers, k.id)
	c.calmTurns = 0
	c.losses = append(c.losses, loss{k, c.truth.step + 1})
	c.handle(report{event: planner.Lost{Worker: k.id}})
}

func (c *coordinator) handle(r report) {
	if !c.isRunning() {
		return
	}
	if c.options.Trace != nil {
		c.trace("%T%+[1]v", r.event)
	}
	for _, action := range c.planner.Handle(c.now, r.event) {
		if c.options.Trace != nil {
			c.trace("    %T%+[1]v", action)
		}
		c.perform(action, r)
	}
	if deadline := c.planner.Deadline(); deadline < c.alarm {
		c.alarm = deadline
		c.after(deadline-c.now, func() {
			if c.alarm == deadline {
				c.alarm = planner.Never
				c.handle(report{event: planner.Tick{}})
			}
		})
	}
	c.tempt()
}

func (c *coordinator) perform(action planner.Action, r report) {
	switch a := action.(type) {
	case planner.Assign:
		if strings.HasSuffix(a.Reason, "singly") { // deaths before a rollback are still felt in their turn
			c.calmTurns = 0
		}
		c.order(a.Worker, order{action: a})
	case planner.KeepPartial:
		c.keepPartial(r, a.Replaces)
	case planner.KeepOutput:
		output, _ := r.event.(planner.Output)
		c.outputs[output.Replica] = r.state
	case planner.Commit:
		c.commit(a)
	case planner.KeepSummaries:
		c.holders = append(c.holders, r)
	case planner.Relay:
		c.relays++
		c.tally["relay"]++
		for _, id := range a.Workers {
			c.order(id, order{action: a})
		}
	case planner.Deliver:
		c.deliver(a)
	case planner.Record:
		c.record(r)

	case planner.Restore:
		c.restore()
	case planner.RequestState:
		c.order(a.Worker, order{action: a})
	case planner.KeepState:
		if answer, _ := r.event.(planner.State); !answer.Uploaded {
			fail("a state was kept that came without its tensors")
		}
		c.held = &r.state
	case planner.Checkpoint:
		c.checkpoint(a.Final)
	case planner.Load:
		c.calmTurns = 0 // a joiner is sent totals until it can host
		c.order(a.Worker, order{action: a, state: c.heldState("a worker's copy")})
	case planner.DropState:
		c.held = nil

	case planner.Audit:
		c.order(a.Worker, order{action: a})
	case planner.Probe:
		c.order(a.Worker, order{action: a})
	case planner.Spare:
		c.tally["spare"]++
	case planner.Refuse:
		c.refuse(a)
	case planner.End:
		c.end(a)
	default:
		fail("the model coordinator does not know the action %T", a)
	}
}

func (c *coordinator) peer(id planner.WorkerID) *worker {
	if c.peers[id] == nil {
		fail("worker %d is gone, and still gets orders", id)
	}
	return c.peers[id]
}

func (c *coordinator) order(id planner.WorkerID, o order) {
	k := c.peer(id)
	c.send(&k.down, func() { k.receive(o) })
}

func (c *coordinator) deliver(a planner.Deliver) {
	k := c.peer(a.Worker)
	if a.Direct && !k.holdsTotal(a.Stamp) {
		fail("%s does not hold the total of a direct commit", k.name())
	}
	k.backlog[a.Incarnation]++
	if n := k.backlog[a.Incarnation]; n > min(max(maxLagBytes/c.bytes, minLagTotals), maxLagTotals) {
		fail("the queue to %s is unbounded: it holds %d totals of %d bytes", k.name(), n, c.bytes)
	}
	c.order(a.Worker, order{action: a, total: c.total})
}

func (c *coordinator) keepPartial(r report, replaces []tree.Range) {
	for _, node := range replaces {
		delete(c.partials, node)
	}
	partial, _ := r.event.(planner.Partial)
	if _, held := c.partials[partial.Node]; held {
		fail("the partial of %v was kept twice", partial.Node)
	}
	c.partials[partial.Node] = r
}

// sum adds up the partials under node, as the real coordinator does, and takes them away.
func (c *coordinator) sum(node tree.Range) uint64 {
	if partial, held := c.partials[node]; held {
		if partial.state != c.truth {
			fail("%v: computed from the wrong state, %+v and not %+v", node, partial.state, c.truth)
		}
		delete(c.partials, node)
		return partial.sum
	}
	if node.Len() == 1 {
		fail("a total does not cover %v", node)
	}
	left, right := node.Children()
	return c.sum(left) + c.sum(right)
}

func (c *coordinator) commit(a planner.Commit) {
	if c.unrecorded != nil {
		fail("summaries are lost: the round before this one, in step %d, was never recorded", c.unrecorded.step+1)
	}
	if a.Direct {
		c.total = c.directTotal()
	} else {
		c.total = c.sum(tree.Root(c.replicas))
	}
	c.holders = nil
	c.judgePath(a)
	if len(c.partials) > 0 {
		fail("a total covers some replicas twice")
	}
	if !c.isImpure(c.truth) && c.total != c.calmTotal(c.truth) {
		fail("the total of step %d is not that of a calm run", c.truth.step+1)
	}
	for replica := range c.replicas {
		if from, held := c.outputs[replica]; !held || from != c.truth {
			fail("the output of replica %d is not held at its commit", replica)
		}
	}
	clear(c.outputs)
	if c.faults.commits++; c.impureFrom > 0 && c.faults.commits > maxImpureCommits {
		fail("the audit does not find the impure program")
	}
	c.unrecorded, c.truth = new(c.truth), c.apply(c.truth, c.total)
}

func (c *coordinator) record(r report) {
	applied, _ := r.event.(planner.Applied)
	if c.unrecorded == nil || r.state != *c.unrecorded {
		fail("summaries are counted twice, or out of turn, in step %d", applied.Step)
	}
	if c.unrecorded = nil; applied.EndsStep {
		c.disk.summaries++
	} else {
		c.tally["extra round"]++
	}
}

func (c *coordinator) restore() {
	if len(c.disk.writing) > 0 {
		fail("a rollback began during a checkpoint")
	}
	if c.tally["restore"]++; c.faults.count == 0 && c.killerStep == 0 && c.impureFrom == 0 && c.tally["restore"] > 1 {
		fail("a run without faults rolled back")
	}
	c.disk.rewind()
	c.truth, c.held, c.unrecorded = c.disk.checkpoint, new(c.disk.checkpoint), nil
	c.holders = nil
	clear(c.partials)
	clear(c.outputs)
}

func (c *coordinator) heldState(use string) state {
	if c.held == nil || *c.held != c.truth || c.truth.round != 0 {
		fail("%s has the wrong state: %+v, where the run is at %+v", use, c.held, c.truth)
	}
	return *c.held
}

func (c *coordinator) checkpoint(final bool) {
	s, d := c.heldState("a checkpoint"), &c.disk
	if final != c.isOver(s) {
		fail("the checkpoint of step %d of %d has final=%t", s.step, c.steps, final)
	}
	if d.summaries != s.step {
		fail("summaries are lost: they end at step %d, and the checkpoint is of step %d", d.summaries, s.step)
	}
	if d.writing = append(d.writing, s); len(d.writing) > maxWrites {
		fail("%d checkpoints are under way at once", len(d.writing))
	}
	d.queue.lastArrival = max(d.queue.lastArrival, c.now) + c.upTo(c.diskTime)
	c.after(d.queue.lastArrival-c.now, func() {
		if c.isRunning() {
			d.finishWrite()
			c.handle(report{event: planner.Saved{}})
		}
	})
}
