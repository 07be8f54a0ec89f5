package replica

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// maxLaneStateBytes bounds the state times the lanes, as each lane has its own partials and packed
// weights. A larger model's products keep all the threads busy by themselves.
const maxLaneStateBytes = 256 << 20

// A lane calls the program on one engine, one call at a time.
type lane struct {
	*runner
	engine   *tensor.Engine
	compute  func(*Context) error
	recorder *summary.Recorder
	context  Context
}

// newLane takes the number of replicas among which a summary chooses.
func (r *runner) newLane(engine *tensor.Engine, compute func(*Context) error, emitters int) *lane {
	return &lane{
		runner: r, engine: engine, compute: compute, context: Context{returned: map[string]bool{}},
		recorder: summary.NewRecorder(summary.RecorderConfig{Replicas: emitters, Every: r.every, Logger: r.logger}),
	}
}

// laneCount is the most lanes that divide both the threads and a node's replicas evenly.
func (r *runner) laneCount(node tree.Range) int {
	count := 1
	if r.program.Fork == nil || bits.OnesCount(uint(node.Len())) > 1 {
		return count
	}
	for count < node.Len() && r.threads.Threads()%(2*count) == 0 && 2*count*r.stateBytes <= maxLaneStateBytes {
		count *= 2
	}
	return count
}

func (r *runner) lanesOf(count int) ([]*lane, error) {
	engines, err := r.threads.divide(count)
	for err == nil && len(r.forks[count]) < count {
		err = r.guard(func() error {
			r.forks[count] = append(r.forks[count], r.newLane(engines[len(r.forks[count])], r.program.Fork(), r.spec.Replicas))
			return nil
		})
	}
	return r.forks[count], err
}

// sideBySide gives each lane a whole subtree, so that no thread waits through another's serial parts.
func (r *runner) sideBySide(node tree.Range, count int, e errand) (result, error) {
	lanes, err := r.lanesOf(count)
	if err != nil {
		return result{}, fmt.Errorf("step %d: Fork: %w", r.step, err)
	}
	width := node.Len() / count
	part := func(i, span int) tree.Range {
		return tree.Range{From: node.From + i*width, To: node.From + (i+span)*width}
	}
	results, errs := make([]result, count), make([]error, count)
	r.threads.Parallel(count, 1, func(from, to int) {
		for i := from; i < to; i++ {
			results[i], errs[i] = lanes[i].subtree(part(i, 1), e)
		}
	})
	if err := cmp.Or(errs...); err != nil {
		for _, res := range results {
			res.Lease.Release()
		}
		return result{}, err
	}
	for span := 1; span < count; span *= 2 {
		for i := 0; i < count; i += 2 * span {
			if results[i], err = r.main.merge(results[i], results[i+span], part(i+span, span)); err != nil {
				return result{}, err
			}
		}
	}
	return results[0], nil
}

// subtree adds a right child that is a leaf straight into its sibling's partial.
func (l *lane) subtree(node tree.Range, e errand) (result, error) {
	if count := l.laneCount(node); count > 1 && l == l.main {
		return l.sideBySide(node, count, e)
	}
	if node.Len() == 1 {
		return l.replica(node.From, result{Partial: reduce.New(l.buffers)}, e)
	}
	leftNode, rightNode := node.Children()
	left, err := l.subtree(leftNode, e)
	if err != nil {
		return result{}, err
	}
	if rightNode.Len() == 1 {
		return l.replica(rightNode.From, left, e)
	}
	right, err := l.subtree(rightNode, e)
	if err != nil {
		left.Lease.Release()
		return result{}, err
	}
	return l.merge(left, right, rightNode)
}

func (l *lane) merge(left, right result, rightNode tree.Range) (result, error) {
	left.summaries = append(left.summaries, right.summaries...)
	if err := left.MergeOn(l.engine, right.Partial); err != nil {
		return result{}, fmt.Errorf("step %d: %v: %w", l.step, rightNode, err)
	}
	return left, nil
}

func (l *lane) replica(id int, into result, e errand) (result, error) {
	if e.overtaken != nil && e.overtaken() {
		into.Lease.Release()
		return result{}, errOvertaken
	}
	c := l.begin(id)
	c.partial = into.Partial
	records, err := l.finish(l.guard(func() error { return l.compute(c) }))
	if err != nil {
		return result{}, fmt.Errorf("step %d: replica %d: %w", l.step, id, err)
	}
	if c.outputs.Lease != nil && e.output != nil {
		e.output(id, c.outputs)
	}
	into.summaries = append(into.summaries, records...)
	return into, nil
}

func (l *lane) begin(id int) *Context {
	l.engine.Reset()
	clear(l.context.returned)
	l.context = Context{
		ID: id, Replicas: l.spec.Replicas, Step: l.step, Round: l.round, Engine: l.engine,
		Summary: l.recorder.Begin(l.step, id), seed: l.spec.Seed, returned: l.context.returned, buffers: l.buffers,
	}
	return &l.context
}

func (l *lane) finish(callErr error) ([]summary.Record, error) {
	records, err := l.recorder.End()
	return records, cmp.Or(callErr, l.context.err, err)
}
