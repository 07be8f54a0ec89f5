// Package ragged holds tensors whose rows differ in length.
//
// A ragged [Tensor] is a dense tensor of values, cut into rows along its first
// axis. The cuts have three spellings. For the rows [a b], [] and [c]:
//
//	row splits    [0 2 2 3]   row i is values[splits[i]:splits[i+1]]
//	row lengths   [2 0 1]
//	segment IDs   [0 0 2]     the row of each value
//
// All three are vectors of int32 or int64. A Tensor shares its values with the
// caller, as a view does, and keeps its own copy of the cuts.
package ragged

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/tensor"
)

// Tensor is a list of rows, each a tensor. Rows share a dtype and every
// dimension but the first. Pass it by value. The zero Tensor means "none".
type Tensor struct {
	values tensor.Tensor
	splits []int64      // from 0 up to values.Dim(0); never written again
	index  tensor.DType // how the splits are handed out
}

// FromRowSplits cuts values into rows. The splits start at 0, never decrease
// and end at the number of values.
func FromRowSplits(values, rowSplits tensor.Tensor) (Tensor, error) {
	splits, err := readSplits("FromRowSplits", rowSplits)
	if err != nil {
		return Tensor{}, err
	}
	return cut("FromRowSplits", values, splits, rowSplits.DType())
}

// FromRowLengths cuts values into rows of the given lengths, which add up to
// the number of values.
func FromRowLengths(values, rowLengths tensor.Tensor) (Tensor, error) {
	splits, err := splitsOfLengths("FromRowLengths", rowLengths)
	if err != nil {
		return Tensor{}, err
	}
	return cut("FromRowLengths", values, splits, rowLengths.DType())
}

// FromSegmentIDs puts each value into the row that its ID names. IDs in any
// order are fine: values keep their order within a row, and are copied only if
// the IDs are not sorted. The options are those of [SegmentIDsToRowSplits], and
// as there, a value whose ID is at or above [NumSegments] is left out.
func FromSegmentIDs(values, segmentIDs tensor.Tensor, options ...Option) (Tensor, error) {
	const op = "FromSegmentIDs"
	set, err := resolve(op, segmentIDs, options)
	if err != nil {
		return Tensor{}, err
	}
	ids, splits, err := countSegments(op, segmentIDs, set)
	if err != nil {
		return Tensor{}, err
	}
	if err := checkValues(op, values, int64(len(ids))); err != nil {
		return Tensor{}, err
	}
	if !slices.IsSorted(ids) {
		if values, err = group(values, ids, splits); err != nil {
			return Tensor{}, failed(op, err)
		}
	}
	if values, err = values.Slice(0, 0, int(splits[len(splits)-1])); err != nil {
		return Tensor{}, failed(op, err)
	}
	return cut(op, values, splits, set.dtype)
}

// group is a counting sort of values by ID.
func group(values tensor.Tensor, ids, splits []int64) (tensor.Tensor, error) {
	grouped, err := tensor.Zeros(values.DType(), values.Dims()...)
	if err != nil {
		return tensor.Tensor{}, err
	}
	to, from := grouped.Bytes(), values.Bytes()
	size := int64(len(to) / len(ids))
	next := slices.Clone(splits[:len(splits)-1])
	for i, id := range ids {
		if id < int64(len(next)) {
			copy(to[next[id]*size:], from[int64(i)*size:][:size])
			next[id]++
		}
	}
	return grouped, nil
}

// FromRows copies one or more tensors into the rows of a ragged tensor.
func FromRows(rows ...tensor.Tensor) (Tensor, error) {
	values, err := tensor.Concat(0, rows...)
	if err != nil {
		return Tensor{}, failed("FromRows", err)
	}
	splits := make([]int64, len(rows)+1)
	for i, row := range rows {
		splits[i+1] = splits[i] + int64(row.Dim(0))
	}
	return Tensor{values, splits, tensor.Int64}, nil
}

// FromSlices copies Go slices into the rows of a ragged tensor.
func FromSlices[T tensor.Element](rows [][]T) (Tensor, error) {
	values, err := tensor.FromSlice(slices.Concat(rows...))
	if err != nil {
		return Tensor{}, failed("FromSlices", err)
	}
	splits := make([]int64, len(rows)+1)
	for i, row := range rows {
		splits[i+1] = splits[i] + int64(len(row))
	}
	return Tensor{values, splits, tensor.Int64}, nil
}

// ToSlices returns a copy of each row's elements, in row-major order.
func ToSlices[T tensor.Element](t Tensor) ([][]T, error) {
	values, err := tensor.ToSlice[T](t.values)
	if err != nil {
		return nil, failed("ToSlices", err)
	}
	width := int64(len(values) / max(1, t.values.Dim(0)))
	rows := make([][]T, t.NumRows())
	for i := range rows {
		rows[i] = slices.Clip(values[t.splits[i]*width : t.splits[i+1]*width])
	}
	return rows, nil
}

