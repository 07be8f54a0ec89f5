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

// A statistic is what a pass has for a buffer that it read.
type statistic struct {
	Buffer
	sums []float64 // as they go to the sink; nil if the pass has not measured it
}

// Buffers returns the buffers that this pass has read, in the order of their first use.
func (t *Tape) Buffers() (buffers []Buffer) {
	for _, s := range t.statistics {
		buffers = append(buffers, s.Buffer)
	}
	return buffers
}

// readBuffer returns the entries of a buffer that must have so many, and its index in the statistics.
func (t *Tape) readBuffer(b Buffer, length int) (entries []float32, index int) {
	if !b.Tensor.Valid() || b.Tensor.Rank() != 1 || len(floats(b.Tensor)) != length {
		t.fail(fmt.Errorf("buffer %q is %s, want contiguous float32[%d]", b.Name, b.Tensor, length))
		return nil, 0
	}
	for index, s := range t.statistics {
		if s.Name == b.Name {
			if !sameMemory(s.Tensor, b.Tensor) {
				t.fail(fmt.Errorf("%q names two different tensors", b.Name))
			}
			return floats(b.Tensor), index
		}
	}
	t.statistics = append(t.statistics, statistic{Buffer: b})
	return floats(b.Tensor), len(t.statistics) - 1
}

// measure adds a statistic of so many rows to a buffer's sums.
func (t *Tape) measure(index, rows int, values []float64) {
	s := &t.statistics[index]
	if s.sums == nil {
		sums := t.hold(t.allocate(tensor.Float64, len(values)+1))
		if s.sums, _ = tensor.Data[float64](sums.Tensor); t.err != nil {
			return
		}
		clear(s.sums)
	}
	for i, value := range values {
		s.sums[i] += float64(value * float64(rows))
	}
	s.sums[len(values)] += float64(rows)
}

// sendStatistics comes before the gradients, so that none of those waits for it.
func (t *Tape) sendStatistics() {
	for _, s := range t.statistics {
		if s.sums == nil {
			continue
		}
		t.dims[0] = len(s.sums)
		acc, add, err := t.sink.Accumulator(s.Name, tensor.Float64, t.dims[:1]...)
		if !t.check(err) {
			return
		}
		total, err := tensor.Data[float64](acc)
		if !t.check(err) {
			return
		}
		if !add {
			clear(total)
		}
		for i := range total {
			total[i] += s.sums[i]
		}
		t.markFinal(s.Name)
	}
}
