package replica

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/internal/worker"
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
	// More are used as a worker uses them: see [Program.Fork].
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
		if files[input.Name] = file; runfolder.Fitted(config.Job.Program, config.Job.Metadata) != "" {
			// The program may cache what it makes of the file under the fingerprint, which must then be true.
			files[input.Name] = inputfile.Lazy(func() (io.ReaderAt, error) { return inputfile.Confirm(file, input.Size, input.SHA256) })
		}
	}
	threads, err := newThreads(cmp.Or(config.Threads, 1))
	if err != nil {
		return Outcome{}, err
	}
	defer threads.close()
	r := &runner{job: config.Job, threads: threads, buffers: newBuffers(), logger: slog.Default()}
	if err = r.build(factory, files); err == nil && config.From.Step > 0 {
		err = r.restore(config.From)
	}
	if err != nil {
		return Outcome{}, err
	}
	return config.run(ctx, r)
}

func (s Simulation) run(ctx context.Context, r *runner) (end Outcome, err error) {
	end.State = r.program.State
	var records []summary.Record
	var points []summary.Point
	for !r.over {
		if ctx.Err() != nil {
			return Outcome{}, context.Cause(ctx)
		}
		step := r.step
		summaries, err := s.round(r, &end)
		if err != nil {
			return Outcome{}, err
		}
		if records = append(records, summaries...); r.step == step {
			continue
		}
		if points, err = summary.Combine(records); err != nil {
			return Outcome{}, err
		}
		if records = nil; s.OnStep == nil {
			end.Points = append(end.Points, points...)
		} else if err := s.OnStep(step, points, end.State); err != nil {
			return Outcome{}, err
		}
	}
	own, err := r.metrics()
	end.Metrics = reduce.Metrics(own, points)
	return end, err
}

// round does what a lone worker and its coordinator would, and returns the round's summaries.
func (s Simulation) round(r *runner, end *Outcome) ([]summary.Record, error) {
	root, outputs := tree.Root(r.job.Replicas), make([]wire.Payload, r.job.Replicas)
	partial, err := r.Compute(root, worker.ComputeHooks{Output: func(replica int, o wire.Payload) { outputs[replica] = o }})
	if err = cmp.Or(err, r.CheckFinite(root, partial)); err != nil {
		return nil, err
	}
	defer partial.Lease.Release()
	for _, o := range outputs {
		if s.OnStep == nil && o.Lease != nil {
			end.Outputs = append(end.Outputs, o.Tensors)
		} else {
			o.Lease.Release()
		}
	}
	total, err := reduce.AddPartials(r.job.Replicas, r.buffers, map[tree.Range]wire.Payload{root: partial})
	if err != nil {
		return nil, fmt.Errorf("step %d: %w", r.step, err)
	}
	defer total.Lease.Release()
	_, applied, err := r.Apply(total.Tensors)
	return append(partial.Summaries, applied.Summaries...), err
}
