package replica

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// An ensemble is a simulation's copies of a program, which divide the replicas as workers would.
type ensemble struct {
	runners []*runner
	nodes   []tree.Range // of each runner; together they cover the replicas
	threads []*threads

	keepOutputs bool
	outputs     []Tensors
}

func (e *ensemble) build(factory Factory, job store.Job, cores int, inputs map[string]io.ReaderAt) error {
	if cores < 1 || cores > tensor.MaxThreads {
		return fmt.Errorf("a simulation has 1 to %d threads, not %d", tensor.MaxThreads, cores)
	}
	e.nodes = divide(job.Replicas, cores)
	for range e.nodes {
		share, err := newThreads((cores + len(e.nodes) - 1) / len(e.nodes))
		if err != nil {
			return err
		}
		e.threads = append(e.threads, share)
	}
	buffers := &pool.Buffers{Allocate: kernel.Allocate[byte]}
	e.runners = make([]*runner, len(e.nodes))
	return e.each(func(i int) (err error) {
		shop := workshop{factory: factory, threads: e.threads[i], buffers: buffers, logger: slog.Default()}
		e.runners[i], err = shop.newRunner(specOf(job, inputs), job.Every)
		return err
	})
}

// divide splits the tree's largest node until there are parts, or only leaves.
func divide(replicas, parts int) []tree.Range {
	nodes := []tree.Range{tree.Root(replicas)}
	for len(nodes) < min(parts, replicas) {
		largest := slices.MaxFunc(nodes, func(a, b tree.Range) int { return a.Len() - b.Len() })
		left, right := largest.Children()
		at := slices.Index(nodes, largest)
		nodes = slices.Replace(nodes, at, at+1, left, right)
	}
	return nodes
}

// each calls do for every runner at once, and returns the error of the lowest replicas.
func (e *ensemble) each(do func(i int) error) error {
	errs := make([]error, len(e.nodes))
	var others sync.WaitGroup
	for i := 1; i < len(errs); i++ {
		others.Go(func() { errs[i] = do(i) })
	}
	errs[0] = do(0)
	others.Wait()
	return cmp.Or(errs...)
}

func (e *ensemble) close() {
	for _, share := range e.threads {
		share.close()
	}
}

// step computes the next step, and returns its summaries by tag.
func (e *ensemble) step(ctx context.Context) ([]summary.Point, error) {
	var records []summary.Record
	for ctx.Err() == nil {
		root, err := e.compute()
		if err != nil {
			return nil, err
		}
		done, err := e.apply(root)
		if err != nil {
			return nil, err
		}
		records = slices.Concat(records, root.summaries, done.summaries)
		if done.endsStep {
			return summary.Combine(records)
		}
	}
	return nil, context.Cause(ctx)
}

func (e *ensemble) compute() (root result, err error) {
	results, outputs := make([]result, len(e.nodes)), make([]reduce.Partial, e.runners[0].spec.Replicas)
	err = e.each(func(i int) (err error) {
		results[i], err = e.runners[i].compute(e.nodes[i], errand{output: func(replica int, o reduce.Partial) { outputs[replica] = o }})
		return err
	})
	if err != nil {
		return result{}, err
	}
	for _, o := range outputs {
		if e.keepOutputs && o.Lease != nil {
			e.outputs = append(e.outputs, o.Tensors)
		} else {
			o.Lease.Release()
		}
	}
	partials := map[tree.Range]reduce.Partial{}
	for i, res := range results {
		partials[e.nodes[i]] = res.Partial
		root.summaries = append(root.summaries, res.summaries...)
	}
	if root.Partial, err = reduce.Cover(partials, tree.Root(e.runners[0].spec.Replicas)); err != nil {
		return result{}, fmt.Errorf("step %d: %w", e.runners[0].step, err)
	}
	return root, nil
}

func (e *ensemble) apply(root result) (outcome, error) {
	defer root.Lease.Release()
	total, err := root.Total(e.runners[0].spec.Replicas)
	if err != nil {
		return outcome{}, fmt.Errorf("step %d: %w", e.runners[0].step, err)
	}
	// Apply may change its total, so all but the first get a copy.
	totals := []Tensors{total}
	for range e.runners[1:] {
		own, err := totals[0].copyInto(root.Lease)
		if err != nil {
			return outcome{}, err
		}
		totals = append(totals, own)
	}
	outcomes := make([]outcome, len(e.runners))
	err = e.each(func(i int) (err error) {
		outcomes[i], err = e.runners[i].apply(totals[i])
		return err
	})
	return outcomes[0], err
}
