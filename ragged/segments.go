package ragged

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/tensor"
)

// MaxSegments bounds the rows that segment IDs can ask for. Each row costs
// memory even when empty, so one stray ID must not ask for all there is.
const MaxSegments = 1 << 30

// An Option changes a conversion between row splits and segment IDs.
type Option func(*settings)

type settings struct {
	dtype    tensor.DType
	segments int64
	counted  bool // whether segments was given
}

// NumSegments sets the number of rows, which is otherwise the largest ID plus
// one. IDs at or above n are left out. Row splits know their number of rows,
// so [RowSplitsToSegmentIDs] refuses this option.
func NumSegments(n int) Option {
	return func(s *settings) { s.segments, s.counted = int64(n), true }
}

// OutDType sets the result's dtype, int32 or int64, which is otherwise the input's.
func OutDType(d tensor.DType) Option { return func(s *settings) { s.dtype = d } }

func resolve(op string, input tensor.Tensor, options []Option) (settings, error) {
	if err := checkIndices(op, input); err != nil {
		return settings{}, err
	}
	set := settings{dtype: input.DType()}
	for _, option := range options {
		if option != nil {
			option(&set)
		}
	}
	if !isIndex(set.dtype) {
		return settings{}, fmt.Errorf("ragged: %s: the output dtype must be int32 or int64, got %s", op, set.dtype)
	}
	if set.segments < 0 || set.segments > MaxSegments {
		return settings{}, fmt.Errorf("ragged: %s: NumSegments must be from 0 to %d, got %d", op, MaxSegments, set.segments)
	}
	return set, nil
}

// RowSplitsToSegmentIDs returns the row of each value: [0 2 2 3] gives [0 0 2].
// The splits start at 0 and never decrease.
func RowSplitsToSegmentIDs(rowSplits tensor.Tensor, options ...Option) (tensor.Tensor, error) {
	const op = "RowSplitsToSegmentIDs"
	set, err := resolve(op, rowSplits, options)
	if err != nil {
		return tensor.Tensor{}, err
	}
	if set.counted {
		return tensor.Tensor{}, fmt.Errorf("ragged: %s: NumSegments does not apply to row splits", op)
	}
	splits, err := readSplits(op, rowSplits)
	if err != nil {
		return tensor.Tensor{}, err
	}
	return segmentIDs(op, splits, set.dtype)
}

func segmentIDs(op string, splits []int64, d tensor.DType) (tensor.Tensor, error) {
	if rows := len(splits) - 1; d == tensor.Int32 && rows > math.MaxInt32 {
		return tensor.Tensor{}, fmt.Errorf("ragged: %s: int32 cannot number %d rows", op, rows)
	}
	ids, err := tensor.Zeros(d, int(splits[len(splits)-1]))
	switch {
	case err != nil:
		return tensor.Tensor{}, failed(op, err)
	case d == tensor.Int32:
		return ids, numberRows[int32](ids, splits)
	}
	return ids, numberRows[int64](ids, splits)
}

func numberRows[T int32 | int64](ids tensor.Tensor, splits []int64) error {
	data, err := tensor.Data[T](ids)
	if err != nil {
		return err
	}
	for row := range len(splits) - 1 {
		for i := splits[row]; i < splits[row+1]; i++ {
			data[i] = T(row)
		}
	}
	return nil
}

// SegmentIDsToRowSplits returns the splits of rows that are as long as their
// IDs are frequent: [0 0 2] gives [0 2 2 3]. The IDs need not be sorted, and
// none is negative.
func SegmentIDsToRowSplits(segmentIDs tensor.Tensor, options ...Option) (tensor.Tensor, error) {
	const op = "SegmentIDsToRowSplits"
	set, err := resolve(op, segmentIDs, options)
	if err != nil {
		return tensor.Tensor{}, err
	}
	_, splits, err := countSegments(op, segmentIDs, set)
	if err != nil {
		return tensor.Tensor{}, err
	}
	if count := splits[len(splits)-1]; set.dtype == tensor.Int32 && count > math.MaxInt32 {
		return tensor.Tensor{}, fmt.Errorf("ragged: %s: int32 row splits cannot count %d values", op, count)
	}
	return indexVector(splits, set.dtype), nil
}

func countSegments(op string, segmentIDs tensor.Tensor, set settings) (ids, splits []int64, err error) {
	if ids, err = readIndices(op, segmentIDs); err != nil {
		return nil, nil, err
	}
	rows := set.segments
	for i, id := range ids {
		switch {
		case id < 0:
			return nil, nil, fmt.Errorf("ragged: %s: the segment ID at index %d is negative: %d", op, i, id)
		case set.counted:
		case id >= MaxSegments:
			return nil, nil, fmt.Errorf("ragged: %s: the segment ID at index %d is %d, but the limit is %d segments", op, i, id, MaxSegments)
		default:
			rows = max(rows, id+1)
		}
	}
	splits = make([]int64, rows+1)
	for _, id := range ids {
		if id < rows {
			splits[id+1]++
		}
	}
	for row := range rows {
		splits[row+1] += splits[row]
	}
	return ids, splits, nil
}

func readSplits(op string, rowSplits tensor.Tensor) ([]int64, error) {
	splits, err := readIndices(op, rowSplits)
	switch {
	case err != nil:
		return nil, err
	case len(splits) == 0:
		return nil, fmt.Errorf("ragged: %s: the row splits are empty; those of no rows are [0]", op)
	case splits[0] != 0:
		return nil, fmt.Errorf("ragged: %s: the row split at index 0 is %d, not 0", op, splits[0])
	}
	for i := 1; i < len(splits); i++ {
		if splits[i] < splits[i-1] {
			return nil, fmt.Errorf("ragged: %s: the row splits decrease at index %d, from %d to %d", op, i, splits[i-1], splits[i])
		}
	}
	return splits, nil
}

func splitsOfLengths(op string, rowLengths tensor.Tensor) ([]int64, error) {
	lengths, err := readIndices(op, rowLengths)
	if err != nil {
		return nil, err
	}
	splits := make([]int64, len(lengths)+1)
	for i, length := range lengths {
		if length < 0 {
			return nil, fmt.Errorf("ragged: %s: the row length at index %d is negative: %d", op, i, length)
		}
		if length > math.MaxInt64-splits[i] {
			return nil, fmt.Errorf("ragged: %s: the sum of the row lengths overflows at index %d", op, i)
		}
		splits[i+1] = splits[i] + length
	}
	return splits, nil
}

func isIndex(d tensor.DType) bool { return d == tensor.Int32 || d == tensor.Int64 }

func checkIndices(op string, t tensor.Tensor) error {
	if !isIndex(t.DType()) || t.Rank() != 1 {
		return fmt.Errorf("ragged: %s: need a vector of int32 or int64, got %s", op, describe(t))
	}
	return nil
}

// readIndices returns a copy of a vector of int32 or int64.
func readIndices(op string, t tensor.Tensor) ([]int64, error) {
	if err := checkIndices(op, t); err != nil {
		return nil, err
	}
	wide, err := tensor.Cast(t, tensor.Int64)
	if err != nil {
		return nil, failed(op, err)
	}
	return tensor.Data[int64](wide)
}

// indexVector copies indices into a vector. The zero Tensor's index dtype is
// invalid, and gives the zero tensor.Tensor.
func indexVector(indices []int64, d tensor.DType) tensor.Tensor {
	shared, _ := tensor.FromSlice(indices) // any slice is a vector
	vector, _ := tensor.Cast(shared, d)
	return vector
}
