package planner

import (
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/cost"
)

const (
	// sizeMemory is the rounds for which a total's size counts, so that a small validation round does not hide it.
	sizeMemory = 8
	// After a failure, rounds go through the coordinator for a while. Their number doubles up to maxBackoff.
	maxBackoff = 1024
)

// stage is how far a worker has said that it is in an all-reduce.
type stage int

const (
	stageComputing stage = iota
	stageComputed
	stageReduced
)

// allReduces decides which rounds are all-reduces.
type allReduces struct {
	bytes    int // of the largest recent total; at first, of the state
	age      int // rounds since that total
	failures int // less the all-reduces that have worked since
	backoff  int // rounds until the next try
}

func (a *allReduces) observe(totalBytes int, allReduced bool) {
	if a.age++; totalBytes >= a.bytes || a.age > sizeMemory {
		a.bytes, a.age = totalBytes, 0
	}
	if a.backoff = max(a.backoff-1, 0); allReduced {
		a.failures = max(a.failures-1, 0)
	}
}

// areOn is false for a round that is to go through the coordinator.
func (a *allReduces) areOn(hosts int) bool {
	return cost.AllReducePays(a.bytes, hosts) && (a.backoff == 0 || hosts == 1)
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
	for _, w := range p.workers.where((*worker).needsTotals) {
		p.send(w, p.round.number, protocol.Fallback{})
	}
}
