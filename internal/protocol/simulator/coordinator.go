package simulator

import (
	"fmt"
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
	slackTotals  = 5 // in a feed: the state, one total that is on its way, and one of a source that commits for itself
)

// A coordinator carries out the actions of a real planner, and checks each as it does.
type coordinator struct {
	world       *world
	node        *node
	planner     Planner
	real        *planner.Planner // which that wraps
	workers     map[planner.WorkerID]*worker
	host        *host
	alarm       time.Duration
	interrupted bool

	expected     state  // what the committed totals make of the checkpoint
	unrecorded   *state // that the committed total is applied to, until its Record
	summaries    []byte // of the step under way
	recordedStep int64
	losses       []loss
	afterStep    map[int64]state
	lastStep     time.Duration  // when it ended
	shares       map[string]int // of the step under way
	fallbacks    int
	calmRounds   int

	copies             []*copyStream
	restored           map[protocol.CopyID]state // the checkpoints that incarnations began with
	relays             map[protocol.CopyID]bool
	upload             *copyStream
	staged             *state // once that has arrived
	stateBytesReceived int
}

func (n *node) lead() {
	w, f := n.world, n.folder
	config := w.config
	config.Steps, config.CheckpointStep, config.Seed = w.program.steps, f.checkpoint.step, w.random.Uint64()
	if config.StoredStep, config.AbsentWorkers, config.Started = f.storedStep(), f.members, w.now; n.tookOver {
		config.MinWorkers, config.AbsentWorkers = 0, max(f.members, n.machine.LastWorkers(), 1)
	}
	p := planner.New(config)
	n.leader, n.leading = nil, &coordinator{
		world: w, node: n, planner: p, real: p, workers: map[planner.WorkerID]*worker{}, alarm: planner.Never, host: n.host,
		afterStep: map[int64]state{}, restored: map[protocol.CopyID]state{}, relays: map[protocol.CopyID]bool{},
	}
	if w.options.WrapPlanner != nil {
		n.leading.planner = w.options.WrapPlanner(p)
	}
}

// whenRunning goes on now, or once the node has thawed, or never if it has died or stepped down.
func (c *coordinator) whenRunning(then func()) {
	c.node.whenAwake(func() {
		if c.node.leading == c {
			then()
		}
	})
}

func (c *coordinator) arrive(from *worker, m protocol.Message) {
	c.whenRunning(func() {
		switch ready, ok := m.Body.(protocol.Ready); {
		case c.workers[from.id] == nil:
		case ok:
			c.handle(planner.Joined{Worker: from.id, Name: from.name, PeerAddress: from.name, StateBytes: ready.StateBytes, Held: ready.Held, Survivor: from.survivor})
		default:
			c.handle(planner.Report{Worker: from.id, Message: m})
		}
	})
}

func (c *coordinator) leave(k *worker) {
	if w := c.world; w.now < c.node.frozenUntil { // a node that thaws may hear of another leader first
		w.after(c.node.frozenUntil-w.now+w.upTo(2*w.gossipTime), func() { c.leave(k) })
		return
	}
	c.whenRunning(func() { c.lose(k) })
}

func (c *coordinator) lose(k *worker) {
	if c.workers[k.id] == nil {
		return
	}
	delete(c.workers, k.id)
	c.calmRounds, c.losses = 0, append(c.losses, loss{k, c.expected.step + 1})
	c.feed(planner.Lost{Worker: k.id})
	c.node.flushSoon()
}

func (c *coordinator) handle(event planner.Event) { c.whenRunning(func() { c.feed(event) }) }

func (c *coordinator) feed(event planner.Event) {
	w := c.world
	w.trace("%s: %T%+[2]v", c.node.name, event)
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
		c.noteOrder(a)
		c.send(a.Message, a.Worker)
	case planner.Commit:
		c.commit(a)
	case planner.Record:
		c.record(a)
	case planner.ExpectUpload:
		c.expectUpload(a)
	case planner.Save:
		c.save(a)
	case planner.Relay:
		c.relays[a.Copy] = true
		w.tally["relay"]++
	case planner.DropCopy:
		c.dropCopy(a.Copy)
	case planner.Replanned:
		w.tally["new division"]++
	case planner.AdviseOnExchange, planner.AdviseOnReplicas:
		w.history.Advice = append(w.history.Advice, a)
	case planner.Restore:
		c.restore(a)
	case planner.Resume:
		c.resume(a)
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
		_, dropsOrders := order.Body.(protocol.Spare)
		sentBefore := k.totalsSent
		c.world.send(&k.down, payloadOf(order.Payload).bytes, func() {
			if dropsOrders {
				k.totalsRead = max(k.totalsRead, sentBefore)
			}
			k.handle(workerstate.Order{Message: order})
		})
	}
}

