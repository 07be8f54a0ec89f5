package planner

import (
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/cost"
)

const (
	// minSamples leaves one that counts, once the worst has been set aside.
	minSamples = 2
	// maxSample keeps sums from overflowing, whatever a worker reports.
	maxSample = 24 * time.Hour
)

// samples are timings of one thing.
type samples struct {
	count      int
	sum, worst time.Duration
}

func (s *samples) add(took time.Duration) {
	took = min(max(took, 0), maxSample)
	s.count, s.sum, s.worst = s.count+1, s.sum+took, max(s.worst, took)
}

// mean leaves out the worst, which may be a cold start, a validation or one hiccup.
// A median would also hide a worker that is throttled in bursts.
func (s samples) mean() time.Duration {
	if s.count < minSamples {
		return s.sum
	}
	return (s.sum - s.worst) / time.Duration(s.count-1)
}

// speed is how long a worker takes for one replica, and to apply one total.
type speed struct {
	replica, apply    time.Duration
	known             bool
	replicas, applies samples // since it was last settled
}

func (s *speed) observe(report protocol.Applied) {
	if s.applies.add(report.Applying); report.Replicas > 0 {
		s.replicas.add(report.Computing / time.Duration(report.Replicas))
	}
}

// settle makes the samples the estimate, if there are enough.
func (s *speed) settle() {
	if s.replicas.count >= minSamples {
		*s = speed{replica: s.replicas.mean(), apply: s.applies.mean(), known: true}
	}
}

// fastest is what is hoped of a worker whose speed is not known.
type fastest struct {
	speed
	threads int
}

// noteFastest keeps the last result if no member has been timed, as after a rollback.
func (p *Planner) noteFastest() {
	var best fastest
	for _, w := range p.workers.all {
		s := w.speed
		if !s.known && s.replicas.count > 0 {
			s = speed{replica: s.replicas.mean(), apply: s.applies.mean(), known: true}
		}
		if w.role == member && s.known && (!best.known || s.replica < best.replica) {
			best = fastest{s, w.threads}
		}
	}
	if best.known {
		p.fastest = best
	}
}

func (p *Planner) job() cost.Job { return cost.Job{Replicas: p.config.Replicas, Bytes: p.window.bytes} }

// costs describes workers to the model. One that is not timed yet gets the benefit of the doubt.
func (p *Planner) costs(workers []*worker) []cost.Worker {
	costs := make([]cost.Worker, len(workers))
	for i, w := range workers {
		c := cost.Worker{Replica: w.speed.replica, Apply: w.speed.apply, Isolated: w.links.isolated}
		if !w.speed.known {
			c.Replica, c.Apply = p.fastest.replica, p.fastest.apply
		}
		if !w.speed.known && (w.isSpare() || w.isOnTrial()) && w.threads > p.fastest.threads {
			c.Replica = c.Replica * time.Duration(p.fastest.threads) / time.Duration(w.threads)
		}
		if !w.links.local {
			c.ToCoordinator, c.ToPeers = w.links.toCoordinator, better(w.links.toPeers, w.links.toCoordinator)
		}
		costs[i] = c
	}
	return costs
}
