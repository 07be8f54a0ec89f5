package coordinator

import (
	"fmt"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/store"
)

// checkpoints are written one after another, while steps go on.
type checkpoints struct {
	writing sync.WaitGroup
	done    chan savedCheckpoint // has room for all that the planner starts at once
	step    int64                // of the last that is on disk
	result  store.Result         // once the final one is

	reopened bool // the run has had workers under an earlier coordinator
	restored bool // an incarnation has begun
}

type savedCheckpoint struct {
	step   int64
	result *store.Result
	err    error
}

// useState sends a worker's state to the joiners, and begins to save it if a checkpoint is due.
func (l *loop) useState(use planner.UseState) error {
	state, _ := use.State.Body.(protocol.State)
	payload := wire.PayloadOf(use.State)
	if state.Step != l.step.number-1 {
		return fmt.Errorf("step %d: a worker sent the state after step %d", l.step.number-1, state.Step)
	}
	payload.Summaries = nil
	l.workers.sendToEach(use.Joiners, protocol.Message{Stamp: use.State.Stamp, Body: protocol.Load{Step: state.Step}, Payload: payload})
	if !use.Checkpoint {
		payload.Lease.Release()
		return nil
	}
	// Nil weights would mean all of the state, where the worker meant none.
	checkpoint := store.Checkpoint{Step: state.Step, State: payload.Tensors, Weights: append([]string{}, state.Weights...)}
	var result *store.Result
	if use.Final {
		l.waiting.ending = true
		result = &store.Result{
			Step: state.Step, Stopped: l.lastStep.stopped, SamplesPerSecond: l.meter.samplesPerSecond(),
			Metrics: reduce.Metrics(state.Metrics, l.lastStep.points),
		}
	}
	l.publishStatus()
	l.checkpoints.writing.Wait()
	l.checkpoints.writing.Go(func() {
		defer payload.Lease.Release()
		if result != nil {
			result.WeightsSHA256 = checkpoint.WeightsSHA256()
		}
		l.checkpoints.done <- savedCheckpoint{step: state.Step, result: result, err: l.run.SaveCheckpoint(checkpoint, result)}
	})
	return nil
}

func (l *loop) checkpointSaved(saved savedCheckpoint) error {
	if saved.err != nil {
		return inStep(saved.step, saved.err)
	}
	if l.checkpoints.step = saved.step; saved.result != nil {
		l.checkpoints.result = *saved.result
	}
	if err := l.coordinator.announceAndStore(Event{Kind: Checkpoint, Step: saved.step}); err != nil {
		return err
	}
	defer l.sayWhatIsAwaited()
	return l.handle(planner.Saved{})
}

// restore takes the run back to its last checkpoint, or to its start.
func (l *loop) restore(r planner.Restore) (err error) {
	checkpoint, again := l.coordinator.start, l.checkpoints.restored
	l.coordinator.start, l.checkpoints.restored = store.Checkpoint{}, true
	if again {
		if checkpoint, _, err = l.run.LoadCheckpoint(); err != nil {
			return err
		}
		if checkpoint.Step != l.checkpoints.step {
			return fmt.Errorf("the checkpoint of step %d: %w; resume to go on from step %d", l.checkpoints.step, store.ErrCorrupt, checkpoint.Step+1)
		}
	}
	if err := l.run.Rewind(checkpoint.Step); err != nil {
		return inStep(checkpoint.Step+1, err)
	}
	l.lastStep, l.step = finishedStep{}, step{number: checkpoint.Step + 1, began: time.Now()}
	l.meter.start(l.step.began)
	if again || checkpoint.Step > 0 || l.checkpoints.reopened {
		err = l.coordinator.announceAndStore(Event{Kind: Resumed, Step: checkpoint.Step, Reason: r.Reason})
	}
	l.workers.sendToEach(r.Members, protocol.Message{Stamp: r.Stamp, Body: protocol.Load{Step: checkpoint.Step}, Payload: wire.Payload{Tensors: checkpoint.State}})
	return err
}
