package simulator

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/protocol/planner"
)

const (
	// maxImpureCommits leaves room to reach the impure step, and then for a few regular audits.
	maxImpureCommits = 1200
	// lossesToBlame is two before replicas go out singly, and then three with one replica alone.
	lossesToBlame = 5
)

// loss is a worker that went during a step.
type loss struct {
	*worker
	step int64
}

func (c *coordinator) refuse(a planner.Refuse) {
	k := c.peer(a.Worker)
	if c.impureFrom == 0 {
		fail("%s is healthy, and was evicted: %s", k.name(), a.Reason)
	}
	delete(c.peers, k.id)
	if !k.dead {
		c.kill(k, byKiller)
	}
}

func (c *coordinator) end(a planner.End) {
	if (a.Outcome == planner.Finished || a.Outcome == planner.Interrupted) && len(c.disk.writing) > 0 {
		fail("the run ended before its checkpoint was on disk")
	}
	switch a.Outcome {
	case planner.Finished:
		if saved := c.disk.checkpoint; saved != c.truth || !c.isOver(saved) || c.disk.summaries != c.steps {
			fail("the run finished with a checkpoint of step %d and summaries to step %d, of %d", saved.step, c.disk.summaries, c.steps)
		}
		if c.tally["finished"]++; c.partitioned && c.relays > 0 {
			c.tally["finished apart"]++
		}
	case planner.Interrupted:
		if !c.interrupted {
			fail("the run ended as interrupted, unasked")
		}
		// Only the loss of the workers that held the state excuses a checkpoint that is behind.
		if len(c.losses) == 0 && c.impureFrom == 0 && c.disk.checkpoint.step < c.truth.step {
			fail("an interrupt lost the steps after %d", c.disk.checkpoint.step)
		}
		c.restartCoordinator()
		return
	case planner.Broken, planner.HostsDied:
		c.tally[c.judge(a.Reason)]++
	}
	c.over = true
}

// judge checks that a run broke for a true reason, and names that.
func (c *coordinator) judge(reason string) string {
	if c.impureFrom > 0 && strings.Contains(reason, "the audit found that replica") {
		return "impurity found"
	}
	var step int64
	var replica, hosts int
	var last string
	if _, err := fmt.Sscanf(reason, "step %d: replica %d was the only one in flight on %d workers that died in a row, %s last", &step, &replica, &hosts, &last); err != nil {
		fail("the run broke for no reason: %s", reason)
	}
	if step == c.killerStep && replica == c.killer {
		return "killer blamed"
	}
	if !c.wasUnlucky(step, last) {
		fail("a healthy replica was blamed: %s", reason)
	}
	return "bad luck blamed"
}

// wasUnlucky reports whether separate faults mimicked a killer, which no planner
// can see through. One fault, however many workers it takes, is no excuse.
func (c *coordinator) wasUnlucky(step int64, lastHost string) bool {
	count, causes, struck := 0, map[int]bool{}, false
	for _, l := range c.losses {
		if l.step == step {
			count, causes[l.cause] = count+1, true
			struck = struck || l.name() == lastHost && l.cause != byKiller
		}
	}
	return struck && count >= lossesToBlame && len(causes) > 1
}
