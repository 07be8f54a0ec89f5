package reduce

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/tensor"
)

// A Total is a round's result over all replicas, filled shard by shard. Its terms are only read.
// In an all-reduce each worker adds its own shards and places the others. The coordinator owns every shard.
type Total struct {
	root    tree.Range
	buffers *pool.Buffers
	tensors map[string]Term // by key
	lease   *pool.Lease
}

// NewTotal returns an empty total.
func NewTotal(replicas int, buffers *pool.Buffers) *Total {
	return &Total{root: tree.Root(replicas), buffers: buffers, tensors: map[string]Term{}, lease: buffers.Lease()}
}

// Add combines all the terms of one shard, which begins at the byte offset, and checks that the result is finite.
// It returns the total's whole tensor for the key.
func (t *Total) Add(key string, offset int, terms []Term) (whole Term, err error) {
	slices.SortFunc(terms, func(a, b Term) int { return a.Node.From - b.Node.From })
	if err := t.check(key, terms); err != nil {
		return Term{}, err
	}
	first, sum := terms[0], terms[0].Data
	switch size, _ := tensor.SizeOf(first.DType, first.Dims...); {
	case len(terms) == 1 && len(first.Data) == size: // so a lone worker copies nothing
		err = t.keep(key, first)
	case IsConcat(key):
		if whole, err = concat(t.buffers, t.root, terms); err == nil {
			sum, err = whole.Data, t.keep(key, whole)
			whole.Lease.Release()
		}
	default:
		if sum, err = t.Place(key, first.DType, first.Dims, offset, len(first.Data)); err == nil {
			var result []byte
			if result, err = (adder{key: key, buffers: t.buffers}).addAlongTree(sum, t.root, terms); len(terms) == 1 {
				copy(sum, result)
			}
		}
	}
	if err != nil {
		return Term{}, err
	}
	if values, err := vector(first.DType, sum); err != nil || !tensor.AllFinite(values) {
		return Term{}, fmt.Errorf("the %v of %q over all replicas is not finite", Op(key[0]), key[1:])
	}
	return t.tensors[key], nil
}

// check refuses terms that honest workers never send, and those that do not fit together.
func (t *Total) check(key string, terms []Term) error {
	if err := checkKey(key); err != nil {
		return err
	}
	for i, term := range terms {
		if !tree.IsNode(t.root.To, term.Node) || i > 0 && term.Node.From < terms[i-1].Node.To {
			return fmt.Errorf("%s: %v is no subtree, or came twice", Describe(key), term.Node)
		}
	}
	return checkTerms(key, terms)
}

func (t *Total) keep(key string, whole Term) error {
	if earlier, placed := t.tensors[key]; placed {
		return fmt.Errorf("%s came twice, as %v %v and as %v %v", Describe(key), earlier.DType, earlier.Dims, whole.DType, whole.Dims)
	} else if len(t.tensors) == protocol.MaxTensors {
		return ErrTooManyTensors
	}
	t.tensors[key] = whole
	t.lease.Hold(whole.Lease)
	return nil
}

// Place returns the memory of one shard of the total.
func (t *Total) Place(key string, dtype tensor.DType, dims []int, offset, size int) ([]byte, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	whole, placed := t.tensors[key]
	if !placed {
		var err error
		if whole, err = newTerm(t.buffers, t.root, dtype, dims); err != nil {
			return nil, err
		}
		defer whole.Lease.Release()
		if err := t.keep(key, whole); err != nil {
			return nil, err
		}
	}
	if err := whole.checkFit(key, dtype, dims); err != nil {
		return nil, err
	}
	if offset < 0 || size > len(whole.Data)-offset || offset%dtype.Size() != 0 {
		return nil, fmt.Errorf("%s has no shard of %d bytes at %d", Describe(key), size, offset)
	}
	return whole.Data[offset:][:size], nil
}

// AddPartials makes the total of partials that cover the replicas, with each tensor as one shard.
func AddPartials(replicas int, buffers *pool.Buffers, partials map[tree.Range]wire.Payload) (wire.Payload, error) {
	t, terms := NewTotal(replicas, buffers), map[string][]Term{}
	for node, p := range partials {
		for key, x := range p.Tensors {
			terms[key] = append(terms[key], Term{Node: node, DType: x.DType(), Dims: x.Dims(), Data: x.Bytes(), Lease: p.Lease})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(terms)) {
		if _, err := t.Add(key, 0, terms[key]); err != nil {
			return wire.Payload{}, err
		}
	}
	return t.Named()
}

// Named returns the complete total under the names that Apply knows. It fails if replicas combined one name in two ways.
func (t *Total) Named() (wire.Payload, error) {
	named := wire.Payload{Tensors: make(map[string]tensor.Tensor, len(t.tensors)), Lease: t.lease}
	for _, key := range slices.Sorted(maps.Keys(t.tensors)) {
		op, name := Op(key[0]), key[1:]
		x, err := t.tensors[key].tensor()
		if rows := t.tensors[string(Concat)+name].Dims; IsConcat(key) && (rows == nil || t.tensors[string(lengths)+name].Dims == nil) {
			err = errors.New("it lacks its rows or their counts")
		} else if op == lengths && err == nil {
			x, err = rowSplits(x, t.root.To, rows[0])
			name += RowSplitsSuffix
		}
		if err != nil {
			return named, fmt.Errorf("%s: %w", Describe(key), err)
		} else if named.Tensors[name].Valid() {
			return named, fmt.Errorf("replicas return %q by %v and in another way too", name, op)
		}
		named.Tensors[name] = x
	}
	return named, nil
}
