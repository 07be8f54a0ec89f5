package simulator

import "github.com/lockstep/lockstep/internal/protocol/planner"

// settlingTurns is how long a steady run may take to go direct, apart from the rest that it takes after trouble.
const settlingTurns = 4

// directTotal checks that the holders agree, and that each replica's summaries are held once.
func (c *coordinator) directTotal() uint64 {
	counts := make([]int, c.replicas)
	for _, holder := range c.holders {
		if holder.state != c.truth || holder.sum != c.holders[0].sum {
			fail("the holders of a direct total disagree")
		}
		for _, r := range holder.summaries {
			partial, _ := r.event.(planner.Partial)
			for replica := partial.Node.From; replica < partial.Node.To; replica++ {
				counts[replica]++
			}
		}
	}
	for replica, count := range counts {
		if count != 1 {
			fail("a direct commit has the summaries of replica %d %d times", replica, count)
		}
	}
	return c.holders[0].sum
}

// judgePath checks that a steady run goes direct whenever it has been left in peace.
func (c *coordinator) judgePath(a planner.Commit) {
	c.calmTurns++
	for _, k := range c.workers {
		if c.now <= c.disturbedUntil || len(k.inbox) > 2 {
			c.calmTurns = 0
		}
	}
	settled := c.steady && c.calmTurns > settlingTurns+1<<min(c.relays, 10)
	switch {
	case !a.Direct && settled:
		fail("a large job does not go direct after %d calm turns", c.calmTurns)
	case !a.Direct:
	case len(a.Hosts) == 1:
		c.tally["lone commit"]++
	case settled && c.relays > 0:
		c.tally["direct again"]++
	default:
		c.tally["direct commit"]++
	}
}
