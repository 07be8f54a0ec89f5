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

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// errOvertaken ends the computing of a node that is no longer needed.
var errOvertaken = errors.New("the round is over")

// runner takes one program through its rounds. It knows nothing of the network.
type runner struct {
	workshop
	spec       Spec
	every      map[string]int64
	program    Program
	names      []string        // of the program's state, sorted
	state      []tensor.Tensor // in that order
	stateBytes int
	main       *lane           // has all the threads
	applier    *lane           // has them too; to its summaries it is the only replica, so both the first and the last
	forks      map[int][]*lane // by how many divide the threads

	step     int64 // of the next round
	round    int
	over     bool // no round is left
	pristine bool // the state is still the factory's

	audits     bool // it checks that Compute leaves the state alone
	roundsHeld int  // since the state was built or loaded

	computing time.Duration // since the last Apply
}

// errand is what the caller of compute wants besides the result. Either function may be nil, and lanes call them at once.
type errand struct {
	overtaken func() bool                         // is asked before each replica
	output    func(replica int, o reduce.Partial) // takes over a replica's outputs
	audited   bool                                // the state is checked even in a round where that is not due
}

// workshop is what a worker lends to each of its programs in turn.
type workshop struct {
	factory Factory
	threads *threads
	buffers *pool.Buffers
	logger  *slog.Logger
}

func (w workshop) newRunner(spec Spec, every map[string]int64) (*runner, error) {
	r := &runner{workshop: w, spec: spec, every: every, step: 1, pristine: true, forks: map[int][]*lane{}}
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
		r.stateBytes += len(r.program.State[name].Bytes())
	}
	r.main = r.newLane(r.threads.Engine, r.program.Compute, r.spec.Replicas)
	r.applier = r.newLane(r.threads.Engine, nil, 1)
	r.threads.freeze(r.state)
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

// subtree is compute without the check.
func (r *runner) subtree(node tree.Range, e errand) (result, error) {
	began := time.Now()
	defer func() { r.computing += time.Since(began) }()
	if e.audited || r.stateCheckDue() {
		return r.checkedSubtree(node, e)
	}
	return r.main.subtree(node, e)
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
	r.roundsHeld++
	r.threads.freeze(nil)
	defer r.threads.freeze(r.state)
	c := r.applier.begin(0)
	c.applying = true
	records, err := r.applier.finish(r.guard(func() error {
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
