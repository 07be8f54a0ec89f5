package simulator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/protocol/planner"
)

const (
	// maxImpureCommits leaves room to reach the impure step, and then for a few regular audits.
	maxImpureCommits = 1200
	// lossesToBlame is two before replicas go out singly, and then three with one replica alone.
	lossesToBlame = 5
	// settlingRounds is how long a steady run may take to all-reduce, apart from its backoff after failures.
	settlingRounds = 4
)

// A loss is a worker that went during a step.
type loss struct {
	worker *worker
	step   int64
}

// checkedTotal returns a commit's total, which must be that of a calm run, with each replica's summaries once.
func (c *coordinator) checkedTotal(a planner.Commit) (total uint64) {
	program := &c.world.program
	if c.unrecorded != nil {
		fail("summaries are lost: the round before this one, in step %d, was never recorded", c.unrecorded.step+1)
	}
	counts := make([]int, program.replicas)
	for _, report := range a.Reports {
		result := payloadOf(report.Payload)
		for _, replica := range result.replicas {
			counts[replica]++
		}
		switch {
		case len(result.replicas) == 0:
		case result.state != c.expected:
			fail("replica %d was computed from the wrong state, %+v and not %+v", result.replicas[0], result.state, c.expected)
		case !a.AllReduced:
			total += result.sum
		case total != 0 && total != result.sum:
			fail("the workers of an all-reduce disagree on its total")
		default:
			total = result.sum
		}
	}
	if replica := slices.IndexFunc(counts, func(count int) bool { return count != 1 }); replica >= 0 {
		fail("a commit covers replica %d %d times", replica, counts[replica])
	}
	if !program.isImpure(c.expected) && total != program.calmTotal(c.expected) {
		fail("the total of step %d is not that of a calm run", c.expected.step+1)
	}
	return total
}

// checkPath checks that a steady run all-reduces whenever it has been left in peace.
func (c *coordinator) checkPath(a planner.Commit) {
	w := c.world
	c.calmRounds++
	if w.now <= w.disturbedUntil || slices.ContainsFunc(w.workers, func(k *worker) bool { return k.totalsRead < k.totalsSent }) {
		c.calmRounds = 0
	}
	settled := w.steady && c.calmRounds > settlingRounds+1<<min(c.fallbacks, 10)
	switch {
	case !a.AllReduced && settled:
		fail("a large job does not all-reduce after %d calm rounds", c.calmRounds)
	case !a.AllReduced:
	case len(a.Hosts) == 1:
		w.tally["lone all-reduce"]++
	case w.slowLinks:
		w.tally["slow all-reduce"]++
	case settled && c.fallbacks > 0:
		w.tally["all-reduce again"]++
	default:
		w.tally["all-reduce"]++
	}
}

func (c *coordinator) refuse(a planner.Refuse) {
	k := c.worker(a.Worker)
	if c.world.program.impureFrom == 0 {
		fail("%s is healthy, and was evicted: %s", k.name, a.Reason)
	}
	if delete(c.workers, k.id); !k.faults.dead {
		c.world.kill(k, byProgram)
	}
}

func (c *coordinator) end(a planner.End) {
	w := c.world
	if (a.Outcome == planner.Finished || a.Outcome == planner.Interrupted) && c.node.folder.writing != nil {
		fail("the run ended before its checkpoint was on disk")
	}
	switch saved := c.node.folder.checkpoint; a.Outcome {
	case planner.Finished:
		if saved != c.expected {
			fail("the run finished with a checkpoint of step %d, after step %d", saved.step, c.expected.step)
		}
		c.node.finish()
		if w.tally["finished"]++; w.partitioned && c.fallbacks > 0 {
			w.tally["finished apart"]++
		}
	case planner.Interrupted:
		if !c.interrupted {
			fail("the run ended as interrupted, unasked")
		}
		// Only the loss of the workers that held the state excuses a checkpoint that is behind.
		if len(c.losses) == 0 && w.program.impureFrom == 0 && saved.step < c.expected.step {
			fail("an interrupt lost the steps after %d", saved.step)
		}
		w.noLossFrom = 0
		w.restart(c.node)
	case planner.Broken, planner.HostsDied:
		w.tally[c.checkReason(a.Reason)]++
		w.over = true
	}
	w.history.Closing, w.history.CopiesReceived = w.now-c.lastStep, float64(c.stateBytesReceived)/float64(w.stateBytes)
}

// checkReason checks that a run broke for a true reason, and names that reason.
func (c *coordinator) checkReason(reason string) string {
	program := &c.world.program
	if program.impureFrom > 0 && strings.Contains(reason, "the audit found that replica") {
		return "impurity found"
	}
	var step int64
	var replica, hosts int
	var last string
	if _, err := fmt.Sscanf(reason, "step %d: replica %d was the only one in flight on %d workers that died in a row, %s last", &step, &replica, &hosts, &last); err != nil {
		fail("the run broke for no reason: %s", reason)
	}
	if step == program.killerStep && replica == program.killer {
		return "killer blamed"
	}
	if !c.wasUnlucky(step, last) {
		fail("a healthy replica was blamed: %s", reason)
	}
	return "bad luck blamed"
}

// wasUnlucky reports whether separate faults looked like a killer, which no planner
// can see through. One fault, however many workers it takes, is no excuse.
func (c *coordinator) wasUnlucky(step int64, lastHost string) bool {
	count, causes, byFault := 0, map[int]bool{}, false
	for _, l := range c.losses {
		if cause := l.worker.faults.cause; l.step == step {
			count, causes[cause] = count+1, true
			byFault = byFault || l.worker.name == lastHost && cause != byProgram
		}
	}
	return byFault && count >= lossesToBlame && len(causes) > 1
}
