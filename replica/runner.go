package replica

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/pool"
	"github.com/lockstep/lockstep/internal/reduce"
	"github.com/lockstep/lockstep/internal/tree"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// errOvertaken ends the computing of a node that is no longer needed.
var errOvertaken = errors.New("the round is over")

// runner takes one program through its rounds. It knows nothing of the network.
type runner struct {
	spec     Spec
	program  Program
	names    []string        // of the program's state, sorted
	state    []tensor.Tensor // in that order
	engine   *tensor.Engine
	buffers  *pool.Buffers
	recorder *summary.Recorder
	logger   *slog.Logger
	context  Context

	step     int64 // of the next round
	round    int
	over     bool // no round is left
	pristine bool // the state is still the factory's

	computing time.Duration // since the last Apply

}

// errand is what the caller of compute wants besides the result. Either function may be nil.
type errand struct {
	overtaken func() bool                         // is asked before each replica
	output    func(replica int, o reduce.Partial) // takes over a replica's outputs
}

// workshop is what a worker lends to each of its programs in turn.
type workshop struct {
	factory Factory
	engine  *tensor.Engine
	buffers *pool.Buffers
	logger  *slog.Logger
}

func (w workshop) newRunner(spec Spec, every map[string]int64) (*runner, error) {
	r := &runner{
		spec: spec, engine: w.engine, buffers: w.buffers, logger: w.logger, step: 1, pristine: true,
		recorder: summary.NewRecorder(summary.RecorderConfig{Replicas: spec.Replicas, Every: every, Logger: w.logger}),
		context:  Context{returned: map[string]bool{}},
	}
	err := r.guard(func() (err error) {
		r.program, err = w.factory(spec)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := r.program.validate(); err != nil {
		return nil, err
	}
	r.names = slices.Sorted(maps.Keys(r.program.State))
	for _, name := range r.names {
		r.state = append(r.state, r.program.State[name])
	}
	r.engine.Thaw()
	r.engine.Freeze(r.state...)
	return r, nil
}

// result is what a worker sends for one node.
type result struct {
	reduce.Partial
	summaries []summary.Record
}

// compute does the next round for the replicas of a node.
func (r *runner) compute(node tree.Range, e errand) (result, error) {
	res, err := r.subtree(node, e)
	if err != nil {
		return result{}, err
	}
	return res, r.checkFinite(node, res)
}

// subtree adds a right child that is a leaf straight into its sibling's partial.
func (r *runner) subtree(node tree.Range, e errand) (result, error) {
	if node.Len() == 1 {
		return r.replica(node.From, result{Partial: reduce.New(r.buffers)}, e)
	}
	leftNode, rightNode := node.Children()
	left, err := r.subtree(leftNode, e)
	if err != nil {
		return result{}, err
	}
	if rightNode.Len() == 1 {
		return r.replica(rightNode.From, left, e)
	}
	right, err := r.subtree(rightNode, e)
	if err != nil {
		left.Lease.Release()
		return result{}, err
	}
	left.summaries = append(left.summaries, right.summaries...)
	if err := left.MergeOn(r.engine, right.Partial); err != nil {
		return result{}, fmt.Errorf("step %d: %v: %w", r.step, rightNode, err)
	}
	return left, nil
}

func (r *runner) replica(id int, into result, e errand) (result, error) {
	if e.overtaken != nil && e.overtaken() {
		into.Lease.Release()
		return result{}, errOvertaken
	}
	c := r.begin(id)
	c.partial = into.Partial
	began := time.Now()
	records, err := r.finish(r.guard(func() error { return r.program.Compute(c) }))
	r.computing += time.Since(began)
	if err != nil {
		return result{}, fmt.Errorf("step %d: replica %d: %w", r.step, id, err)
	}
	if c.outputs.Lease != nil && e.output != nil {
		e.output(id, c.outputs)
	}
	into.summaries = append(into.summaries, records...)
	return into, nil
}

// checkFinite computes the replicas of a result that is not finite again, one by one, to name the first at fault.
func (r *runner) checkFinite(node tree.Range, res result) error {
	name, found := res.NotFinite()
	if !found {
		return nil
	}
	for id := node.From; id < node.To; id++ {
		alone, err := r.subtree(tree.Leaf(id), errand{})
		if err != nil {
			return err
		}
		culprit, found := alone.NotFinite()
		alone.Lease.Release()
		if found {
			return fmt.Errorf("step %d: replica %d: %q is not finite", r.step, id, culprit)
		}
	}
	return fmt.Errorf("step %d: the Sum of %q over %v is not finite", r.step, name, node)
}

// outcome is what became of a round.
type outcome struct {
	verdict
	step           int64
	endsStep, last bool
	summaries      []summary.Record
}

// apply ends the round with its total.
func (r *runner) apply(total Tensors) (outcome, error) {
	r.pristine = false
	r.engine.Thaw()
	defer r.engine.Freeze(r.state...)
	c := r.begin(0)
	c.applying = true
	records, err := r.finish(r.guard(func() error {
		if r.program.Apply == nil {
			return nil
		}
		return r.program.Apply(c, total)
	}))
	if err = cmp.Or(err, r.checkStateInPlace()); err != nil {
		return outcome{}, fmt.Errorf("step %d: Apply: %w", r.step, err)
	}
	done := outcome{verdict: c.verdict, step: r.step, summaries: records}
	if done.nextRound && !done.stop {
		r.round++
		return done, nil
	}
	r.over = done.stop || r.step >= r.spec.Steps
	r.step, r.round = r.step+1, 0
	done.endsStep, done.last = true, r.over
	return done, nil
}

func (r *runner) begin(id int) *Context {
	r.engine.Reset()
	clear(r.context.returned)
	r.context = Context{
		ID: id, Replicas: r.spec.Replicas, Step: r.step, Round: r.round, Engine: r.engine,
		Summary: r.recorder.Begin(r.step, id), seed: r.spec.Seed, returned: r.context.returned, buffers: r.buffers,
	}
	return &r.context
}

func (r *runner) finish(callErr error) ([]summary.Record, error) {
	records, err := r.recorder.End()
	return records, cmp.Or(callErr, r.context.err, err)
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
