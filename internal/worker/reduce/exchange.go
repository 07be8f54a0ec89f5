package reduce

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/tensor"
)

// sliceUnit is the elements by which tensors are divided, so that a small one goes to one owner whole.
const sliceUnit = 1024

// Share is one owner's part of a partial, or of the total.
type Share struct {
	// Slices has a vector for each Sum, Min and Max of which the owner has a part, and all of a partial's Concats.
	Slices map[string]tensor.Tensor
	// Dims are those of the tensors that the vectors are cut from.
	Dims  map[string][]int
	Lease *pool.Lease
}

// Exchange is one worker's side of a direct exchange. Each worker owns a slice of
// every tensor. It gets that share of every node's partial, combines them along
// the tree, and passes the result to all the others. Partials are only read.
type Exchange struct {
	replicas, owners, self int

	cover  tree.Cover
	shares map[tree.Range]Share // ours, of each node
	heard  []bool               // by owner: its slices are in total
	absent int                  // owners not heard from
	total  Partial
}

// NewExchange begins an exchange as the owner self among so many.
func NewExchange(replicas, owners, self int, buffers *pool.Buffers) (*Exchange, error) {
	if self < 0 || self >= owners {
		return nil, fmt.Errorf("there is no owner %d among %d", self, owners)
	}
	return &Exchange{
		replicas: replicas, owners: owners, self: self,
		shares: map[tree.Range]Share{}, heard: make([]bool, owners), absent: owners, total: New(buffers),
	}, nil
}

// bounds are the elements of a tensor that an owner has. Owners are rotated by
// the key, or the last would get every small tensor.
func (x *Exchange) bounds(key string, length, owner int) (from, to int, owned bool) {
	part := (owner + int(xxhash.Sum64String(key)%uint64(x.owners))) % x.owners
	units := (length + sliceUnit - 1) / sliceUnit
	from, to = units*part/x.owners*sliceUnit, min(length, units*(part+1)/x.owners*sliceUnit)
	return from, to, from < to || part == x.owners-1 // an empty tensor needs an owner too
}

func (x *Exchange) slice(key string, whole tensor.Tensor, owner int) (tensor.Tensor, error) {
	from, to, owned := x.bounds(key, whole.Len(), owner)
	if !owned {
		return tensor.Tensor{}, nil
	}
	flat, err := whole.Reshape(whole.Len())
	if err != nil {
		return tensor.Tensor{}, err
	}
	return flat.Slice(0, from, to)
}

// ShareOf returns views of an owner's part of p, with a hold on their memory.
func (x *Exchange) ShareOf(p Partial, owner int) (Share, error) {
	share := Share{Slices: map[string]tensor.Tensor{}, Dims: map[string][]int{}}
	for key, t := range p.Tensors {
		if joins(key) {
			share.Slices[key] = t
		} else if slice, err := x.slice(key, t, owner); err != nil {
			return Share{}, err
		} else if slice.Valid() {
			share.Slices[key], share.Dims[key] = slice, t.Dims()
		}
	}
	share.Lease = p.Lease.Retain()
	return share, nil
}

// AddShare takes over our share of a node's partial. With the last of them it returns our slices of the total, for the others.
func (x *Exchange) AddShare(node tree.Range, share Share) (ours Share, complete bool, err error) {
	if !tree.IsNode(x.replicas, node) {
		return Share{}, false, fmt.Errorf("%v is no subtree", node)
	}
	if replaced, added := x.cover.Add(node); !added || len(replaced) > 0 {
		return Share{}, false, fmt.Errorf("%v came twice", node)
	}
	if x.shares[node] = share; x.cover.Len() < x.replicas {
		return Share{}, false, nil
	}
	defer x.releaseShares()
	ours = Share{Slices: map[string]tensor.Tensor{}, Dims: map[string][]int{}, Lease: x.total.Lease}
	if err := x.combine(tree.Root(x.replicas), ours); err != nil {
		return Share{}, false, err
	}
	for key, t := range x.total.Tensors {
		if !joins(key) {
			t = ours.Slices[key] // the other owners check theirs
		}
		if !tensor.AllFinite(t) {
			return Share{}, false, fmt.Errorf("%s is not finite", Describe(key))
		}
	}
	x.heard[x.self], x.absent = true, x.absent-1
	return ours, true, nil
}

