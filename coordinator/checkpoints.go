package coordinator

import (
	"sync"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/store"
)

// saver writes checkpoints one after another, while steps go on.
type saver struct {
	run     *store.Writer
	done    chan saved // has room for all that the planner starts at once
	writing sync.WaitGroup
	step    int64        // of the last that is on disk
	result  store.Result // once the final one is
}

type saved struct {
	step   int64
	result *store.Result
	err    error
}

func (s *saver) save(state heldState, result *store.Result) {
	s.wait()
	s.writing.Go(func() {
		defer state.lease.Release()
		if result != nil {
			result.WeightsSHA256 = state.WeightsSHA256()
		}
		s.done <- saved{step: state.Step, result: result, err: s.run.SaveCheckpoint(state.Checkpoint, result)}
	})
}

func (s *saver) wait() { s.writing.Wait() }

func (l *loop) checkpoint(final bool) {
	var result *store.Result
	if final {
		l.windingUp = true
		result = &store.Result{
			Step: l.held.Step, Stopped: l.steps.stopped, SamplesPerSecond: l.steps.meter.samplesPerSecond(),
			Metrics: reduce.Metrics(l.held.metrics, l.steps.points),
		}
	}
	l.publishStatus()
	l.held.lease.Retain()
	l.saver.save(l.held, result)
}

func (l *loop) checkpointSaved(s saved) error {
	if s.err != nil {
		return inStep(s.step, s.err)
	}
	l.saver.step = s.step
	event := Event{Kind: Checkpoint, Step: s.step}
	if s.result != nil {
		l.saver.result = *s.result
	}
	if err := l.chronicle(event); err != nil {
		return err
	}
	defer l.sayWhatIsAwaited()
	return l.handle(planner.Saved{}, wire.Packet{})
}