func cut(op string, values tensor.Tensor, splits []int64, index tensor.DType) (Tensor, error) {
	count := splits[len(splits)-1]
	if err := checkValues(op, values, count); err != nil {
		return Tensor{}, err
	}
	if index == tensor.Int32 && count > math.MaxInt32 {
		return Tensor{}, fmt.Errorf("ragged: %s: int32 row splits cannot count %d values", op, count)
	}
	return Tensor{values, splits, index}, nil
}

func checkValues(op string, values tensor.Tensor, count int64) error {
	if values.Rank() == 0 {
		return fmt.Errorf("ragged: %s: the values need at least one axis, got %s", op, describe(values))
	}
	if int64(values.Dim(0)) != count {
		return fmt.Errorf("ragged: %s: the rows hold %d values in all, but the values are %s", op, count, describe(values))
	}
	return nil
}

// Valid reports whether t is a ragged tensor, and not the zero Tensor.
func (t Tensor) Valid() bool { return t.values.Valid() }

// Values returns all rows, joined along their first axis and shared with t.
func (t Tensor) Values() tensor.Tensor { return t.values }

// WithValues returns t's rows around other values, such as the result of
// arithmetic on [Tensor.Values].
func (t Tensor) WithValues(values tensor.Tensor) (Tensor, error) {
	if !t.Valid() {
		return Tensor{}, errNone("WithValues")
	}
	return cut("WithValues", values, t.splits, t.index)
}

// NumRows returns the number of rows.
func (t Tensor) NumRows() int { return max(0, len(t.splits)-1) }

// Row returns a view of row i, counting from 0.
func (t Tensor) Row(i int) (tensor.Tensor, error) {
	if i < 0 || i >= t.NumRows() {
		return tensor.Tensor{}, fmt.Errorf("ragged: Row: there is no row %d among %d", i, t.NumRows())
	}
	return t.row(i), nil
}

func (t Tensor) row(i int) tensor.Tensor {
	row, _ := t.values.Slice(0, int(t.splits[i]), int(t.splits[i+1])) // cut checked the splits
	return row
}

// Rows yields each row's number and a view of it.
func (t Tensor) Rows() iter.Seq2[int, tensor.Tensor] {
	return func(yield func(int, tensor.Tensor) bool) {
		for i := range t.NumRows() {
			if !yield(i, t.row(i)) {
				return
			}
		}
	}
}

// RowSplits returns a copy of the row splits.
func (t Tensor) RowSplits() tensor.Tensor { return indexVector(t.splits, t.index) }

// RowLengths returns the length of each row, in the dtype of the row splits.
func (t Tensor) RowLengths() tensor.Tensor {
	lengths := make([]int64, t.NumRows())
	for i := range lengths {
		lengths[i] = t.splits[i+1] - t.splits[i]
	}
	return indexVector(lengths, t.index)
}

// SegmentIDs returns the row of each value, in the dtype of the row splits.
func (t Tensor) SegmentIDs() (tensor.Tensor, error) {
	if !t.Valid() {
		return tensor.Tensor{}, errNone("SegmentIDs")
	}
	return segmentIDs("SegmentIDs", t.splits, t.index)
}

// Concat returns a new ragged tensor with the rows of one or more, in order.
// Its row splits are int32 only if all of theirs are.
func Concat(tensors ...Tensor) (Tensor, error) {
	parts := make([]tensor.Tensor, len(tensors))
	for i, t := range tensors {
		parts[i] = t.values
	}
	values, err := tensor.Concat(0, parts...)
	if err != nil {
		return Tensor{}, failed("Concat", err)
	}
	splits, index := []int64{0}, tensor.Int32
	for _, t := range tensors {
		before := splits[len(splits)-1]
		for _, split := range t.splits[1:] {
			splits = append(splits, before+split)
		}
		if t.index == tensor.Int64 {
			index = tensor.Int64
		}
	}
	return cut("Concat", values, splits, index)
}

// Of more than maxPrintedRows, String shows edgeRows at each end.
const (
	maxPrintedRows = 20
	edgeRows       = 3
)

// String returns the rows, each on its own line, and leaves out the middle of many.
func (t Tensor) String() string {
	if !t.Valid() {
		return "none"
	}
	var rows []string
	for i := 0; i < t.NumRows(); i++ {
		if i == edgeRows && t.NumRows() > maxPrintedRows {
			rows, i = append(rows, "..."), t.NumRows()-edgeRows
		}
		rows = append(rows, fmt.Sprint(t.row(i)))
	}
	return "[" + strings.ReplaceAll(strings.Join(rows, "\n"), "\n", "\n ") + "]"
}

func describe(t tensor.Tensor) string {
	if !t.Valid() {
		return "the zero Tensor"
	}
	return t.String()
}

func errNone(op string) error { return failed(op, errors.New("got the zero Tensor")) }

func failed(op string, err error) error { return fmt.Errorf("ragged: %s: %w", op, err) }
