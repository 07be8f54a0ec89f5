// Package cost estimates how long a round takes on given workers, and finds the division that ends it soonest.
//
// The model is a star: each worker has one link, and nothing else between them is a bottleneck.
package cost

import (
	"math"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

const (
	// An all-reduce takes two more hops than the path through the coordinator, and
	// messages between each pair of workers, so it pays only above these sizes.
	minAllReduceBytes = 128 << 10
	minBytesPerWorker = 32 << 10
	// overlap is the part of a node's last replicas, those that are interleaved, during which its shards are leaving already.
	overlap = 0.5
	// backward is the part of a replica in which its gradients become final. Not all of that overlaps, as they come unevenly.
	backward = 2.0 / 3
	// interleaveCost is how much slower replicas become when twice as many share a cache.
	interleaveCost = 0.05
	// maxSeconds keeps the estimate for an absurd measurement within a time.Duration.
	maxSeconds = 1e7
)

// A Worker is what is known of one worker.
type Worker struct {
	Replica, Apply time.Duration // to compute one replica, and to apply one total
	Drag           time.Duration // the part of Replica that goes into the exchange beside it, which a lone host is spared
	Interleave     int           // the most replicas that it can have under way at once
	// A link whose rate is 0 costs nothing, like that of a worker on the coordinator's machine.
	ToCoordinator, ToPeers protocol.Link
	Isolated               bool // it cannot take part in an all-reduce
}

// A Job is what all workers have in common.
type Job struct {
	Replicas int
	Bytes    int           // of a total
	Upload   int           // each round's part of the bytes of the last checkpoint, which the run must wait for
	Overhead time.Duration // that the model misses, in any round of several workers with a link between them
}

// A Plan says who does what in a round.
type Plan struct {
	Hosts     []int // indices of workers, in the order of their replicas
	Shares    []int // how many replicas each host computes
	Ownership []int // as in [protocol.Assign]

	Time      time.Duration // of the round
	Computing time.Duration // the part of that in which the busiest host computes and applies
}

// AllReducePays reports whether so many hosts should add up a total among themselves.
func AllReducePays(bytes, hosts int) bool {
	return bytes >= max(minAllReduceBytes, minBytesPerWorker*hosts)
}

// Transfer is how long bytes take to pass a link, apart from its latency.
func Transfer(bytes int, link protocol.Link) time.Duration {
	return duration(float64(bytes) / rateOf(link))
}

func rateOf(link protocol.Link) float64 {
	if link.Rate > 0 {
		return link.Rate
	}
	return math.Inf(1)
}

func duration(seconds float64) time.Duration {
	return time.Duration(min(seconds, maxSeconds) * float64(time.Second))
}

func (w Worker) isRemote() bool { return w.ToCoordinator.Rate > 0 }

// busy is the seconds from a commit until w has computed so many replicas of the next round.
func (w Worker) busy(replicas float64) float64 {
	return w.Apply.Seconds() + float64(replicas*w.Replica.Seconds())
}

// A host is a worker with its part in a plan.
type host struct {
	Worker
	share, nodes        int
	firstNode, lastNode int     // the replicas of its smallest node, and of its largest
	owned               float64 // its part of every tensor
}

// interleaved is the most of its last replicas that it can interleave.
func (h host) interleaved() int { return min(max(h.Interleave, 1), h.lastNode) }

// lastStart is when the shards of its last node begin to leave.
func (h host) lastStart() float64 {
	return h.busy(float64(h.share) - float64(overlap*float64(h.interleaved())))
}

// lastSent is the totals that it sends after the last node of all has begun to leave.
func (h host) lastSent(hosts int) float64 { return 1 + float64(float64(hosts-2)*h.owned) }

// Estimate fills in a plan's times.
func (j Job) Estimate(workers []Worker, plan Plan) Plan {
	hosts := j.hostsOf(workers, plan)
	computing, end, latency := 0.0, 0.0, time.Duration(0)
	for _, h := range hosts {
		computing = max(computing, h.busy(float64(h.share)))
		latency = max(latency, h.ToCoordinator.RoundTrip) // the last report, and then the commit
	}
	switch isolated := slices.ContainsFunc(hosts, func(h host) bool { return h.Isolated }); {
	case !AllReducePays(j.Bytes, len(hosts)) || isolated && len(hosts) > 1:
		end = computing + j.throughCoordinator(hosts)
	case len(hosts) > 1:
		end = j.allReduceEnd(hosts)
	}
	if len(hosts) > 1 && slices.ContainsFunc(hosts, host.isRemote) {
		latency += j.Overhead
	}
	plan.Computing, plan.Time = duration(computing), duration(max(computing, end))+latency
	return plan
}

func (j Job) hostsOf(workers []Worker, plan Plan) []host {
	hosts, parts, next := make([]host, len(plan.Hosts)), 0, 0
	for _, count := range plan.Ownership {
		parts += count
	}
	var nodes []tree.Range
	for i, index := range plan.Hosts {
		h := host{Worker: workers[index], share: plan.Shares[i], firstNode: plan.Shares[i], owned: 1 / float64(len(hosts))}
		if len(hosts) == 1 {
			h.Replica -= h.Drag
		}
		if parts > 0 {
			h.owned = float64(plan.Ownership[i]) / float64(parts)
		}
		nodes = tree.AppendNodes(nodes[:0], j.Replicas, tree.Range{From: next, To: next + h.share})
		for _, node := range nodes {
			h.nodes, h.firstNode, h.lastNode = h.nodes+1, min(h.firstNode, node.Len()), max(h.lastNode, node.Len())
		}
		hosts[i], next = h, next+h.share
	}
	return hosts
}

// throughCoordinator is the seconds in which every node's partial goes up, and the total comes down.
// The coordinator's own link is at least as fast as the best that a worker has measured.
func (j Job) throughCoordinator(hosts []host) float64 {
	var slowest, all, best float64
	for _, h := range hosts {
		if bytes := float64(float64(h.nodes+1) * float64(j.Bytes)); h.isRemote() {
			slowest, all, best = max(slowest, bytes/h.ToCoordinator.Rate), all+bytes, max(best, h.ToCoordinator.Rate)
		}
	}
	return max(slowest, all/max(best, 1))
}

// allReduceEnd is when every host holds the total.
// A link must carry the shards of all of its host's nodes, and one more total after the last node of all has begun to leave.
func (j Job) allReduceEnd(hosts []host) float64 {
	rates, others := peerRates(hosts), float64(len(hosts)-1)
	var allNodes, lastStart, end, hops float64
	for _, h := range hosts {
		allNodes, lastStart = allNodes+float64(h.nodes), max(lastStart, h.lastStart())
	}
	for i, h := range hosts {
		nodes, perTotal := float64(h.nodes), float64(j.Bytes)/rates[i]
		sent, received := float64(nodes*(1-h.owned))+float64(others*h.owned), float64((allNodes-nodes)*h.owned)+1-h.owned
		firstStart := min(h.busy(float64(h.firstNode)-overlap), h.lastStart())
		end = max(end, firstStart+float64(max(sent, received)*perTotal), lastStart+float64(h.lastSent(len(hosts))*perTotal))
		end, hops = max(end, h.busy(float64(h.share))), max(hops, h.ToPeers.RoundTrip.Seconds()) // the scatter, and then the gather
	}
	return end + hops
}

// Interleave returns, for each host, how many interleaved replicas hide the exchange, or as much of it as is worth their cost.
func (j Job) Interleave(workers []Worker, plan Plan) []int {
	hosts, exchange := j.hostsOf(workers, plan), 0.0
	for i, rate := range peerRates(hosts) {
		exchange = max(exchange, hosts[i].lastSent(len(hosts))*float64(j.Bytes)/rate)
	}
	counts := slices.Repeat([]int{1}, len(hosts))
	for i, h := range hosts {
		for counts[i] < h.interleaved() && (backward+2*interleaveCost)*float64(counts[i])*h.Replica.Seconds() < exchange {
			counts[i] *= 2
		}
	}
	return counts
}

// peerRates holds each link to the best that a remote host has measured, since the coordinator's machine has a link too.
func peerRates(hosts []host) []float64 {
	rates, best := make([]float64, len(hosts)), protocol.Link{}
	for _, h := range hosts {
		best.Rate = max(best.Rate, h.ToPeers.Rate)
	}
	for i, h := range hosts {
		rates[i] = min(rateOf(h.ToPeers), rateOf(best))
	}
	return rates
}