func (c *coordinator) noteOrder(a planner.Send) {
	w := c.world
	switch order := a.Message.Body.(type) {
	case protocol.Spare:
		if w.tally["spare"]++; order.Reason != "" {
			w.history.Spares = append(w.history.Spares, c.worker(a.Worker).name+": "+order.Reason)
		}
	case protocol.Feed:
		w.history.Feeds++
	case protocol.EndFeed:
		if c.calmRounds = 0; !order.Abandon {
			w.tally["caught up"]++
		}
	}
}

func (c *coordinator) commit(a planner.Commit) {
	w, total := c.world, payload{sum: c.checkedTotal(a)}
	c.checkPath(a)
	c.checkOneLeader()
	summaries := w.program.encode(c.expected.step+1, total.sum)
	c.summaries = append(c.summaries, summaries...)
	if w.faults.commits++; w.program.impureFrom > 0 && w.faults.commits > maxImpureCommits {
		fail("the audit does not find the impure program")
	}
	c.unrecorded, c.expected = new(c.expected), w.program.apply(c.expected, total.sum)
	for _, id := range a.Members {
		k := c.worker(id)
		if k.totalsSent++; k.totalsSent-k.totalsRead > min(max(maxLagBytes/w.bytes, minLagTotals), maxLagTotals) {
			fail("the queue to %s is unbounded: it holds %d totals of %d bytes", k.name, k.totalsSent-k.totalsRead, w.bytes)
		}
	}
	c.shares = map[string]int{}
	for id, nodes := range a.Hosts {
		for _, node := range nodes {
			c.shares[fmt.Sprint("w", id)] += node.Len()
		}
	}
	c.send(protocol.Message{Stamp: a.Stamp, Body: protocol.Commit{Fed: true, Summaries: summaries}}, a.Followers...)
	order := protocol.Message{Stamp: a.Stamp, Body: protocol.Commit{AllReduced: a.AllReduced, Summaries: summaries}}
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
	c.summaries = append(c.summaries, w.program.encode(applied.Step, c.unrecorded.bits)...)
	if c.unrecorded = nil; applied.EndsStep {
		c.node.folder.append(combine(c.summaries)...)
		c.node.flushSoon()
		c.summaries, c.recordedStep = nil, applied.Step
		w.history.Steps = append(w.history.Steps, Step{Took: w.now - c.lastStep, Shares: c.shares})
		c.afterStep[c.expected.step], c.lastStep = c.expected, w.now
	} else {
		w.tally["extra round"]++
	}
}

func (c *coordinator) restore(a planner.Restore) {
	w, d := c.world, c.node.folder
	if d.writing != nil {
		fail("a rollback began during a checkpoint")
	}
	if w.tally["restore"]++; w.faults.count == 0 && w.program.killerStep == 0 && w.program.impureFrom == 0 && w.tally["restore"] > 1 {
		fail("a run without faults rolled back")
	}
	w.checkNoLoss(d.checkpoint.step)
	w.checkFolder(d, d.checkpoint.step)
	d.rewind(d.checkpoint.step)
	c.node.flushSoon()
	c.summaries, c.recordedStep, c.expected, c.unrecorded, c.calmRounds = nil, d.checkpoint.step, d.checkpoint, nil, 0
	if c.afterStep[d.checkpoint.step], c.lastStep = d.checkpoint, w.now; d.checkpoint.step > 0 {
		c.restored[a.Copy] = d.checkpoint
	}
	for _, id := range a.Members {
		c.worker(id).totalsRead = c.worker(id).totalsSent // the bound holds for each incarnation
	}
	c.send(protocol.Message{Stamp: a.Stamp, Body: protocol.Load{Step: d.checkpoint.step, Copy: a.Copy}}, a.Members...)
}
