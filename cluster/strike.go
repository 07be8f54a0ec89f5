package cluster

import (
	"slices"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/replica"
)

// watch wraps a worker's program, so that faults can strike inside its calls.
func (c *cluster) watch(w *worker) replica.Factory {
	return func(spec replica.Spec) (replica.Program, error) {
		program, err := c.factory(spec)
		fork, apply := program.Fork, program.Apply
		if err != nil || program.Compute == nil || len(c.config.Faults) == 0 {
			return program, err
		}
		program.Compute = c.watchCompute(w, program.Compute)
		if fork != nil {
			program.Fork = func() func(*replica.Context) error { return c.watchCompute(w, fork()) }
		}
		program.Apply = func(call *replica.Context, total replica.Tensors) error {
			c.strikeInApply(w, call.Step)
			if err := w.proceed(); err != nil || apply == nil {
				return err
			}
			return apply(call, total)
		}
		return program, nil
	}
}

func (c *cluster) watchCompute(w *worker, compute func(*replica.Context) error) func(*replica.Context) error {
	return func(call *replica.Context) error {
		for _, joined := range c.strikeInCompute(w, call.ID, call.Step) {
			w.await(joined)
		}
		c.awaitState(w.ctx, func() bool { return c.standbysAreReady(call.Step) })
		if err := w.proceed(); err != nil {
			return err
		}
		return compute(call)
	}
}

// strikeInCompute returns the joins that the step has to wait for.
func (c *cluster) strikeInCompute(w *worker, id int, step int64) (joins []chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.alive() && slices.Contains(c.pending, RestoreCheckpoint(step)) {
		c.leader.Interrupt() // before any result of the step is sent, so the checkpoint follows this very step
		for _, n := range c.nodes {
			if n != c.leader { // or it would take over
				c.end(n)
			}
		}
	}
	c.pending = slices.DeleteFunc(c.pending, func(f Fault) bool {
		if f.replica != id || f.step != step || !w.alive() {
			return false
		}
		switch f.kind {
		case killHost, killEveryHost:
			c.replace(w, step)
		case removeHost:
			if w.kill(); len(c.living()) == 0 {
				c.start(w.name, step)
			}
		case freezeHost:
			if !c.leader.runs() { // nobody would give the worker up, and the next leader computes the step again
				return false
			}
			w.freeze(f.wake)
		case killHostInApply:
			w.doomed = step
		default:
			return false
		}
		return f.kind != killEveryHost
	})
	for _, other := range c.living() {
		if other.startedIn < step {
			joins = append(joins, other.joined)
		}
	}
	return joins
}

func (c *cluster) strikeInApply(w *worker, step int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.doomed == step && w.alive() {
		c.replace(w, step)
	}
}

// observe has the coordinator wait, so the run stands still meanwhile.
func (c *cluster) observe(n *node, e coordinator.Event) {
	if !c.noteRole(n, e) {
		return
	}
	if c.config.OnEvent != nil {
		c.config.OnEvent(e)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.changed.Broadcast()
	for _, w := range c.living() {
		switch {
		case e.Kind == coordinator.WorkerJoined && e.Name == w.name:
			if w.markJoined(); w.freezesUntil > 0 {
				w.freeze(w.freezesUntil)
				w.freezesUntil = 0
			}
		case e.Kind == coordinator.WorkerLeft && e.Name == w.name, e.Kind == coordinator.Step && e.Step >= w.wake:
			w.thaw()
		}
	}
	switch e.Kind {
	case coordinator.Standby:
		n.hasRun, n.follows = true, e.Name
		if i := slices.IndexFunc(c.nodes, func(other *node) bool { return other.runs() && other.hasRun && other.Address() == e.Name }); n == c.leader && i >= 0 {
			c.leader = c.nodes[i] // it has stepped down for a later checkpoint
		}
	case coordinator.Resumed: // the workers may have gone a step further than the last leader saw
		for n.resumed = true; c.furthest < e.Step; {
			c.furthest++
			c.strikeAfter(c.furthest)
		}
	case coordinator.Step:
		c.furthest = max(c.furthest, e.Step)
		c.strikeAfter(e.Step)
	case coordinator.Checkpoint:
		c.saved = e.Step
	}
}

// noteRole reports whether an event counts. An old leader's do not, until it stands by.
func (c *cluster) noteRole(n *node, e coordinator.Event) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if claims := e.Kind == coordinator.Listening && n.follows != "" || e.Kind == coordinator.WorkerJoined; claims && n.runs() && !c.leader.runs() {
		c.leader, n.follows, n.resumed = n, "", false
	}
	return n == c.leader || e.Kind == coordinator.Standby
}

// clearForRestore kills the workers of an interrupted run, and returns their names.
// Where another fault has cost the checkpoint, the restore is still to come.
func (c *cluster) clearForRestore() (names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = slices.DeleteFunc(c.pending, func(f Fault) bool { return f == RestoreCheckpoint(c.saved) })
	for _, w := range c.living() {
		w.kill()
		names = append(names, w.name)
	}
	return names
}

func (c *cluster) strikeAfter(step int64) {
	for _, n := range c.nodes {
		if n.frozen() != nil && step >= n.wake {
			n.startedIn = step
			n.thaw()
		}
	}
	// A standby that came before the restore could take the run over, so it comes with the next coordinator.
	restoring := slices.Contains(c.pending, RestoreCheckpoint(step))
	c.pending = slices.DeleteFunc(c.pending, func(f Fault) bool {
		if f.step != step || step == 0 && f.kind != addStandby || f.kind == addStandby && restoring {
			return false
		}
		switch f.kind {
		case addWorker, freezeJoiner:
			c.start(c.newName(), step).freezesUntil = f.wake
		case separateWorkers:
			c.separated.Store(true)
		case killAllWorkers:
			for _, w := range c.living() {
				c.replace(w, step)
			}
		default:
			return c.strikeCoordinators(f)
		}
		return true
	})
}

// strikeCoordinators reports whether the fault has happened.
func (c *cluster) strikeCoordinators(f Fault) bool {
	switch successor := c.successor(); {
	case f.kind == addStandby:
		c.startStandby(f.step)
	case !c.leader.runs() && f.kind != restartCoordinator: // the standby is needed now
		return false
	case f.kind == killStandby && successor != nil:
		c.end(successor)
	case f.kind == restartCoordinator, f.kind == killLeader && successor != nil:
		c.leader.restarts = f.kind == restartCoordinator
		c.leader.kill()
		c.loseLeader()
	case f.kind == freezeLeader && successor != nil:
		c.leader.freeze(f.wake)
		c.loseLeader()
	default:
		return false
	}
	return true
}
