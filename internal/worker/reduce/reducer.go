package reduce

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/tensor"
)

// A Reducer adds up the replicas of one node while they are being computed, on any number of lanes.
//
// Each tensor climbs the tree by itself. A term waits at its node until its sibling is final too, and
// whichever lane finishes the second adds the two. So a sum is often complete before its last replica is.
type Reducer struct {
	root    tree.Range
	buffers *pool.Buffers
	onFinal func(key string, term Term)

	mu      sync.Mutex
	keys    map[string]bool // all so far
	waiting map[tree.Range]map[string]Term
	partial wire.Payload
	err     error
}

// NewReducer returns a reducer for the replicas of root. Unless onFinal is nil, lanes call it for each complete sum.
func NewReducer(root tree.Range, buffers *pool.Buffers, onFinal func(key string, term Term)) *Reducer {
	return &Reducer{
		root: root, buffers: buffers, onFinal: onFinal, keys: map[string]bool{},
		waiting: map[tree.Range]map[string]Term{}, partial: wire.Payload{Tensors: map[string]tensor.Tensor{}, Lease: buffers.Lease()},
	}
}

// Partial returns the node's tensors by key, once every node has been closed.
func (r *Reducer) Partial() wire.Payload { return r.partial }

// Close says that all replicas of an inner node have finished, and that its children are closed.
// Terms that still wait there have no sibling, and move on. The error is that of any addition so far.
func (r *Reducer) Close(engine *tensor.Engine, node tree.Range) error {
	left, right := node.Children()
	r.mu.Lock()
	alone := []map[string]Term{r.waiting[left], r.waiting[right]}
	delete(r.waiting, left)
	delete(r.waiting, right)
	r.mu.Unlock()
	for _, terms := range alone {
		for key, term := range terms {
			term.Node = node
			r.climb(engine, key, term)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// climb takes a final term as far up the tree as its siblings allow.
func (r *Reducer) climb(engine *tensor.Engine, key string, term Term) {
	for term.Node != r.root {
		parent := r.root.Parent(term.Node)
		pair, complete := r.pair(key, parent, term)
		if !complete {
			return
		}
		var err error
		if term, err = r.merge(engine, key, parent, pair); err != nil {
			r.mu.Lock()
			r.err = cmp.Or(r.err, err)
			r.mu.Unlock()
			return
		}
	}
	r.mu.Lock()
	r.partial.Tensors[key], _ = term.tensor() // its bytes were made for its shape
	r.partial.Lease.Hold(term.Lease)
	r.mu.Unlock()
	if term.Lease.Release(); r.onFinal != nil {
		r.onFinal(key, term)
	}
}

// pair returns the terms of both children of parent, or else leaves the term there to wait.
func (r *Reducer) pair(key string, parent tree.Range, term Term) (pair []Term, complete bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	left, right := parent.Children()
	if sibling, ok := r.take(key, left); ok {
		return []Term{sibling, term}, true
	} else if sibling, ok := r.take(key, right); ok {
		return []Term{term, sibling}, true
	}
	if r.waiting[term.Node] == nil {
		r.waiting[term.Node] = map[string]Term{}
	}
	r.waiting[term.Node][key] = term
	return nil, false
}

func (r *Reducer) take(key string, node tree.Range) (Term, bool) {
	term, ok := r.waiting[node][key]
	delete(r.waiting[node], key)
	return term, ok
}

func (r *Reducer) merge(engine *tensor.Engine, key string, parent tree.Range, pair []Term) (Term, error) {
	if err := checkTerms(key, pair); err != nil {
		return Term{}, err
	}
	defer pair[1].Lease.Release()
	if IsConcat(key) {
		defer pair[0].Lease.Release()
		return concat(r.buffers, parent, pair)
	}
	sum := pair[0]
	_, err := adder{key, r.buffers, engine}.addAlongTree(sum.Data, parent, pair)
	sum.Node = parent
	return sum, err
}

// Results collects what one call of Compute returns.
type Results struct {
	reducer *Reducer
	leaf    tree.Range
	open    map[string]Term // by key; the program may still write to them
}

// Results begins a replica of the node.
func (r *Reducer) Results(replica int) *Results {
	return &Results{reducer: r, leaf: tree.Leaf(replica), open: map[string]Term{}}
}

// Accumulator returns the tensor for the replica's result called name, and whether that holds a value to add to.
// A right leaf adds straight into its sibling, which saves a tensor and a pass over it.
func (s *Results) Accumulator(op Op, name string, dtype tensor.DType, dims []int) (acc tensor.Tensor, add bool, err error) {
	r, key, term := s.reducer, string(op)+name, Term{}
	r.mu.Lock()
	r.keys[key] = true
	tooMany := len(r.keys) > protocol.MaxTensors
	if s.leaf != r.root && !IsConcat(key) {
		parent := r.root.Parent(s.leaf)
		left, _ := parent.Children()
		term, add = r.take(key, left)
		term.Node = parent
	}
	r.mu.Unlock()
	switch {
	case tooMany:
		err = ErrTooManyTensors
	case add:
		err = term.checkFit(key, dtype, dims)
	default:
		term, err = newTerm(r.buffers, s.leaf, dtype, slices.Clone(dims))
	}
	if err != nil {
		return tensor.Tensor{}, false, err
	}
	s.open[key] = term
	acc, err = term.tensor()
	return acc, add, err
}

// Add takes a copy of t as the replica's result.
func (s *Results) Add(op Op, name string, t tensor.Tensor) error {
	if !t.Valid() {
		return errors.New("a result needs a name and a tensor")
	}
	key := string(op) + name
	acc, add, err := s.Accumulator(op, name, t.DType(), t.Dims())
	switch {
	case err != nil:
		return err
	case add:
		return adder{key: key}.into(acc, acc, t)
	case op == Concat:
		if err := s.open[key].checkFit(key, t.DType(), t.Dims()); err != nil {
			return err
		}
		pair, err := tensor.FromSlice([]int64{int64(s.leaf.From), int64(t.Dim(0))}, 1, 2)
		if err = cmp.Or(err, s.Add(lengths, name, pair)); err != nil {
			return err
		}
	}
	return tensor.Copy(acc, t)
}

// Finish says that the replica's result called name is final. It may add on the engine's threads.
func (s *Results) Finish(engine *tensor.Engine, name string) {
	for _, op := range []Op{Sum, Min, Max, Concat, lengths} {
		if key := string(op) + name; s.open[key].Lease != nil {
			s.reducer.climb(engine, key, s.open[key])
			delete(s.open, key)
		}
	}
}

// FinishAll ends the replica.
func (s *Results) FinishAll(engine *tensor.Engine) {
	for _, key := range slices.Sorted(maps.Keys(s.open)) {
		s.reducer.climb(engine, key, s.open[key])
	}
}
