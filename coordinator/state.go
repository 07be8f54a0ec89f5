package coordinator

import (
	"fmt"
	"sync"

	"github.com/lockstep/lockstep/internal/planner"
	"github.com/lockstep/lockstep/internal/pool"
	"github.com/lockstep/lockstep/internal/wire"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// heldState is a copy of the program's state on its way to the disk or to workers.
type heldState struct {
	store.Checkpoint
	metrics map[string]float64
	lease   *pool.Lease
}

func (h *heldState) keep(packet wire.Packet) {
	h.drop()
	state := packet.GetState()
	*h = heldState{
		// Nil weights would mean all of the state, where the worker meant none.
		Checkpoint: store.Checkpoint{Step: state.GetStep(), State: packet.Tensors, Weights: append([]string{}, state.GetWeights()...)},
		metrics:    state.GetMetrics(), lease: packet.Lease.Retain(),
	}
}

func (h *heldState) drop() {
	h.lease.Release()
	*h = heldState{}
}

// restore takes the run back to its last checkpoint, or to its start.
func (l *loop) restore(reason string) error {
	checkpoint, again := l.start, l.restored
	l.start, l.restored = store.Checkpoint{}, true
	if again {
		var err error
		if checkpoint, _, err = l.run.LoadCheckpoint(); err != nil {
			return err
		}
		if checkpoint.Step != l.saver.step {
			return fmt.Errorf("the checkpoint of step %d: %w; resume to go on from step %d", l.saver.step, store.ErrCorrupt, checkpoint.Step+1)
		}
	}
	if err := l.run.Rewind(checkpoint.Step); err != nil {
		return inStep(checkpoint.Step+1, err)
	}
	l.held.drop()
	l.held.Checkpoint = checkpoint
	l.outputs.discard()
	l.steps.restart(checkpoint.Step)
	if !again && checkpoint.Step == 0 && !l.reopened {
		return nil
	}
	return l.chronicle(Event{Kind: Resumed, Step: checkpoint.Step, Reason: reason})
}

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
		result = &store.Result{
			Step: l.held.Step, Stopped: l.steps.stopped, SamplesPerSecond: l.steps.meter.samplesPerSecond(), Metrics: l.held.metrics,
		}
		if len(result.Metrics) == 0 {
			result.Metrics = scalars(l.steps.points)
		}
	}
	l.publishStatus()
	l.held.lease.Retain()
	l.saver.save(l.held, result)
}

func (l *loop) checkpointSaved(s saved) error {
	if s.err != nil {
		return fmt.Errorf("step %d: %w", s.step, s.err)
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

func scalars(points []summary.Point) map[string]float64 {
	values := map[string]float64{}
	for _, point := range points {
		if point.Value.Kind() == summary.KindScalar {
			values[point.Tag] = point.Value.Scalar()
		}
	}
	return values
}
