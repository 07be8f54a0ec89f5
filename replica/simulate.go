package replica

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// Simulation configures [Simulate].
type Simulation struct {
	// Job needs at least its Replicas and Steps. Its inputs are read from their paths.
	Job store.Job
	// From is the checkpoint to go on from. The default is the start.
	From store.Checkpoint
	// Threads to compute on. The default is 1, with which all happens in the calling goroutine.
	// With more, the program is built once for each, as far as there are replicas for them.
	Threads int
	// OnStep receives each step's summaries and the program's own state after it, and ends the
	// simulation with its error. If it is set, the Outcome keeps no Points and no Outputs.
	OnStep func(step int64, points []summary.Point, state Tensors) error
}

// Outcome is what a simulated run ends with.
type Outcome struct {
	State Tensors
	// Points are all summaries, by step and then by tag.
	Points []summary.Point
	// Outputs has an entry for each call of Compute that made any, in order.
	Outputs []Tensors
	// Metrics are as [Program.Metrics] says.
	Metrics map[string]float64
}

// Simulate computes a job with no coordinator, network or run folder, which suits a debugger.
// It gives the bits that any cluster gives.
func Simulate(ctx context.Context, config Simulation, factory Factory) (Outcome, error) {
	if err := protocol.CheckJobSize(config.Job.Replicas, config.Job.Steps); err != nil {
		return Outcome{}, err
	}
	files := map[string]io.ReaderAt{}
	for _, input := range config.Job.Inputs {
		file, err := os.Open(input.Path)
		if err != nil {
			return Outcome{}, err
		}
		defer func() { _ = file.Close() }() // only read
		files[input.Name] = file
	}
	e := &ensemble{}
	defer e.close()
	err := e.build(factory, config.Job, cmp.Or(config.Threads, 1), files)
	if err == nil && config.From.Step > 0 {
		err = e.each(func(i int) error { return e.runners[i].load(config.From.Step, config.From.State) })
	}
	if err != nil {
		return Outcome{}, err
	}
	return config.run(ctx, e)
}

func (s Simulation) run(ctx context.Context, e *ensemble) (end Outcome, err error) {
	first := e.runners[0]
	end.State, e.keepOutputs = first.program.State, s.OnStep == nil
	var points []summary.Point
	for !first.over {
		step := first.step
		if points, err = e.step(ctx); err != nil {
			return Outcome{}, err
		}
		if s.OnStep == nil {
			end.Points = append(end.Points, points...)
		} else if err := s.OnStep(step, points, end.State); err != nil {
			return Outcome{}, err
		}
	}
	own, err := first.metrics()
	end.Metrics, end.Outputs = reduce.Metrics(own, points), e.outputs
	return end, err
}
