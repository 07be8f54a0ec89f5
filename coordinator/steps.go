package coordinator

import (
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// steps holds the tensors and summaries of the step under way.
type steps struct {
	last    int64           // the last step that is over
	points  []summary.Point // its summaries
	stopped bool            // its Apply ended the run
	meter   meter

	partials  map[tree.Range]reduce.Partial // the cover so far
	summaries map[tree.Range][]summary.Record
	exchanged []summary.Record // of the workers that hold a direct exchange's total

	total      map[string]tensor.Tensor // of the committed round
	totalLease *pool.Lease

	began   time.Time        // the step under way
	rounds  int              // of this step that are recorded
	records []summary.Record // of its committed rounds
	workers int              // that computed its first round
	samples int
}

// restart forgets all that came after a step.
func (s *steps) restart(after int64) {
	for _, partial := range s.partials {
		partial.Lease.Release()
	}
	s.totalLease.Release()
	s.meter.start(time.Now())
	*s = steps{
		last: after, began: time.Now(), meter: s.meter,
		partials: map[tree.Range]reduce.Partial{}, summaries: map[tree.Range][]summary.Record{},
	}
}

func (s *steps) keep(packet wire.Packet, replaces []tree.Range, buffers *pool.Buffers) {
	for _, node := range replaces {
		s.partials[node].Lease.Release()
		delete(s.partials, node)
		delete(s.summaries, node)
	}
	partial := reduce.Partial{Tensors: packet.Tensors, Lease: packet.Lease.Retain()}
	if packet.Lease == nil {
		partial = reduce.New(buffers)
	}
	node := wire.Range(packet.GetPartial().GetNode())
	s.partials[node], s.summaries[node] = partial, packet.Summaries
}

func (s *steps) commit(replicas int, c planner.Commit) error {
	s.totalLease.Release()
	s.total, s.totalLease = nil, nil
	if s.rounds == 0 {
		s.workers = len(c.Hosts)
	}
	exchanged := s.exchanged
	if s.exchanged = s.exchanged[:0]; c.Direct {
		s.records = append(s.records, exchanged...)
		return nil
	}
	return s.addUp(replicas)
}

// addUp makes the total of the cover, along the tree.
func (s *steps) addUp(replicas int) error {
	root, err := reduce.Cover(s.partials, tree.Root(replicas))
	if err == nil {
		s.totalLease = root.Lease
		s.total, err = root.Total(replicas)
	}
	if err != nil {
		return inStep(s.last+1, err)
	}
	for _, records := range s.summaries {
		s.records = append(s.records, records...)
	}
	clear(s.summaries)
	return nil
}

// record takes the first report of a round's Apply, which may end the step.
func (l *loop) record(packet wire.Packet) error {
	s, applied := &l.steps, packet.GetApplied()
	step := s.last + 1
	if applied.GetStep() != step {
		return fmt.Errorf("step %d: a worker reported step %d", step, applied.GetStep())
	}
	if err := l.outputs.deliver(round{step, s.rounds}, l.config.OnOutput); err != nil {
		return inStep(step, err)
	}
	l.progressed = time.Now()
	s.records = append(s.records, packet.Summaries...)
	s.samples += int(applied.GetSamples())
	s.meter.round(l.progressed, step, s.rounds, applied.GetSamples())
	if s.rounds++; !applied.GetEndsStep() {
		return nil
	}
	for _, record := range s.records {
		if record.Step != step {
			return fmt.Errorf("step %d: a worker sent the summary %s of step %d", step, record.Tag, record.Step)
		}
	}
	points, err := summary.Combine(s.records)
	if err == nil {
		err = l.run.Append(points...)
	}
	if err != nil {
		return inStep(step, err)
	}
	l.announce(Event{Kind: Step, Step: step, Workers: s.workers, Samples: s.samples, Points: points})
	s.last, s.points, s.stopped = step, points, applied.GetStopped()
	l.stepTime.add(l.progressed.Sub(s.began))
	s.began = l.progressed
	s.rounds, s.records, s.samples = 0, s.records[:0], 0
	return nil
}
