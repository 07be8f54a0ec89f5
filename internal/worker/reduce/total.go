package reduce

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

// RowSplitsSuffix follows a Concat's name in the name of its row splits.
const RowSplitsSuffix = "/row_splits"

// Total names the tensors of the root's partial as Apply receives them. It
// fails if one is not finite, or if replicas combined one name in two ways.
func (p Partial) Total(replicas int) (map[string]tensor.Tensor, error) {
	total, err := p.named(replicas)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(p.Tensors)) {
		if !tensor.AllFinite(p.Tensors[key]) {
			return nil, fmt.Errorf("the %v of %q over all replicas is not finite", Op(key[0]), key[1:])
		}
	}
	return total, nil
}

func (p Partial) named(replicas int) (map[string]tensor.Tensor, error) {
	total := make(map[string]tensor.Tensor, len(p.Tensors))
	for _, key := range slices.Sorted(maps.Keys(p.Tensors)) {
		if err := p.checkKey(key); err != nil {
			return nil, err
		}
		op, name, t := Op(key[0]), key[1:], p.Tensors[key]
		if op == lengths {
			var err error
			if t, err = rowSplits(t, replicas, p.Tensors[string(Concat)+name].Dim(0)); err != nil {
				return nil, fmt.Errorf("%v %q: %w", op, name, err)
			}
			name += RowSplitsSuffix
		}
		if _, taken := total[name]; taken {
			return nil, fmt.Errorf("replicas return %q by %v and in another way too", name, op)
		}
		total[name] = t
	}
	return total, nil
}

// checkKey finds what Add never makes, but a faulty worker may send.
func (p Partial) checkKey(key string) error {
	if len(key) < 2 || !slices.Contains([]Op{Sum, Min, Max, Concat, lengths}, Op(key[0])) {
		return fmt.Errorf("a result has the key %.40q", key)
	}
	if op, name := Op(key[0]), key[1:]; op == Concat || op == lengths {
		rows, hasRows := p.Tensors[string(Concat)+name]
		if _, hasLengths := p.Tensors[string(lengths)+name]; !hasRows || !hasLengths || rows.Rank() == 0 {
			return fmt.Errorf("%v %.40q lacks its rows or their counts", op, name)
		}
	}
	return nil
}

// NotFinite returns the first name whose total cannot be finite, whatever other replicas return.
func (p Partial) NotFinite() (name string, found bool) {
	for key, t := range p.Tensors {
		op := Op(key[0])
		if (op == Sum || op == Concat) && (!found || key[1:] < name) && !tensor.AllFinite(t) {
			name, found = key[1:], true
		}
	}
	return name, found
}

func rowSplits(pairs tensor.Tensor, replicas, allRows int) (tensor.Tensor, error) {
	flat, err := tensor.Data[int64](pairs)
	if err != nil {
		return tensor.Tensor{}, err
	}
	splits, left := make([]int64, replicas+1), int64(allRows)
	for i := 0; i+1 < len(flat); i += 2 {
		replica, rows := flat[i], flat[i+1]
		if replica < 0 || replica >= int64(replicas) || rows < 0 || rows > left {
			return tensor.Tensor{}, fmt.Errorf("%d rows from replica %d", rows, replica)
		}
		splits[replica+1] += rows
		left -= rows
	}
	if left > 0 {
		return tensor.Tensor{}, fmt.Errorf("%d of %d rows come from no replica", left, allRows)
	}
	for i := range replicas {
		splits[i+1] += splits[i]
	}
	return tensor.FromSlice(splits)
}

// Describe names one of a partial's keys for people.
func Describe(key string) string { return fmt.Sprintf("%v %q", Op(key[0]), key[1:]) }
