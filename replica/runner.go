package replica

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/internal/worker"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

// A runner takes one program through its rounds, for a worker or a simulation. It implements [worker.Program].
type runner struct {
	job         store.Job
	threads     *threads
	buffers     *pool.Buffers
	logger      *slog.Logger
	checksState bool // that Compute leaves the state alone

	program    Program
	names      []string        // of the program's state, sorted
	state      []tensor.Tensor // in that order
	stateBytes int
	main       *lane           // has all the threads
	applier    *lane           // has them too; to its summaries it is the only replica
	forks      map[int][]*lane // by how many divide the threads
	forking    sync.Mutex

	step       int64 // of the next round
	round      int
	over       bool   // no round is left
	roundsHeld int    // since the state was built or loaded
	effort     effort // since the last Apply
}

// effort is time in the program's Compute, and the replicas that were computed in that time.
type effort struct {
	time     time.Duration
	replicas int
}

func newBuffers() *pool.Buffers { return &pool.Buffers{Allocate: kernel.Allocate[byte]} }

func (r *runner) build(factory Factory, inputs map[string]io.ReaderAt) error {
	job := r.job
	spec := Spec{Program: job.Program, Seed: job.Seed, Replicas: job.Replicas, Steps: job.Steps, Settings: job.Settings, Inputs: map[string]Input{}}
	for _, in := range job.Inputs { // each gets a new reader, so that one program's reading moves no other's position
		spec.Inputs[in.Name] = Input{SectionReader: io.NewSectionReader(inputs[in.Name], 0, in.Size), Name: filepath.Base(in.Path), SHA256: in.SHA256}
	}
	if fitted := runfolder.Fitted(job.Program, job.Metadata); fitted != "" {
		spec.Inputs[runfolder.FittedInput] = Input{SectionReader: io.NewSectionReader(strings.NewReader(fitted), 0, int64(len(fitted))), Name: runfolder.FittedInput}
	}
	err := r.guard(func() (err error) {
		r.program, err = factory(spec)
		return err
	})
	if err = cmp.Or(err, r.program.validate()); err != nil {
		return err
	}
	r.step, r.names, r.forks = 1, slices.Sorted(maps.Keys(r.program.State)), map[int][]*lane{}
	for _, name := range r.names {
		r.state = append(r.state, r.program.State[name])
		r.stateBytes += len(r.program.State[name].Bytes())
	}
	r.main, r.applier = r.newLane(r.threads.all, r.program.Compute, job.Replicas), r.newLane(r.threads.all, nil, 1)
	r.threads.freeze(r.state)
	return nil
}

// Compute implements [worker.Program].
func (r *runner) Compute(node tree.Range, hooks worker.ComputeHooks) (wire.Payload, error) {
	if r.stateCheckDue() {
		return r.computeAndCheckState(node, hooks, &r.effort)
	}
	return r.computeAndTime(node, hooks, &r.effort)
}

// computeAndTime also counts the replicas of a node that is cancelled, as their time counts.
func (r *runner) computeAndTime(node tree.Range, hooks worker.ComputeHooks, spent *effort) (wire.Payload, error) {
	var begun atomic.Int64
	cancelled := hooks.Cancelled
	hooks.Cancelled = func() bool {
		if cancelled != nil && cancelled() {
			return true
		}
		begun.Add(1)
		return false
	}
	began := time.Now()
	partial, err := r.compute(node, hooks)
	spent.time, spent.replicas = spent.time+time.Since(began), spent.replicas+int(begun.Load())
	return partial, err
}

func (r *runner) compute(node tree.Range, hooks worker.ComputeHooks) (wire.Payload, error) {
	reducer := reduce.NewReducer(node, r.buffers, hooks.Final)
	summaries, err := r.main.subtree(node, reducer, hooks)
	if err != nil {
		return wire.Payload{}, fmt.Errorf("step %d: %w", r.step, err)
	}
	partial := reducer.Partial()
	partial.Summaries = summaries
	return partial, nil
}

// CheckFinite computes the replicas of a partial that is not finite again, one by one, to name the first at fault.
func (r *runner) CheckFinite(node tree.Range, partial wire.Payload) error {
	name, found := reduce.NotFinite(partial.Tensors)
	if !found {
		return nil
	}
	for id := node.From; id < node.To; id++ {
		alone, err := r.compute(tree.Leaf(id), worker.ComputeHooks{})
		if err != nil {
			return err
		}
		if name, found := reduce.NotFinite(alone.Tensors); found {
			return fmt.Errorf("step %d: replica %d: %q is not finite", r.step, id, name)
		}
		alone.Lease.Release()
	}
	return fmt.Errorf("step %d: the Sum of %q over %v is not finite", r.step, name, node)
}

// Apply implements [worker.Program].
func (r *runner) Apply(total map[string]tensor.Tensor) (report protocol.Applied, summaries wire.Payload, err error) {
	began := time.Now()
	r.threads.freeze(nil)
	defer r.threads.freeze(r.state)
	c := r.applier.begin(0)
	c.applying = true
	summaries.Summaries, err = r.applier.call(func(c *Context) error {
		if r.program.Apply == nil {
			return nil
		}
		return r.program.Apply(c, total)
	})
	if err = cmp.Or(err, r.checkStateInPlace()); err != nil {
		return report, summaries, fmt.Errorf("step %d: Apply: %w", r.step, err)
	}
	report = protocol.Applied{
		Step: r.step, Stopped: c.requests.stop, Samples: int64(c.requests.samples),
		Computing: r.effort.time, Replicas: r.effort.replicas, Applying: time.Since(began),
	}
	r.roundsHeld, r.round, r.effort = r.roundsHeld+1, r.round+1, effort{}
	if report.EndsStep = report.Stopped || !c.requests.nextRound; report.EndsStep {
		report.Last = report.Stopped || r.step >= r.job.Steps
		r.step, r.round, r.over = r.step+1, 0, report.Last
	}
	return report, summaries, nil
}

// guard turns a panic of the program into an error. The stack goes to the log, to keep the error to a line.
func (r *runner) guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			r.logger.Error("the program panicked", "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return call()
}
