package planner

import (
	"slices"

	"github.com/lockstep/lockstep/internal/protocol"
)

const (
	// An all-reduce takes two more hops than the path through the coordinator, and
	// messages between each pair of workers, so it pays only above these sizes.
	minAllReduceBytes = 128 << 10
	minBytesPerWorker = 32 << 10
	// sizeMemory is the rounds for which a total's size counts, so that a small validation round does not hide it.
	sizeMemory = 8
	// After a failure, rounds go through the coordinator for a while. Their number doubles up to maxBackoff.
	maxBackoff = 1024
)

// A peerGroup is the workers of an all-reduce, by rank. Rounds share one for as long as the workers stay the same.
type peerGroup struct {
	workers   []*worker
	addresses []string
}

// stage is how far a worker has said that it is in an all-reduce.
type stage int

const (
	stageComputing stage = iota
	stageComputed
	stageReduced
)

// allReduces decides which rounds are all-reduces.
type allReduces struct {
	group    *peerGroup // the last
	bytes    int        // of the largest recent total; at first, of the state
	age      int        // rounds since that total
	failures int        // less the all-reduces that have worked since
	backoff  int        // rounds until the next try
}

func (a *allReduces) observe(totalBytes int, allReduced bool) {
	if a.age++; totalBytes >= a.bytes || a.age > sizeMemory {
		a.bytes, a.age = totalBytes, 0
	}
	if a.backoff = max(a.backoff-1, 0); allReduced {
		a.failures = max(a.failures-1, 0)
	}
}

// chooseGroup returns nil for a round that goes through the coordinator. That is always so
// if some member is not among the hosts, since only the coordinator could send it the total.
func (a *allReduces) chooseGroup(hosts []*worker, members int) *peerGroup {
	tooSmall := a.bytes < max(minAllReduceBytes, minBytesPerWorker*len(hosts))
	if len(hosts) == 0 || len(hosts) < members || tooSmall || a.backoff > 0 && len(hosts) > 1 {
		return nil
	}
	if a.group == nil || !slices.Equal(a.group.workers, hosts) {
		a.group = &peerGroup{workers: hosts}
		for _, w := range hosts {
			a.group.addresses = append(a.group.addresses, w.peerAddress)
		}
	}
	return a.group
}

func (p *Planner) allReduceFailed(w *worker, m protocol.Message, reason string) {
	if p.isComputing(w, m) && p.round.group != nil {
		p.failAllReduce(w.name + ": " + reason)
	}
}

// failAllReduce falls back for a cause that may last, and so puts off the next try.
func (p *Planner) failAllReduce(reason string) {
	a := &p.allReduces
	if a.backoff = 2 << a.failures; a.backoff < maxBackoff {
		a.failures++
	}
	p.fallBack(reason)
}

// fallBack sends the round through the coordinator after all. The workers have kept their partials for this.
func (p *Planner) fallBack(reason string) {
	if p.round.group == nil {
		return
	}
	p.round.group, p.round.selfCommit, p.round.assigned, p.round.reassigned = nil, false, p.now, true
	p.do(FellBack{Reason: reason, Failures: p.allReduces.failures})
	for _, w := range p.workers.where((*worker).isMember) {
		p.send(w, p.round.number, protocol.Fallback{})
	}
}
