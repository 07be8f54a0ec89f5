package cost

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
)

const (
	// grains is how many sizes of block are tried for the shares. Larger blocks make fewer nodes, and each node is sent whole.
	grains = 6
	// bisections narrow a range far below what was measured.
	bisections = 32
)

// A Margin is how much sooner a round must end for that to count, given how rough the measurements are.
type Margin struct {
	Share float64
	Time  time.Duration
}

// Beats reports whether a time is clearly less than another.
func (m Margin) Beats(less, more time.Duration) bool {
	return more-less > duration(less.Seconds()*m.Share)+m.Time
}

// Divide gives each of the hosts a share, and an even one unless another is clearly better. There are no more of them than replicas.
func (j Job) Divide(workers []Worker, hosts []int, margin Margin) Plan {
	even := Plan{Hosts: hosts, Shares: make([]int, len(hosts))}
	for i := range hosts {
		even.Shares[i] = (j.Replicas + len(hosts) - 1 - i) / len(hosts)
	}
	even = j.Estimate(workers, even)
	best := j.withOwners(workers, even)
	coarsest := 1 << (bits.Len(uint(j.Replicas/len(hosts))) - 1)
	for block := coarsest; block > coarsest>>grains; block /= 2 {
		if plan := j.withOwners(workers, j.Estimate(workers, j.balance(workers, hosts, block))); plan.Time < best.Time {
			best = plan
		}
	}
	if margin.Beats(best.Time, even.Time) {
		return best
	}
	return even
}

// balance deals out blocks of replicas, at least one to each host, so that the last host to finish does so soonest.
func (j Job) balance(workers []Worker, hosts []int, block int) Plan {
	blocks := (j.Replicas + block - 1) / block
	finishedBy := func(seconds float64, host int) int {
		w := workers[host]
		return int(min(max((seconds-w.Apply.Seconds())/(max(w.Replica, 1).Seconds()*float64(block)), 1), float64(blocks)))
	}
	early, late := bisect(workers[hosts[0]].busy(float64(blocks*block))+1, func(seconds float64) bool {
		done := 0
		for _, host := range hosts {
			done += finishedBy(seconds, host)
		}
		return done >= blocks
	})
	shares, left := make(map[int]int, len(hosts)), blocks
	for _, host := range hosts {
		shares[host] = finishedBy(early, host)
		left -= shares[host]
	}
	for _, host := range hosts {
		more := min(finishedBy(late, host)-shares[host], left)
		shares[host], left = shares[host]+more, left-more
	}
	// Large shares begin at multiples of large powers of two if they come first.
	plan := Plan{Hosts: slices.Clone(hosts)}
	slices.SortStableFunc(plan.Hosts, func(a, b int) int { return cmp.Compare(shares[b], shares[a]) })
	for _, host := range plan.Hosts {
		plan.Shares = append(plan.Shares, shares[host]*block)
	}
	plan.Shares[len(hosts)-1] -= blocks*block - j.Replicas
	return plan
}

// withOwners moves shards from the slower links to the faster, if that ends the round sooner.
// Of n hosts, one that owns the part x sends and receives 1 + (n-2)x totals.
func (j Job) withOwners(workers []Worker, plan Plan) Plan {
	rates := peerRates(j.hostsOf(workers, plan))
	best := slices.Max(rates)
	if len(rates) <= 2 || slices.Min(rates) >= best/linkClass {
		return plan
	}
	extra := func(totals, rate float64) float64 { return max(totals*rate/best-1, 0) }
	_, totals := bisect(float64(len(rates)), func(totals float64) bool {
		sum := 0.0
		for _, rate := range rates {
			sum += extra(totals, rate)
		}
		return sum >= float64(len(rates)-2)
	})
	uneven := Plan{Hosts: plan.Hosts, Shares: plan.Shares}
	for _, rate := range rates {
		uneven.Ownership = append(uneven.Ownership, int(math.Round(protocol.MaxOwnership*extra(totals, rate)/extra(totals, best))))
	}
	if uneven = j.Estimate(workers, uneven); uneven.Time < plan.Time {
		return uneven
	}
	return plan
}

// bisect narrows down where, between 0 and high, a condition becomes true.
func bisect(high float64, holds func(float64) bool) (below, above float64) {
	above = high
	for range bisections {
		if middle := float64((below + above) / 2); holds(middle) {
			above = middle
		} else {
			below = middle
		}
	}
	return below, above
}
