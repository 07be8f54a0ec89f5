package ragged_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/ragged"
	"github.com/lockstep/lockstep/tensor"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func indices(values ...int64) tensor.Tensor { return must(tensor.FromSlice(values)) }

func TestEverySpellingOfTheRowsComesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		lengths, total := make([]int64, random.IntN(6)), 0
		for i := range lengths {
			lengths[i] = random.Int64N(4)
			total += int(lengths[i])
		}
		values := must(must(tensor.Normal(random, tensor.Float32, random.IntN(3), total)).Transpose())
		r := must(ragged.FromRowLengths(values, indices(lengths...)))
		rows := ragged.NumSegments(len(lengths))
		splits := must(ragged.SegmentIDsToRowSplits(must(ragged.RowSplitsToSegmentIDs(r.RowSplits())), rows))
		for _, back := range []ragged.Tensor{
			must(ragged.FromRowSplits(values, splits)),
			must(ragged.FromSegmentIDs(values, must(r.SegmentIDs()), rows)),
			must(ragged.FromDense(must(r.ToDense(tensor.Scalar[float32](9))), r.RowLengths())),
		} {
			require.Equal(t, lengths, append([]int64{}, must(tensor.ToSlice[int64](back.RowLengths()))...))
			require.Equal(t, values.Dims(), back.Values().Dims())
			require.True(t, slices.Equal(values.Bytes(), back.Values().Bytes()))
		}
		once := must(ragged.ToSlices[float32](r))
		require.Equal(t, append(once, once...), must(ragged.ToSlices[float32](must(ragged.Concat(r, r)))))

		// Zeros change no sum, so the padded rows are an oracle.
		padded := must(tensor.Sum(must(r.ToDense(tensor.Tensor{})), 1))
		require.Equal(t, fmt.Sprintf("%+v", padded), fmt.Sprintf("%+v", must(r.Sum())))
	}
}

func TestUnsortedIDsKeepTheOrderWithinARow(t *testing.T) {
	r := must(ragged.FromSegmentIDs(indices(10, 11, 12, 13, 14), indices(2, 0, 7, 2, 0), ragged.NumSegments(3)))
	assert.Equal(t, [][]int64{{11, 14}, {}, {10, 13}}, must(ragged.ToSlices[int64](r)))
}

func TestRowsShareValuesButNotSplits(t *testing.T) {
	values, splits := []int64{1, 2, 3}, []int64{0, 1, 3}
	r := must(ragged.FromRowSplits(indices(values...), indices(splits...)))
	values[2], splits[1] = 9, 99
	assert.Equal(t, "[2 9]", fmt.Sprint(must(r.Row(1))))
	assert.Equal(t, "[[1]\n [2 9]]", must(ragged.FromRows(must(r.Row(0)), must(r.Row(1)))).String())
}

func TestRefusalsNameTheirCause(t *testing.T) {
	values := indices(1, 2, 3)
	r := must(ragged.FromRowLengths(values, indices(3)))
	for cause, err := range map[string]error{
		"hold 2 values in all":     errorOf(ragged.FromRowSplits(values, indices(0, 2))),
		"at least one axis":        errorOf(r.WithValues(tensor.Scalar(1.0))),
		"index 1 is negative":      errorOf(ragged.FromRowLengths(values, indices(4, -1))),
		"overflows at index 1":     errorOf(ragged.FromRowLengths(values, indices(math.MaxInt64, 1))),
		"the limit is 1073741824 ": errorOf(ragged.SegmentIDsToRowSplits(indices(math.MaxInt64))),
		"too large":                errorOf(ragged.RowSplitsToSegmentIDs(indices(0, 1<<50))),
		"got float32":              errorOf(ragged.SegmentIDsToRowSplits(values, ragged.OutDType(tensor.Float32))),
		"no row 1 among 1":         errorOf(r.Row(1)),
		"dtypes differ":            errorOf(r.ToDense(tensor.Scalar(0.0))),
		"wider than int64[1 3]":    errorOf(ragged.FromDense(must(values.Reshape(1, 3)), indices(4))),
		"Cast it to a float":       errorOf(r.Mean()),
		"the zero Tensor":          errorOf(ragged.Concat(r, ragged.Tensor{})),
	} {
		assert.ErrorContains(t, err, cause)
	}
}

func Example() {
	r, _ := ragged.FromSlices([][]float32{{1, 2}, {}, {3, 4, 5}})
	fmt.Println(r.RowSplits())
	dense, _ := r.ToDense(tensor.Scalar[float32](-1))
	fmt.Println(dense)
	// Output:
	// [0 2 2 5]
	// [[ 1  2 -1]
	//  [-1 -1 -1]
	//  [ 3  4  5]]
}

func ExampleFromSegmentIDs() {
	losses, _ := tensor.FromSlice([]float64{1, 5, 2, 7})
	classes, _ := tensor.FromSlice([]int32{0, 2, 0, 2})
	byClass, _ := ragged.FromSegmentIDs(losses, classes)
	fmt.Println(byClass.Sum())
	fmt.Println(byClass.Mean())
	fmt.Println(byClass.Max())
	// Output:
	// [ 3  0 12] <nil>
	// [1.5 NaN   6] <nil>
	// [   2 -Inf    7] <nil>
}
