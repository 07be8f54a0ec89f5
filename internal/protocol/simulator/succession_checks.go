package simulator

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
)

// expectNoLoss comes before a fault that takes a leader out of a calm run. Unless another fault follows, the run must go on from the leader's step.
func (w *world) expectNoLoss(n *node, wasSettled, keepsFolder bool) {
	c := n.leading
	if !wasSettled || c == nil || w.config.RollBack || w.config.InProcess || w.program.killerStep > 0 || w.program.impureFrom > 0 || c.interrupted {
		return
	}
	stored := n.folder.storedStep()
	for _, other := range w.nodes {
		if other != n && (!other.caughtUp || other.machine.LastWorkers() < len(c.workers)) {
			return
		} else if other != n || keepsFolder {
			stored = min(stored, other.folder.storedStep())
		}
	}
	isWitness := func(k *worker) bool { return k.hosted && k.loadedAfter <= stored && k.state.step >= c.recordedStep }
	if slices.ContainsFunc(w.workers, isWitness) {
		w.noLossFrom = c.recordedStep
	}
}

func (w *world) checkNoLoss(step int64) {
	if step < w.noLossFrom {
		fail("steps are lost: the run goes on after step %d, and the workers held step %d", step, w.noLossFrom)
	} else if w.noLossFrom > 0 {
		w.tally["no step lost"]++
	}
	w.noLossFrom = 0
}

// resume stores what the folder lacks from a journal, and checks that all the members hold the state that it leads to.
func (c *coordinator) resume(a planner.Resume) {
	w, f := c.world, c.node.folder
	w.tally["resume"]++
	w.checkNoLoss(a.Position.Step)
	c.expected, c.unrecorded, c.calmRounds, c.lastStep = c.worker(a.Members[0]).brought, nil, 0, w.now
	for _, id := range a.Members {
		k := c.worker(id)
		if s := k.brought; !k.faults.dead && s != k.state || s != c.expected && w.program.impureFrom == 0 || (protocol.Position{Step: s.step, Rounds: s.round}) != a.Position {
			fail("%s holds %+v, and the run goes on from %+v", k.name, k.state, a.Position)
		}
	}
	f.rewind(a.Kept)
	c.summaries, c.recordedStep = nil, a.Position.Step
	for _, p := range combine(payloadOf(a.Journal.Payload).summaries) {
		if p.step > a.Position.Step {
			c.summaries = w.program.encode(p.step, p.value)
		} else if p.step > a.Kept {
			f.append(p)
		}
	}
	w.checkFolder(f, a.Position.Step)
	if c.node.flushSoon(); a.Position.Rounds > 0 {
		w.tally["resume within a step"]++
	} else {
		c.afterStep[a.Position.Step] = c.expected
	}
}

func (n *node) checkClaim() {
	w := n.world
	leader, heard := n.machine.Leader()
	if w.tally["takeover"]++; heard && n.folder.checkpoint.step > leader.Step {
		w.tally["further checkpoint"]++
		w.unsettle(0)
	} else if w.isSettled() && w.someLeader() != nil {
		fail("%s takes over from a healthy leader", n.name)
	}
	if !n.folder.hasInputs {
		fail("%s takes over without the job's inputs", n.name)
	}
}

// checkStepDown checks that a leader with workers does not yield to one without, unless that has a later checkpoint.
func (n *node) checkStepDown(name string) {
	w := n.world
	w.tally["step down"]++
	i := slices.IndexFunc(w.nodes, func(other *node) bool { return other.name == name })
	if i < 0 || len(n.leading.workers) == 0 {
		return
	}
	w.tally["step down with workers"]++
	// Its news of the other may be as old as a silence.
	rival := w.nodes[i]
	if rival.progress(); !rival.finished && rival.folder.checkpoint.step <= n.leading.real.Furthest() && (rival.hadWorkers == 0 || w.now-rival.hadWorkers > 2*silenceLimit+time.Second) && w.now >= n.frozenUntil+silenceLimit {
		fail("%s has workers, and is deposed by %s, which has none", n.name, name)
	}
}

// checkOneLeader follows each commit.
func (c *coordinator) checkOneLeader() {
	w := c.world
	for _, n := range w.nodes {
		if n == c.node || n.leading == nil {
			continue
		}
		if w.isSettled() && !w.finished {
			fail("%s and %s both lead, though they have long been able to meet", c.node.name, n.name)
		}
		if len(n.leading.workers) > 0 && w.areCut(n.host, c.node.host) {
			w.tally["a leader on each side"]++
		}
	}
}

// checkEnd looks at the folders that are left when nothing more happens.
func (w *world) checkEnd() {
	for _, n := range w.nodes {
		if w.checkFolder(n.folder, n.folder.checkpoint.step); w.finishedCalmly {
			fail("%s was alive at the end of the run, and does not hold all of it", n.name)
		}
	}
}
