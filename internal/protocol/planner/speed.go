package planner

import (
	"cmp"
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
	share             int // the replicas of its last round that had any
	known             bool
	rough             bool          // it rests on a trial alone
	replicas, applies samples       // since it was last settled
	audit             time.Duration // the last since then
}

func (s *speed) observe(report protocol.Applied) {
	if s.applies.add(report.Applying); report.Replicas > 0 {
		s.share = report.Replicas
		s.replicas.add(report.Computing / time.Duration(s.share))
	}
}

// sampled is the speed that the samples alone show.
func (s *speed) sampled() speed {
	return speed{replica: s.replicas.mean(), apply: s.applies.mean(), share: s.share, known: true}
}

// settleSpeeds turns a window's samples into estimates.
//
// Rounds differ in their work, so only workers that saw much the same rounds can be compared. One that saw fewer
// is not believed to be the fastest, and one that saw hardly any is taken to have changed as the others have.
func (p *Planner) settleSpeeds() {
	members, most := p.workers.where((*worker).isMember), 0
	for _, w := range members {
		most = max(most, w.speed.replicas.count)
	}
	if most < minSamples {
		return
	}
	quickest, before, now := maxSample, 0.0, 0.0
	for _, w := range members {
		if s := w.speed; 4*s.replicas.count >= 3*most {
			quickest = min(quickest, s.replicas.mean())
			if last := cmp.Or(s.replica, s.audit); last > 0 {
				before, now = before+last.Seconds(), now+s.replicas.mean().Seconds()
			}
		}
	}
	exchange := p.exchangeTime(members)
	for _, w := range p.workers.all {
		if s := &w.speed; s.replicas.count >= minSamples {
			last, audit := s.replica, s.audit
			*s = s.sampled()
			if s.replica = max(s.replica, quickest); audit > 0 {
				p.audits.scale = float64(s.replica) / float64(audit)
			}
			p.settleDrag(w, last, exchange)
		} else if before > 0 {
			s.replica = scaled(s.replica, now/before)
		}
	}
}

func scaled(d time.Duration, factor float64) time.Duration {
	return time.Duration(min(float64(d)*factor, float64(maxSample)))
}

// fastest is what is hoped of a worker whose speed is not known.
type fastest struct {
	speed
	threads, interleave int
}

// noteFastest keeps the last result if no member has been timed, as after a rollback.
func (p *Planner) noteFastest() {
	var best fastest
	for _, w := range p.workers.all {
		s := w.speed
		if !s.known && s.replicas.count > 0 {
			s = s.sampled()
		}
		if w.role == member && s.known && (!best.known || s.replica < best.replica) {
			best = fastest{s, w.threads, w.interleave}
		}
	}
	if best.known {
		p.fastest = best
	}
}

func (p *Planner) job() cost.Job {
	return cost.Job{Replicas: p.config.Replicas, Bytes: p.window.bytes, Upload: p.stateBytes / int(max(p.config.Steps-p.config.CheckpointStep, 1))}
}

// costs describes workers to the model.
func (p *Planner) costs(workers []*worker) []cost.Worker {
	costs := make([]cost.Worker, len(workers))
	for i, w := range workers {
		costs[i] = p.costOf(w)
	}
	return costs
}

// levelledCosts takes workers for equals where only a trial says that they differ a little, so that equal machines begin with equal shares.
func (p *Planner) levelledCosts(workers []*worker) []cost.Worker {
	costs := p.costs(workers)
	for i, w := range workers {
		if own, fastest := costs[i].Replica, p.fastest.replica; w.speed.rough && max(own, fastest) < scaled(min(own, fastest), cost.SpeedClass) {
			costs[i].Replica = fastest
		}
	}
	return costs
}

func (p *Planner) costOf(w *worker) cost.Worker {
	c := cost.Worker{Replica: w.speed.replica, Apply: w.speed.apply, Drag: scaled(w.speed.replica, w.drag.part), Interleave: cmp.Or(w.interleave, p.fastest.interleave), Isolated: w.isIsolated()}
	if !w.speed.known {
		c.Replica, c.Apply = p.hopeFor(w), p.fastest.apply
	}
	if w.isRemote() {
		c.ToCoordinator, c.ToPeers = w.links.toCoordinator, better(w.links.toPeers, w.links.toCoordinator)
	}
	return c
}

// hopeFor gives a worker that is not timed yet the benefit of the doubt, so that it gets its chance to be.
func (p *Planner) hopeFor(w *worker) time.Duration {
	if w.isInTeam() {
		return p.fastest.replica
	}
	return p.fastest.replica * time.Duration(p.fastest.threads) / time.Duration(max(w.threads, p.fastest.threads))
}