// combine visits the shares in replica order. It appends their Concats, and folds each other key when it first shows.
func (x *Exchange) combine(node tree.Range, ours Share) error {
	share, held := x.shares[node]
	if !held {
		left, right := node.Children()
		if err := x.combine(left, ours); err != nil {
			return err
		}
		return x.combine(right, ours)
	}
	for key, t := range share.Slices {
		if joins(key) {
			if err := x.total.combine(key, t); err != nil {
				return err
			}
			continue
		}
		// Each share is checked against the total's shape, though only the first is folded from here.
		dst, err := x.place(key, t.DType(), t.Dims(), share.Dims[key], x.self)
		if err != nil {
			return err
		}
		if _, folded := ours.Slices[key]; folded {
			continue
		}
		ours.Slices[key], ours.Dims[key] = dst, share.Dims[key]
		sum, err := x.fold(key, tree.Root(x.replicas), dst)
		if err == nil && dst.Len() > 0 && &sum.Bytes()[0] != &dst.Bytes()[0] {
			err = tensor.Copy(dst, sum)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fold combines a key's slices under a node, in dst if there are several. It returns the zero Tensor if there is none.
func (x *Exchange) fold(key string, node tree.Range, dst tensor.Tensor) (tensor.Tensor, error) {
	if share, held := x.shares[node]; held {
		return share.Slices[key], nil
	}
	leftNode, rightNode := node.Children()
	left, err := x.fold(key, leftNode, dst)
	if err != nil {
		return left, err
	}
	scratch := dst
	if _, held := x.shares[rightNode]; !held && left.Valid() {
		if scratch, err = Empty(x.total.Lease, dst.DType(), dst.Dims()); err != nil {
			return left, err
		}
	}
	right, err := x.fold(key, rightNode, scratch)
	switch {
	case err != nil || !right.Valid():
		return left, err
	case !left.Valid():
		return right, nil
	default:
		return dst, Op(key[0]).into(dst, left, right)
	}
}

// place returns where in the total an owner's slice belongs, if it fits there.
func (x *Exchange) place(key string, dtype tensor.DType, slice, dims []int, owner int) (tensor.Tensor, error) {
	size, err := tensor.SizeOf(dtype, dims...)
	if err != nil {
		return tensor.Tensor{}, err
	}
	// This comes before the allocation, which it bounds by what has really arrived.
	if from, to, owned := x.bounds(key, size/dtype.Size(), owner); len(key) < 2 || !owned || len(slice) != 1 || slice[0] != to-from {
		return tensor.Tensor{}, fmt.Errorf("%q: %v is not the slice of %v that was due", key, slice, dims)
	}
	whole, ok := x.total.Tensors[key]
	if !ok {
		if whole, err = x.total.allocate(key, dtype, dims); err != nil {
			return tensor.Tensor{}, err
		}
	}
	if whole.DType() != dtype || !slices.Equal(whole.Dims(), dims) {
		return tensor.Tensor{}, mismatch(key, whole, dtype, dims)
	}
	return x.slice(key, whole, owner)
}

// Place returns where in the total another owner's slice belongs. One that is written there costs AddSlices no copy.
func (x *Exchange) Place(owner int, key string, dtype tensor.DType, slice, whole []int) (tensor.Tensor, error) {
	if err := x.checkDue(owner); err != nil {
		return tensor.Tensor{}, err
	}
	if joins(key) {
		return tensor.Tensor{}, errors.New("a Concat has no slices")
	}
	return x.place(key, dtype, slice, whole, owner)
}

func (x *Exchange) checkDue(owner int) error {
	if owner < 0 || owner >= x.owners || owner == x.self || x.heard[owner] {
		return fmt.Errorf("no slices are due from owner %d", owner)
	}
	return nil
}

// AddSlices copies another owner's slices into the total, and releases them.
func (x *Exchange) AddSlices(owner int, theirs Share) error {
	defer theirs.Lease.Release()
	if err := x.checkDue(owner); err != nil {
		return err
	}
	for key, slice := range theirs.Slices {
		dst, err := x.Place(owner, key, slice.DType(), slice.Dims(), theirs.Dims[key])
		if err == nil {
			err = tensor.Copy(dst, slice)
		}
		if err != nil {
			return err
		}
	}
	x.heard[owner], x.absent = true, x.absent-1
	return nil
}

// Complete reports whether every owner's slices are in.
func (x *Exchange) Complete() bool { return x.absent == 0 }

// Total is [Partial.Total] of a complete exchange. It is valid until Release.
func (x *Exchange) Total() (map[string]tensor.Tensor, error) { return x.total.named(x.replicas) }

// Release lets go of all memory.
func (x *Exchange) Release() {
	x.releaseShares()
	x.total.Lease.Release()
}

func (x *Exchange) releaseShares() {
	for _, share := range x.shares {
		share.Lease.Release()
	}
	clear(x.shares)
}
