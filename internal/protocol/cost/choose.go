package cost

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
)

const (
	// finestStep is the part of a group's size by which the next smaller group to be tried differs, once groups are large.
	finestStep = 8
	// SpeedClass is the factor within which timings of equal machines fall.
	SpeedClass = 1.25
	// linkClass is that for equal links.
	linkClass = 2
	// linkWorth is the factor of speed that a clearly better link outranks, as checkpoints and joiners need it too.
	linkWorth = 1.05
)

// Choose returns the plan with the most hosts that no other plan clearly beats. Among equals it takes the first workers.
//
// It tries the best few workers, for any number of them, by each of several ways to rank them.
func (j Job) Choose(workers []Worker, margin Margin) Plan {
	all := make([]int, len(workers))
	for i := range all {
		all[i] = i
	}
	total := func(plan Plan) time.Duration { return j.total(workers, plan) }
	byTotal := func(a, b Plan) int { return cmp.Compare(total(a), total(b)) }
	most, rankings := min(len(workers), j.Replicas), j.rankings(workers, all)
	plans := []Plan{j.Divide(workers, all[:most], margin)}
	best, quickest := plans[0], slices.MinFunc(workers, func(a, b Worker) int { return cmp.Compare(a.Replica-a.Drag, b.Replica-b.Drag) })
	for size := most; size > 0; size -= max(min(size, most-size)/finestStep, 1) {
		if (quickest.Replica-quickest.Drag)*time.Duration((j.Replicas+size-1)/size) > total(best) { // nor can fewer workers be any better
			break
		}
		var sameSize []Plan
		for _, ranking := range rankings {
			sameSize = append(sameSize, j.Divide(workers, slices.Sorted(slices.Values(ranking[:size])), margin))
		}
		plans = append(plans, slices.MinFunc(sameSize, byTotal))
		best = slices.MinFunc(plans, byTotal)
	}
	return plans[slices.IndexFunc(plans, func(plan Plan) bool { return !margin.Beats(total(best), total(plan)) })]
}

// total adds a round's part of the wait for the last checkpoint, which the best connected host sends.
func (j Job) total(workers []Worker, plan Plan) time.Duration {
	best := protocol.Link{}
	for _, host := range plan.Hosts {
		best.Rate = max(best.Rate, rateOf(workers[host].ToCoordinator))
	}
	return plan.Time + Transfer(j.Upload, best)
}

// Burdens are what a worker adds to a round in which it hosts one replica.
type Burdens struct{ Computing, Latency, Transfer time.Duration }

// BurdensOf tells a worker's weaknesses apart.
func (j Job) BurdensOf(w Worker) Burdens {
	link, totals := w.ToPeers, 1
	if w.Isolated {
		link, totals = w.ToCoordinator, 2
	}
	return Burdens{Computing: w.Apply + w.Replica, Latency: w.ToCoordinator.RoundTrip + link.RoundTrip, Transfer: Transfer(totals*j.Bytes, link)}
}

// rankings orders the workers by all their burdens, by their links, and by how they would do alone.
func (j Job) rankings(workers []Worker, all []int) (rankings [][]int) {
	links, computing, alone := make([]time.Duration, len(workers)), make([]time.Duration, len(workers)), make([]time.Duration, len(workers))
	for i, w := range workers {
		burdens := j.BurdensOf(w)
		links[i], computing[i] = burdens.Latency+burdens.Transfer, burdens.Computing
		alone[i] = j.total(workers, j.Estimate(workers, Plan{Hosts: []int{i}, Shares: []int{j.Replicas}}))
	}
	byAlone, byLink := byClass(alone, linkWorth), byClass(links, linkClass)
	for _, compare := range []func(a, b int) int{
		func(a, b int) int { return cmp.Compare(links[a]+computing[a], links[b]+computing[b]) },
		func(a, b int) int { return cmp.Compare(links[a], links[b]) },
		func(a, b int) int { return cmp.Or(byAlone(a, b), byLink(a, b), cmp.Compare(alone[a], alone[b])) },
	} {
		rankings = append(rankings, slices.SortedStableFunc(slices.Values(all), compare))
	}
	return rankings
}

// byClass compares the times at two indices by how many whole factors they are above the least.
func byClass(times []time.Duration, factor float64) func(a, b int) int {
	least := max(slices.Min(times), 1)
	class := func(i int) int { return int(math.Log(float64(max(times[i], least))/float64(least)) / math.Log(factor)) }
	return func(a, b int) int { return cmp.Compare(class(a), class(b)) }
}

// Idle is the part of their time that workers would wait for one another, with so many replicas and no exchange.
func Idle(workers []Worker, replicas int) float64 {
	unlinked, perSecond := make([]Worker, len(workers)), 0.0
	for i, w := range workers {
		unlinked[i].Replica = max(w.Replica, 1)
		perSecond += 1 / unlinked[i].Replica.Seconds()
	}
	return 1 - float64(replicas)/perSecond/Job{Replicas: replicas}.Choose(unlinked, Margin{}).Time.Seconds()
}
