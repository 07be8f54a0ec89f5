// Package reduce combines what replicas return, along the replica tree.
//
// Workers and the coordinator use the same few operations on the same nodes,
// so a total has the same bits however the work was divided.
package reduce

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/tensor"
)

// Op is how replicas' tensors of one name combine. It is the first byte of a partial's keys.
type Op byte

// The operations.
const (
	Sum    Op = '+'
	Min    Op = '<'
	Max    Op = '>'
	Concat Op = ','
	// lengths holds a Concat's (replica, rows) pairs, and is itself concatenated.
	lengths Op = '#'
)

func (op Op) String() string {
	switch op {
	case Sum:
		return "Sum"
	case Min:
		return "Min"
	case Max:
		return "Max"
	case Concat, lengths:
		return "Concat"
	default:
		return fmt.Sprintf("operation %d", byte(op))
	}
}

func (op Op) into(dst, left, right tensor.Tensor) error {
	switch op {
	case Min:
		return tensor.MinimumInto(dst, left, right)
	case Max:
		return tensor.MaximumInto(dst, left, right)
	default:
		return tensor.AddInto(dst, left, right)
	}
}

// joins reports whether a key's tensors are put end to end, as opposed to combined entry by entry.
func joins(key string) bool { return key != "" && (Op(key[0]) == Concat || Op(key[0]) == lengths) }

// These keep the list of a message's tensors within one gRPC message.
const (
	MaxTensors    = 8192
	MaxNameLength = 128
)

// CheckName reports why a tensor cannot have this name.
func CheckName(name string) error {
	if name == "" || len(name) > MaxNameLength || !utf8.ValidString(name) {
		return fmt.Errorf("a tensor's name must be 1 to %d bytes of UTF-8, not %.40q", MaxNameLength, name)
	}
	return nil
}

// Partial is the combined result of the replicas of one node. A replica that
// returns nothing under a name takes no part in that name's result.
type Partial struct {
	Tensors map[string]tensor.Tensor // contiguous; keyed by operation and name
	Lease   *pool.Lease              // their memory, held by the partial alone
}

// New returns an empty partial.
func New(buffers *pool.Buffers) Partial {
	return Partial{Tensors: map[string]tensor.Tensor{}, Lease: buffers.Lease()}
}

// Add combines the result of the next replica with p, as the right operand.
func (p Partial) Add(op Op, name string, replica int, t tensor.Tensor) error {
	if err := p.combine(string(op)+name, t); err != nil || op != Concat {
		return err
	}
	pair, err := tensor.FromSlice([]int64{int64(replica), int64(t.Dim(0))}, 1, 2)
	if err != nil {
		return err
	}
	return p.combine(string(lengths)+name, pair)
}

// Accumulator returns the tensor that holds the Sum called name, and whether it holds a value yet.
func (p Partial) Accumulator(name string, dtype tensor.DType, dims []int) (tensor.Tensor, bool, error) {
	key := string(Sum) + name
	held, ok := p.Tensors[key]
	if !ok {
		fresh, err := p.allocate(key, dtype, dims)
		return fresh, false, err
	}
	same := held.DType() == dtype && held.Rank() == len(dims)
	for axis := 0; same && axis < len(dims); axis++ {
		same = held.Dim(axis) == dims[axis]
	}
	if !same {
		return tensor.Tensor{}, false, mismatch(key, held, dtype, slices.Clone(dims))
	}
	return held, true, nil
}

// Keep copies t into p under a name of its own, with one bit pattern for NaN. Such a partial is never merged.
func (p Partial) Keep(name string, t tensor.Tensor) (err error) {
	if !t.Valid() {
		return errors.New("it is the zero Tensor")
	}
	if !tensor.AllFinite(t) {
		if t, err = tensor.Cast(t, t.DType()); err != nil {
			return err
		}
	}
	return p.adopt(name, t)
}

// Merge combines the partial of p's right sibling with p, and releases it.
func (p Partial) Merge(right Partial) error { return p.MergeOn(nil, right) }

// MergeOn is Merge on the threads of an engine, which may be nil.
func (p Partial) MergeOn(e *tensor.Engine, right Partial) error {
	defer right.Lease.Release()
	for _, key := range slices.Sorted(maps.Keys(right.Tensors)) {
		if addOnThreads(e, key, p.Tensors[key], right.Tensors[key]) {
			continue
		}
		if err := p.combine(key, right.Tensors[key]); err != nil {
			return err
		}
	}
	return nil
}

