package nn

import (
	"fmt"

	"github.com/lockstep/lockstep/tensor"
)

// A Buffer is a part of a model that follows a statistic of the batches, such as the running mean of a [BatchNorm].
// It is saved with the weights, but has no gradient: keep it out of the [Optimizer], and call [Buffer.Update] once a step.
//
// [Tape.Backward] sends the statistic to the sink as a float64 sum under the buffer's name. That holds
// each entry times the pass's number of rows, and last that number, so the sums of passes can be added up.
type Buffer struct {
	Name   string
	Tensor tensor.Tensor // contiguous float32
	// Momentum is the share of the way to a step's statistic that the buffer moves.
	Momentum float64
}

// Update moves the buffer towards the mean statistic of the passes whose sums are in total. It does nothing if there were none.
func (b Buffer) Update(total map[string]tensor.Tensor) error {
	sent, ok := total[b.Name]
	if !ok {
		return nil
	}
	if err := checkWeight(b.Name, b.Tensor); err != nil {
		return fmt.Errorf("nn: Update: %w", err)
	}
	running := floats(b.Tensor)
	sums, err := tensor.Data[float64](sent)
	switch {
	case err != nil || len(sums) != len(running)+1:
		return fmt.Errorf("nn: Update: buffer %q is %s, but its sums are %s", b.Name, b.Tensor, sent)
	case !(b.Momentum >= 0 && b.Momentum <= 1):
		return fmt.Errorf("nn: Update: buffer %q has the momentum %v, want 0 to 1", b.Name, b.Momentum)
	}
	if rows := sums[len(running)]; rows > 0 {
		for i, old := range running {
			running[i] = float32(float64(float64(old)*(1-b.Momentum)) + float64(sums[i]/rows*b.Momentum))
		}
	}
	return nil
}
