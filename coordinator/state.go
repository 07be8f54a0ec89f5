package coordinator

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/store"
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