// addOnThreads takes the float32 sums that are large enough to repay it, which gradients are.
func addOnThreads(e *tensor.Engine, key string, held, t tensor.Tensor) bool {
	const grain = 1 << 14
	if e == nil || e.Threads() == 1 || t.Len() < 2*grain || Op(key[0]) != Sum || !held.SameDims(t) {
		return false
	}
	sums, leftErr := tensor.Data[float32](held)
	terms, rightErr := tensor.Data[float32](t)
	if leftErr != nil || rightErr != nil {
		return false
	}
	e.Parallel(len(sums), grain, func(from, to int) { kernel.Add(sums[from:to], sums[from:to], terms[from:to]) })
	return true
}

// Cover combines, and uses up, partials whose nodes make up node.
func Cover(partials map[tree.Range]Partial, node tree.Range) (Partial, error) {
	if p, held := partials[node]; held {
		delete(partials, node)
		return p, nil
	}
	if node.Len() == 1 {
		return Partial{}, fmt.Errorf("no partial covers %v", node)
	}
	leftNode, rightNode := node.Children()
	left, err := Cover(partials, leftNode)
	if err != nil {
		return Partial{}, err
	}
	right, err := Cover(partials, rightNode)
	if err != nil {
		return Partial{}, err
	}
	if err := left.Merge(right); err != nil {
		return Partial{}, fmt.Errorf("%v: %w", rightNode, err)
	}
	return left, nil
}

func (p Partial) combine(key string, t tensor.Tensor) error {
	if !t.Valid() || len(key) < 2 {
		return errors.New("a result needs a name and a tensor")
	}
	op := Op(key[0])
	if joins(key) {
		return p.concat(key, t)
	}
	held, ok := p.Tensors[key]
	if !ok {
		return p.adopt(key, t)
	}
	if held.DType() != t.DType() || !held.SameDims(t) {
		return mismatch(key, held, t.DType(), t.Dims())
	}
	if err := op.into(held, held, t); err != nil {
		return fmt.Errorf("%v %q: %w", op, key[1:], err)
	}
	return nil
}

func (p Partial) adopt(key string, t tensor.Tensor) error {
	fresh, err := p.allocate(key, t.DType(), t.Dims())
	if err != nil {
		return err
	}
	return tensor.Copy(fresh, t)
}

func (p Partial) concat(key string, t tensor.Tensor) error {
	if t.Rank() == 0 {
		return fmt.Errorf("Concat %q: a scalar has no rows", key[1:]) //nolint:staticcheck // the method's name
	}
	held, ok := p.Tensors[key]
	if !ok {
		return p.adopt(key, t)
	}
	dims := t.Dims()
	if held.DType() != t.DType() || held.Rank() == 0 || !slices.Equal(held.Dims()[1:], dims[1:]) {
		return mismatch(key, held, t.DType(), dims)
	}
	dims[0] += held.Dim(0)
	both, err := p.allocate(key, t.DType(), dims)
	if err != nil {
		return err
	}
	copy(both.Bytes(), held.Bytes())
	tail, err := both.Slice(0, held.Dim(0), dims[0])
	if err != nil {
		return err
	}
	return tensor.Copy(tail, t)
}

func (p Partial) allocate(key string, dtype tensor.DType, dims []int) (tensor.Tensor, error) {
	if _, replaces := p.Tensors[key]; !replaces && len(p.Tensors) >= MaxTensors {
		return tensor.Tensor{}, fmt.Errorf("a step may return %d tensors at most", MaxTensors)
	}
	t, err := Empty(p.Lease, dtype, dims)
	if err == nil {
		p.Tensors[key] = t
	}
	return t, err
}

// Empty returns a tensor of the lease's memory, which holds anything.
func Empty(lease *pool.Lease, dtype tensor.DType, dims []int) (tensor.Tensor, error) {
	size, err := tensor.SizeOf(dtype, dims...)
	if err != nil {
		return tensor.Tensor{}, err
	}
	data := lease.Bytes(size)
	if dtype == tensor.Bool {
		clear(data) // used memory holds bytes that are no bools
	}
	return tensor.FromBytes(dtype, data, dims...)
}

func mismatch(key string, held tensor.Tensor, dtype tensor.DType, dims []int) error {
	return fmt.Errorf("%v %q: %v %v does not fit the %v %v of earlier replicas", Op(key[0]), key[1:], dtype, dims, held.DType(), held.Dims())
}
