// Package reduce combines what replicas return, along the replica tree.
//
// A worker's threads, the owners of an all-reduce's shards and the coordinator all
// add with addAlongTree, so a total has the same bits however the work was divided.
// A sum has the dtype of its terms, and is rounded to that at every node.
package reduce

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/pool"
	loops "github.com/lockstep/lockstep/internal/compute/vector"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/tensor"
)

// A Term is the combined result of one node's replicas, under one key. A replica
// that returns nothing under a key takes no part in that key's result.
type Term struct {
	Node  tree.Range
	DType tensor.DType
	Dims  []int
	Data  []byte      // of the whole tensor, or of one shard
	Lease *pool.Lease // of Data
}

// newTerm returns a term with a lease of its own. Its bytes hold anything.
func newTerm(buffers *pool.Buffers, node tree.Range, dtype tensor.DType, dims []int) (Term, error) {
	size, err := tensor.SizeOf(dtype, dims...)
	if err != nil {
		return Term{}, err
	}
	term := Term{Node: node, DType: dtype, Dims: dims, Lease: buffers.Lease()}
	if term.Data = term.Lease.Bytes(size); dtype == tensor.Bool {
		clear(term.Data) // used memory holds bytes that are no bools
	}
	return term, nil
}

func (t Term) tensor() (tensor.Tensor, error) { return tensor.FromBytes(t.DType, t.Data, t.Dims...) }

// vector views bytes as elements, which have no shape if they are a shard's.
func vector(dtype tensor.DType, data []byte) (tensor.Tensor, error) {
	return tensor.FromBytes(dtype, data, len(data)/dtype.Size())
}

// checkFit reports why a tensor cannot be combined with a term of earlier replicas.
func (t Term) checkFit(key string, dtype tensor.DType, dims []int) error {
	fits := slices.Equal(t.Dims, dims)
	if IsConcat(key) {
		if len(dims) == 0 {
			return fmt.Errorf("%s: a scalar has no rows", Describe(key))
		}
		fits = len(t.Dims) > 0 && slices.Equal(t.Dims[1:], dims[1:])
	}
	if !fits || t.DType != dtype {
		return fmt.Errorf("%s: %v %v does not fit the %v %v of earlier replicas", Describe(key), dtype, slices.Clone(dims), t.DType, t.Dims)
	}
	return nil
}

func checkTerms(key string, terms []Term) error {
	for _, term := range terms {
		if err := terms[0].checkFit(key, term.DType, term.Dims); err != nil {
			return fmt.Errorf("%v: %w", term.Node, err)
		}
	}
	return nil
}

// An adder combines the terms of one key entry by entry.
type adder struct {
	key     string
	buffers *pool.Buffers
	engine  *tensor.Engine // may be nil
}

// addAlongTree combines terms, which lie under node in replica order, as the tree prescribes.
// It returns a lone term's own bytes, and otherwise dst, which may be the first term's bytes.
func (a adder) addAlongTree(dst []byte, node tree.Range, terms []Term) ([]byte, error) {
	if len(terms) == 1 {
		return terms[0].Data, nil
	}
	leftNode, rightNode := node.Children()
	split := slices.IndexFunc(terms, func(t Term) bool { return rightNode.Contains(t.Node) })
	if split < 0 {
		return a.addAlongTree(dst, leftNode, terms)
	} else if split == 0 {
		return a.addAlongTree(dst, rightNode, terms)
	}
	left, err := a.addAlongTree(dst, leftNode, terms[:split])
	if err != nil {
		return nil, err
	}
	var scratch Term
	if len(terms[split:]) > 1 {
		if scratch, err = newTerm(a.buffers, rightNode, terms[0].DType, []int{len(dst) / terms[0].DType.Size()}); err != nil {
			return nil, err
		}
		defer scratch.Lease.Release()
	}
	right, err := a.addAlongTree(scratch.Data, rightNode, terms[split:])
	if err != nil {
		return nil, err
	}
	var operands [3]tensor.Tensor
	for i, data := range [][]byte{dst, left, right} {
		if operands[i], err = vector(terms[0].DType, data); err != nil {
			return nil, err
		}
	}
	return dst, a.into(operands[0], operands[1], operands[2])
}

func (a adder) into(dst, left, right tensor.Tensor) (err error) {
	switch op := Op(a.key[0]); {
	case op == Min:
		err = tensor.MinimumInto(dst, left, right)
	case op == Max:
		err = tensor.MaximumInto(dst, left, right)
	case dst.DType() == tensor.Float32 && right.IsContiguous():
		addOnThreads(a.engine, loops.Add, dst, left, right)
	case dst.DType() == tensor.BFloat16 && right.IsContiguous():
		addOnThreads(a.engine, loops.AddBFloat16, dst, left, right)
	default:
		err = tensor.AddInto(dst, left, right)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", Describe(a.key), err)
	}
	return nil
}

// addOnThreads runs a loop over contiguous tensors, on the engine's threads if there is one.
func addOnThreads[T float32 | uint16](engine *tensor.Engine, add func(dst, a, b []T), dst, left, right tensor.Tensor) {
	sums, x, y := entries[T](dst), entries[T](left), entries[T](right)
	if engine == nil || engine.Threads() == 1 {
		add(sums, x, y)
		return
	}
	engine.Parallel(len(sums), grain, func(from, to int) { add(sums[from:to], x[from:to], y[from:to]) })
}

// grain is the number of entries that repay handing them to another thread.
const grain = 1 << 14

// entries views a contiguous tensor as the vector loops take it, which for a bfloat16 is its bits.
func entries[T float32 | uint16](t tensor.Tensor) []T {
	flat, _ := vector(tensor.DTypeOf[T](), t.Bytes()) // the caller has checked the dtype
	data, _ := tensor.Data[T](flat)
	return data
}

// concat puts whole terms end to end, in a new term for node.
func concat(buffers *pool.Buffers, node tree.Range, terms []Term) (Term, error) {
	dims := slices.Clone(terms[0].Dims)
	for _, term := range terms[1:] {
		dims[0] += term.Dims[0]
	}
	joined, err := newTerm(buffers, node, terms[0].DType, dims)
	rest := joined.Data
	for _, term := range terms {
		rest = rest[copy(rest, term.Data):]
	}
	return joined, err
}
