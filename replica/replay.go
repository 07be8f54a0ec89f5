package replica

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/pool"
	"github.com/lockstep/lockstep/internal/reduce"
	"github.com/lockstep/lockstep/internal/tree"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// Replay computes a job step by step in this process, on all its cores, and gives the bits that any
// cluster gives. It builds the program once for each core, as far as there are replicas for them.
type Replay struct {
	runners []*runner
	nodes   []tree.Range // of each runner; together they cover the replicas
	threads []*threads
	buffers *pool.Buffers
}

// NewReplay returns a Replay that stands before step 1. every is the job's schedule of summary collections.
func NewReplay(factory Factory, spec Spec, every map[string]int64) (*Replay, error) {
	if err := spec.checkSize(); err != nil {
		return nil, err
	}
	cores := runtime.GOMAXPROCS(0)
	p := &Replay{nodes: divide(spec.Replicas, cores), buffers: &pool.Buffers{Allocate: kernel.Allocate[byte]}}
	for range p.nodes {
		share, err := newThreads((cores + len(p.nodes) - 1) / len(p.nodes))
		if err != nil {
			p.Close()
			return nil, err
		}
		p.threads = append(p.threads, share)
	}
	p.runners = make([]*runner, len(p.nodes))
	err := p.each(func(i int) (err error) {
		shop := workshop{factory: factory, threads: p.threads[i], buffers: p.buffers, logger: slog.Default()}
		p.runners[i], err = shop.newRunner(spec.withOwnReaders(), every)
		return err
	})
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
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

// withOwnReaders keeps one program's reading from moving another's position.
func (s Spec) withOwnReaders() Spec {
	s.Inputs = maps.Clone(s.Inputs)
	for name, input := range s.Inputs {
		input.SectionReader = io.NewSectionReader(input.SectionReader, 0, input.Size())
		s.Inputs[name] = input
	}
	return s
}

// each calls do for every runner at once, and returns the error of the lowest replicas.
func (p *Replay) each(do func(i int) error) error {
	errs := make([]error, len(p.nodes))
	var others sync.WaitGroup
	for i := 1; i < len(errs); i++ {
		others.Go(func() { errs[i] = do(i) })
	}
	errs[0] = do(0)
	others.Wait()
	return cmp.Or(errs...)
}

// Close ends the Replay's threads.
func (p *Replay) Close() {
	for _, share := range p.threads {
		share.close()
	}
}

// Load copies in the state after a step, so that the next is the one after that.
func (p *Replay) Load(step int64, state Tensors) error {
	return p.each(func(i int) error { return p.runners[i].load(step, state) })
}

// State returns the program's own tensors, which the next step changes.
func (p *Replay) State() Tensors { return p.runners[0].program.State }

// Over reports whether the run has ended, at its length or by the program's decision.
func (p *Replay) Over() bool { return p.runners[0].over }

// Metrics returns those of [Program.Metrics], once the run is over.
func (p *Replay) Metrics() (map[string]float64, error) { return p.runners[0].metrics() }

// Step computes the next step, and returns its summaries by tag. Outputs are dropped.
func (p *Replay) Step() ([]summary.Point, error) {
	if p.Over() {
		return nil, fmt.Errorf("the program ends the run at step %d", p.runners[0].step-1)
	}
	var records []summary.Record
	for {
		root, err := p.compute()
		if err != nil {
			return nil, err
		}
		done, err := p.apply(root)
		if err != nil {
			return nil, err
		}
		records = slices.Concat(records, root.summaries, done.summaries)
		if done.endsStep {
			return summary.Combine(records)
		}
	}
}

func (p *Replay) compute() (root result, err error) {
	drop := errand{output: func(_ int, outputs reduce.Partial) { outputs.Lease.Release() }}
	results := make([]result, len(p.nodes))
	err = p.each(func(i int) (err error) {
		results[i], err = p.runners[i].compute(p.nodes[i], drop)
		return err
	})
	if err != nil {
		return result{}, err
	}
	partials := map[tree.Range]reduce.Partial{}
	for i, res := range results {
		partials[p.nodes[i]] = res.Partial
		root.summaries = append(root.summaries, res.summaries...)
	}
	if root.Partial, err = reduce.Cover(partials, tree.Root(p.runners[0].spec.Replicas)); err != nil {
		return result{}, fmt.Errorf("step %d: %w", p.runners[0].step, err)
	}
	return root, nil
}

func (p *Replay) apply(root result) (outcome, error) {
	defer root.Lease.Release()
	total, err := root.Total(p.runners[0].spec.Replicas)
	if err != nil {
		return outcome{}, fmt.Errorf("step %d: %w", p.runners[0].step, err)
	}
	// Apply may change its total, so all but the first get a copy.
	totals := []Tensors{total}
	for range p.runners[1:] {
		own := make(Tensors, len(total))
		for name, t := range total {
			data := root.Lease.Bytes(len(t.Bytes()))
			copy(data, t.Bytes())
			if own[name], err = tensor.FromBytes(t.DType(), data, t.Dims()...); err != nil {
				return outcome{}, err
			}
		}
		totals = append(totals, own)
	}
	outcomes := make([]outcome, len(p.runners))
	err = p.each(func(i int) (err error) {
		outcomes[i], err = p.runners[i].apply(totals[i])
		return err
	})
	return outcomes[0], err
}
