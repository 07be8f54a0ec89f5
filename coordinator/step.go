package coordinator

import (
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/summary"
)

// step is the step under way.
type step struct {
	number  int64
	began   time.Time
	rounds  int              // that are recorded
	records []summary.Record // of the rounds that are committed
	workers int              // that computed the first round
	samples int
}

// finishedStep is what the run's result needs of its last step.
type finishedStep struct {
	points  []summary.Point
	stopped bool // its Apply ended the run
}

// handle gives the planner an event, and does what the planner says.
func (l *loop) handle(event planner.Event) (err error) {
	for _, action := range l.planner.Handle(time.Since(l.epoch), event) {
		switch a := action.(type) {
		case planner.Send:
			err = l.send(l.workers.byID[a.Worker], a.Message)
		case planner.Commit:
			err = inStep(l.step.number, l.commit(a))
		case planner.Record:
			err = inStep(l.step.number, l.record(a))
		case planner.ExpectUpload:
			l.expectUpload(a)
		case planner.Save:
			l.save(a)
		case planner.Relay:
			l.relay(a.Copy)
		case planner.DropCopy:
			l.copies.drop(a.Copy)
		case planner.Restore:
			err = l.restore(a)
		case planner.Resume:
			err = l.resume(a)
		case planner.Reassigned:
			l.logger.Debug("reassigned replicas", "step", l.step.number, "reason", a.Reason)
		case planner.FellBack:
			l.logFallback(a)
		case planner.Replanned:
			l.logger.Debug("planned anew", "step", l.step.number, "reason", a.Reason)
		case planner.AdviseOnExchange:
			err = l.advise(adviceOnExchange(a, l.options))
		case planner.AdviseOnReplicas:
			err = l.advise(adviceOnReplicas(a, l.options))
		case planner.Refuse:
			err = l.refuse(l.workers.byID[a.Worker], a.Reason)
		case planner.End:
			err = errorOf(a)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// commit adds up the round's total, unless the workers have, and orders them to apply it.
func (l *loop) commit(c planner.Commit) (err error) {
	partials, earlier := map[tree.Range]wire.Payload{}, len(l.step.records)
	for _, report := range c.Reports {
		payload := wire.PayloadOf(report)
		defer payload.Lease.Release()
		l.step.records = append(l.step.records, payload.Summaries...)
		if partial, ok := report.Body.(protocol.Partial); ok {
			partials[partial.Node] = payload
		}
	}
	var total wire.Payload
	if c.AllReduced {
		l.logger.Debug("finished an all-reduce", "step", l.step.number, "workers", len(c.Hosts))
	} else if total, err = reduce.AddPartials(l.config.Job.Replicas, l.buffers, partials); err != nil {
		return err
	}
	defer total.Lease.Release()
	summaries, err := wire.EncodeSummaries(l.step.records[earlier:])
	if err != nil {
		return err
	}
	l.sendCommit(c.Members, protocol.Message{Stamp: c.Stamp, Body: protocol.Commit{AllReduced: c.AllReduced}, Payload: total}, summaries)
	l.sendCommit(c.Followers, protocol.Message{Stamp: c.Stamp, Body: protocol.Commit{Fed: true}}, summaries)
	if l.step.rounds > 0 {
		return nil
	}
	l.step.workers = len(c.Hosts)
	return l.noteHosts(c.Hosts)
}

// record takes the first report of a round's Apply, which may end the step.
func (l *loop) record(r planner.Record) error {
	s, payload := &l.step, wire.PayloadOf(r.Applied)
	applied, _ := r.Applied.Body.(protocol.Applied)
	if payload.Lease.Release(); applied.Step != s.number {
		return fmt.Errorf("a worker reported step %d", applied.Step)
	}
	if err := l.outputs.deliver(round{s.number, s.rounds}, r.Outputs); err != nil {
		return err
	}
	now := time.Now()
	l.waiting.since = now
	l.meter.round(now, round{s.number, s.rounds}, applied.Samples)
	s.records, s.samples, s.rounds = append(s.records, payload.Summaries...), s.samples+int(applied.Samples), s.rounds+1
	if !applied.EndsStep {
		return nil
	}
	points, err := combine(s.number, s.records)
	if err == nil {
		err = l.run.Append(points...)
	}
	if err != nil {
		return err
	}
	l.coordinator.announce(Event{Kind: Step, Step: s.number, Workers: s.workers, Samples: s.samples, Points: points})
	l.meter.stepTime.add(now.Sub(s.began))
	l.lastStep, l.step = finishedStep{points, applied.Stopped}, step{number: s.number + 1, began: now, records: s.records[:0]}
	return nil
}

func combine(step int64, records []summary.Record) ([]summary.Point, error) {
	for _, record := range records {
		if record.Step != step {
			return nil, fmt.Errorf("a worker sent the summary %s of step %d", record.Tag, record.Step)
		}
	}
	return summary.Combine(records)
}
