package replica

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// Each lane needs its own gradient and packed weights, so the state's size times the lanes
// is limited. A larger model's products keep all the threads busy by themselves.
const maxLaneStateBytes = 256 << 20

// A lane calls the program on one engine, one call at a time.
type lane struct {
	runner   *runner
	engine   *tensor.Engine
	compute  func(*Context) error
	recorder *summary.Recorder
	context  Context
	busy     atomic.Bool // with its subtree of a node that is computed side by side
	interleaving
}

// newLane takes the number of replicas among which a summary chooses.
func (r *runner) newLane(engine *tensor.Engine, compute func(*Context) error, replicas int) *lane {
	return &lane{
		runner: r, engine: engine, compute: compute, context: Context{returned: map[string]bool{}},
		recorder: summary.NewRecorder(summary.RecorderConfig{Replicas: replicas, Every: r.job.Every, Logger: r.logger}),
	}
}

// fork makes a lane for one more Compute. Lanes may ask at once, and the program expects one call at a time.
func (r *runner) fork(engine *tensor.Engine) (l *lane, err error) {
	r.forking.Lock()
	defer r.forking.Unlock()
	err = r.guard(func() error {
		l = r.newLane(engine, r.program.Fork(), r.job.Replicas)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("Fork: %w", err) //nolint:staticcheck // the function's name
	}
	return l, nil
}

// subtree computes the replicas of a node into the reducer, and returns their summaries.
func (l *lane) subtree(node tree.Range, reducer *reduce.Reducer, hooks worker.ComputeHooks) ([]summary.Record, error) {
	if node.Len() == 1 {
		return l.replica(node.From, reducer, hooks)
	}
	if count := l.runner.laneCount(node); count > 1 && l == l.runner.main {
		return l.runner.sideBySide(node, count, reducer, hooks)
	}
	if node.Len() <= min(hooks.Interleave, l.room+1) {
		return l.interleave(node, reducer, hooks)
	}
	leftNode, rightNode := node.Children()
	earlier := hooks
	earlier.Interleave = 0 // no sum is complete before the node's last replicas
	left, err := l.subtree(leftNode, reducer, earlier)
	if err != nil {
		return nil, err
	}
	right, err := l.subtree(rightNode, reducer, hooks)
	if err != nil {
		return nil, err
	}
	return append(left, right...), reducer.Close(l.engine, node)
}

// subtreeWithHelp lets a lane that has finished help with this one's products.
func (l *lane) subtreeWithHelp(node tree.Range, reducer *reduce.Reducer, hooks worker.ComputeHooks) ([]summary.Record, error) {
	l.busy.Store(true)
	defer pool.OfEngine(l.engine).WakeGuest()
	defer l.busy.Store(false)
	return l.subtree(node, reducer, hooks)
}

func (l *lane) replica(id int, reducer *reduce.Reducer, hooks worker.ComputeHooks) ([]summary.Record, error) {
	if hooks.Cancelled != nil && hooks.Cancelled() {
		return nil, worker.ErrCancelled
	}
	c := l.begin(id)
	c.results, c.pause = reducer.Results(id), l.pause
	records, err := l.call(l.compute)
	if err != nil {
		return nil, fmt.Errorf("replica %d: %w", id, err)
	}
	l.noteRoom()
	if c.results.FinishAll(l.engine); c.outputs.Lease != nil && hooks.Output != nil {
		hooks.Output(id, c.outputs)
	}
	return records, nil
}

func (l *lane) begin(id int) *Context {
	r := l.runner
	l.engine.Reset()
	clear(l.context.returned)
	l.context = Context{
		ID: id, Replicas: r.job.Replicas, Step: r.step, Round: r.round, Engine: l.engine,
		Summary: l.recorder.Begin(r.step, id), seed: r.job.Seed, returned: l.context.returned, buffers: r.buffers,
	}
	return &l.context
}

// call runs a function of the program on the context from begin.
func (l *lane) call(function func(*Context) error) ([]summary.Record, error) {
	callErr := l.runner.guard(func() error { return function(&l.context) })
	records, err := l.recorder.End()
	return records, cmp.Or(callErr, l.context.err, err)
}

// laneCount is the most lanes that divide both the threads and a node's replicas evenly.
func (r *runner) laneCount(node tree.Range) int {
	count := 1
	if r.program.Fork == nil || bits.OnesCount(uint(node.Len())) > 1 {
		return count
	}
	for count < node.Len() && r.threads.all.Threads()%(2*count) == 0 && 2*count*r.stateBytes <= maxLaneStateBytes {
		count *= 2
	}
	return count
}

// sideBySide gives each lane a whole subtree, so that no thread waits through another's serial parts.
func (r *runner) sideBySide(node tree.Range, count int, reducer *reduce.Reducer, hooks worker.ComputeHooks) ([]summary.Record, error) {
	engines, err := r.threads.divide(count)
	if err != nil {
		return nil, err
	}
	for _, engine := range engines[len(r.forks[count]):] {
		fork, err := r.fork(engine)
		if err != nil {
			return nil, err
		}
		r.forks[count] = append(r.forks[count], fork)
	}
	hooks.Interleave /= count
	// The first lane borrows the main lane's memory, or else a lone replica, such as an audit's, would need one more lane's worth.
	pool.SwapMemory(engines[0], r.threads.all)
	defer pool.SwapMemory(engines[0], r.threads.all)
	lanes, width := r.forks[count], node.Len()/count
	records, errs := make([][]summary.Record, count), make([]error, count)
	r.threads.all.Parallel(count, 1, func(from, to int) {
		for i := from; i < to; i++ {
			records[i], errs[i] = lanes[i].subtreeWithHelp(tree.Range{From: node.From + i*width, To: node.From + (i+1)*width}, reducer, hooks)
			for _, slower := range lanes { // cores differ in speed from moment to moment
				pool.OfEngine(slower.engine).Help(func() bool { return !slower.busy.Load() })
			}
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return slices.Concat(records...), closeAbove(width, node, reducer, r.threads.all)
}

// closeAbove closes the nodes of a finished subtree that have more than width replicas.
func closeAbove(width int, node tree.Range, reducer *reduce.Reducer, engine *tensor.Engine) error {
	if node.Len() <= width {
		return nil
	}
	left, right := node.Children()
	return cmp.Or(closeAbove(width, left, reducer, engine), closeAbove(width, right, reducer, engine), reducer.Close(engine, node))
}
