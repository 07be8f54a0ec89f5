package planner

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/cost"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// A gain counts only above a margin, which is wider where it rests on probes and audits than where it rests on steps.
// Less than a millisecond is the noise of a scheduler.
var (
	estimatedMargin = cost.Margin{Share: 0.25, Time: 2 * time.Millisecond}
	measuredMargin  = cost.Margin{Share: 0.04, Time: time.Millisecond}
)

// A division is a plan for certain workers. Rounds share one for as long as it stands.
type division struct {
	workers []*worker // that the plan chose from
	plan    cost.Plan
	hosts   []*worker // by rank
	nodes   [][]tree.Range
	peers   []string
	// interleave follows the timings while the division stands.
	interleave []int
}

func (p *Planner) newDivision(workers []*worker, plan cost.Plan) *division {
	d, next := &division{workers: workers, plan: plan, hosts: pick(workers, plan.Hosts), interleave: p.job().Interleave(p.costs(workers), plan)}, 0
	for i, share := range plan.Shares {
		d.nodes = append(d.nodes, tree.AppendNodes(nil, p.config.Replicas, tree.Range{From: next, To: next + share}))
		d.peers, next = append(d.peers, d.hosts[i].peerAddress), next+share
	}
	return d
}

func pick(workers []*worker, indices []int) (picked []*worker) {
	for _, i := range indices {
		picked = append(picked, workers[i])
	}
	return picked
}

// divideAmong plans for all the workers, or for the first of them that there are replicas for.
func (p *Planner) divideAmong(workers []*worker) cost.Plan {
	hosts := make([]int, min(len(workers), p.config.Replicas))
	for i := range hosts {
		hosts[i] = i
	}
	return p.job().Divide(p.levelledCosts(workers), hosts, measuredMargin)
}

// bestPlan may leave workers out, of which the first are preferred.
func (p *Planner) bestPlan(job cost.Job, workers []*worker, margin cost.Margin) cost.Plan {
	costs := p.costs(workers)
	if p.config.NoSpares {
		return job.Estimate(costs, p.divideAmong(workers))
	}
	return job.Choose(costs, margin)
}

func (d *division) isFor(workers []*worker) bool { return d != nil && slices.Equal(d.workers, workers) }

// divisionFor returns the standing division, unless some of its hosts cannot work just now.
func (p *Planner) divisionFor(available []*worker) *division {
	if team := p.workers.where((*worker).isInTeam); !p.standing.isFor(team) {
		p.adopt(p.newDivision(team, p.divideAmong(team)))
	}
	if p.standing.isFor(available) {
		return p.standing
	}
	if !p.interim.isFor(available) {
		p.interim = p.newDivision(available, p.divideAmong(available))
	}
	return p.interim
}

func (p *Planner) adopt(d *division) {
	p.standing, p.interim = d, nil
	p.window.restart(p.now)
	for _, w := range d.workers { // so that all are timed in the same rounds
		w.speed.replicas, w.speed.applies = samples{}, samples{}
	}
}

// divide makes a round's first assignment, to the workers that keep up.
func (p *Planner) divide() {
	r, available := &p.round, p.workers.where((*worker).canHost)
	if len(available) == 0 {
		return
	}
	for _, w := range available {
		p.endFeed(w)
	}
	d := p.divisionFor(available)
	r.division, r.unassigned = d, ""
	// Only the coordinator could send the total to a member that is no host.
	if len(d.hosts) == p.workers.count((*worker).needsTotals) && p.allReduces.areOn(len(d.hosts)) {
		r.group = d
	}
	// An audit's order could come too late for a worker that goes ahead.
	r.selfCommit = r.group != nil && len(d.hosts) == 1 && !p.auditMayStart()
	for rank, w := range d.hosts {
		order := protocol.Assign{Nodes: d.nodes[rank], AllReduce: r.group != nil, SelfCommit: r.selfCommit}
		if order.AllReduce { // small nodes come first, so that the large ones hide their sending
			order.Interleave = d.interleave[rank]
			order.Nodes = slices.SortedStableFunc(slices.Values(order.Nodes), func(a, b tree.Range) int { return a.Len() - b.Len() })
		}
		// Listing the peers in every order would make a round's messages grow with the square of the workers.
		if order.AllReduce && w.group != d {
			w.group, order.Peers, order.Rank, order.Ownership = d, d.peers, rank, d.plan.Ownership
		}
		w.nodes, r.assigned = d.nodes[rank], p.now
		p.send(w, r.number, order)
	}
}
