package replica

import (
	"fmt"
	"log/slog"

	"github.com/lockstep/lockstep/internal/pool"
	"github.com/lockstep/lockstep/internal/reduce"
	"github.com/lockstep/lockstep/internal/tree"
	"github.com/lockstep/lockstep/summary"
)

// Outcome is what a simulated run ends with.
type Outcome struct {
	State Tensors
	// Points are all summaries, by step and then by tag.
	Points []summary.Point
	// Outputs has an entry for each call of Compute that made any, in order.
	Outputs []Tensors
	// Metrics are those of [Program.Metrics].
	Metrics map[string]float64
}

// Simulate runs a program in the calling goroutine, with no network and no
// files, which suits a debugger. It gives the bits that any cluster gives.
func Simulate(factory Factory, spec Spec) (Outcome, error) {
	if err := spec.checkSize(); err != nil {
		return Outcome{}, err
	}
	threads, err := newThreads(1)
	if err != nil {
		return Outcome{}, err
	}
	defer threads.close()
	r, err := workshop{factory: factory, threads: threads, buffers: &pool.Buffers{}, logger: slog.Default()}.newRunner(spec, nil)
	if err != nil {
		return Outcome{}, err
	}
	end := Outcome{State: r.program.State}
	keep := errand{output: func(_ int, outputs reduce.Partial) { end.Outputs = append(end.Outputs, outputs.Tensors) }}
	for !r.over {
		points, err := r.simulateStep(keep)
		if err != nil {
			return Outcome{}, err
		}
		end.Points = append(end.Points, points...)
	}
	end.Metrics, err = r.metrics()
	return end, err
}

func (r *runner) simulateStep(e errand) ([]summary.Point, error) {
	var records []summary.Record
	for {
		root, err := r.compute(tree.Root(r.spec.Replicas), e)
		if err != nil {
			return nil, err
		}
		total, err := root.Total(r.spec.Replicas)
		if err != nil {
			return nil, fmt.Errorf("step %d: %w", r.step, err)
		}
		done, err := r.apply(total)
		if err != nil {
			return nil, err
		}
		root.Lease.Release()
		records = append(append(records, root.summaries...), done.summaries...)
		if done.endsStep {
			return summary.Combine(records)
		}
	}
}

func (s Spec) checkSize() error {
	if s.Replicas < 1 || s.Replicas > tree.MaxReplicas || s.Steps < 1 {
		return fmt.Errorf("a job needs 1 to %d replicas and a step, not %d and %d", tree.MaxReplicas, s.Replicas, s.Steps)
	}
	return nil
}
