package coordinator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/summary"
)

// A round's summaries go to every member's journal, as far as sharedSummaryBytes go round. Beyond that they go to
// a few keepers, as each worker's getting every replica's would grow with the square of the cluster.
const (
	sharedSummaryBytes = 256 << 10
	keepers            = 4
)

// sendCommit orders workers to apply a total, and gives them the round's summaries for their journals.
func (l *loop) sendCommit(ids []planner.WorkerID, m protocol.Message, summaries []byte) {
	order, _ := m.Body.(protocol.Commit)
	areLarge := len(ids)*len(summaries) > sharedSummaryBytes
	if areLarge {
		l.workers.chooseKeepers(ids)
	}
	for i, id := range ids {
		if order.Summaries, order.Withheld = summaries, areLarge && !l.workers.byID[id].isKeeper; order.Withheld {
			order.Summaries = nil
		}
		m.Body = order
		l.workers.sendToEach(ids[i:i+1], m)
	}
}

// chooseKeepers never drops one, as a journal with a gap is of no use. Workers that came together may share a machine, so it spreads them out.
func (all *workers) chooseKeepers(ids []planner.WorkerID) {
	others := slices.DeleteFunc(slices.Clone(ids), func(id planner.WorkerID) bool { return all.byID[id].isKeeper })
	lacking := min(keepers-(len(ids)-len(others)), len(others))
	for i := range lacking {
		all.byID[others[(i+1)*len(others)/lacking-1]].isKeeper = true
	}
}

// trimJournals tells the workers what they need no longer keep.
func (l *loop) trimJournals() {
	if stored := l.role.machine.StoredEverywhere(); stored != l.trimmed {
		l.trimmed = stored
		for _, w := range l.workers.byID {
			w.link.Send(protocol.Message{Body: protocol.Stored{Step: stored}})
		}
	}
}

// resume goes on from the state that workers hold. The summaries that the folder lacks come from a worker's journal.
func (l *loop) resume(r planner.Resume) error {
	report, _ := r.Journal.Body.(protocol.Recalled)
	records, next := wire.PayloadOf(r.Journal).Summaries, r.Position.Step+1
	if r.Position.Step > l.config.Job.Steps {
		return fmt.Errorf("a worker holds the state after step %d, of %d", r.Position.Step, l.config.Job.Steps)
	}
	if err := l.run.Rewind(r.Kept); err != nil {
		return inStep(next, err)
	}
	slices.SortStableFunc(records, func(a, b summary.Record) int { return cmp.Compare(a.Step, b.Step) })
	underWay := step{number: next, began: time.Now(), rounds: r.Position.Rounds, workers: len(r.Members)}
	if last := len(report.Samples) - 1; underWay.rounds > 0 && last >= 0 {
		underWay.samples, report.Samples = int(report.Samples[last]), report.Samples[:last]
	}
	l.lastStep = finishedStep{stopped: report.Stopped}
	for i, samples := range report.Samples {
		e := Event{Kind: Step, Step: next - int64(len(report.Samples)-i), Workers: len(r.Members), Samples: int(samples)}
		count, _ := slices.BinarySearchFunc(records, e.Step+1, func(record summary.Record, step int64) int { return cmp.Compare(record.Step, step) })
		if err := l.replay(e, records[:count], e.Step > r.Kept); err != nil {
			return inStep(e.Step, err)
		}
		records = records[count:]
	}
	l.step, l.step.records = underWay, records
	l.coordinator.releaseStart()
	l.checkpoints.restored, l.workers.byID[r.Members[0]].isKeeper = true, true
	l.meter.start(l.step.began)
	return l.coordinator.announceAndStore(Event{Kind: Resumed, Step: r.Position.Step, Reason: "the workers hold the state"})
}

// replay takes a finished step from a journal. Only a coordinator that has announced the steps before it knows that it is news.
func (l *loop) replay(e Event, records []summary.Record, isLacking bool) (err error) {
	if e.Points, err = combine(e.Step, records); err != nil {
		return err
	}
	if l.lastStep.points = e.Points; !isLacking {
		return nil
	}
	if err := l.run.Append(e.Points...); err != nil {
		return err
	}
	if l.checkpoints.restored {
		l.coordinator.announce(e)
	}
	return nil
}
