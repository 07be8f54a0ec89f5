package reduce

import (
	"fmt"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/tensor"
)

// Op is how replicas' tensors of one name combine. A tensor's key is its Op and then its name.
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

var opNames = map[Op]string{Sum: "Sum", Min: "Min", Max: "Max", Concat: "Concat", lengths: "Concat"}

func (op Op) String() string { return opNames[op] }

// ErrTooManyTensors is the error for more than protocol.MaxTensors.
var ErrTooManyTensors = fmt.Errorf("a step may return %d tensors at most", protocol.MaxTensors)

// RowSplitsSuffix follows a Concat's name in the name of its row splits.
const RowSplitsSuffix = "/row_splits"

// CheckName reports why a tensor cannot have this name.
func CheckName(name string) error {
	if name == "" || len(name) > protocol.MaxNameLength || !utf8.ValidString(name) {
		return fmt.Errorf("a tensor's name must be 1 to %d bytes of UTF-8, not %.40q", protocol.MaxNameLength, name)
	}
	return nil
}

// checkKey finds what a Reducer never makes, but a faulty worker may send.
func checkKey(key string) error {
	if len(key) < 2 || opNames[Op(key[0])] == "" {
		return fmt.Errorf("a result has the key %.40q", key)
	}
	return nil
}

// IsConcat reports whether a key's tensors are put end to end, as opposed to combined entry by entry.
func IsConcat(key string) bool { return Op(key[0]) == Concat || Op(key[0]) == lengths }

// Describe names a key for people.
func Describe(key string) string { return fmt.Sprintf("%v %q", Op(key[0]), key[1:]) }

// NotFinite returns the first name in a partial whose total cannot be finite, whatever other replicas return.
func NotFinite(partial map[string]tensor.Tensor) (name string, found bool) {
	for key, t := range partial {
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
