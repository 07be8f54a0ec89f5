package tensor_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
)

// sure unwraps a result that cannot fail.
func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noise(rng *rand.Rand, dims ...int) tensor.Tensor {
	t := sure(tensor.Zeros(tensor.Float32, dims...))
	data := sure(tensor.Data[float32](t))
	for i := range data {
		data[i] = rng.Float32() - 0.5
	}
	return t
}

// scrambled returns noise whose axes lie in memory in any order.
func scrambled(rng *rand.Rand, dims []int) tensor.Tensor {
	if rng.IntN(2) == 0 {
		return noise(rng, dims...)
	}
	order, stored := rng.Perm(len(dims)), make([]int, len(dims))
	for i, axis := range order {
		stored[axis] = dims[i]
	}
	return sure(noise(rng, stored...).Permute(order...))
}

// oneByOne multiplies dense copies, a matrix at a time, on one thread. That case
// is held to the written order by the kernel's tests.
func oneByOne(a, b tensor.Tensor) tensor.Tensor {
	batch := sure(tensor.BroadcastDims(a.Dims()[:a.Rank()-2], b.Dims()[:b.Rank()-2]))
	count := sure(tensor.Zeros(tensor.Bool, batch...)).Len()
	matrix := func(t tensor.Tensor, i int) tensor.Tensor {
		all := sure(t.BroadcastTo(slices.Concat(batch, []int{t.Dim(-2), t.Dim(-1)})...)).Clone()
		return sure(sure(all.Reshape(count, t.Dim(-2), t.Dim(-1))).Slice(0, i, i+1))
	}
	var entries []float32
	for i := range count {
		entries = append(entries, sure(tensor.ToSlice[float32](sure(tensor.MatMul(matrix(a, i), matrix(b, i)))))...)
	}
	return sure(tensor.FromSlice(entries, slices.Concat(batch, []int{a.Dim(-2), b.Dim(-1)})...))
}

func TestMatMulBitsIgnoreThreadsStridesBatchingAndFreezing(t *testing.T) {
	shapes := [][2][]int{
		{{64, 300}, {300, 150}}, {{211, 45}, {45, 270}}, {{1, 2100}, {2100, 260}}, {{900, 600}, {600, 1}},
		{{5, 17, 270}, {270, 40}}, {{40, 270}, {3, 270, 45}}, {{3, 1, 30, 150}, {1, 5, 150, 37}},
		{{2, 3, 1, 9}, {2, 1, 9, 4}}, {{2, 3, 7, 9}, {9, 4}}, {{50, 24, 24}, {50, 24, 24}},
		{{3, 4, 5, 7, 3}, {3, 4, 5, 3, 6}}, {{4, 1, 3, 2, 8}, {5, 3, 8, 20}}, {{3, 2, 0}, {3, 0, 4}},
		{{2, 3, 0}, {0, 4}}, {{0, 3}, {3, 4}}, {{2, 3}, {3, 0}}, {{0, 2, 3}, {1, 3, 4}},
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for threads := 1; threads <= 3; threads++ {
		e := sure(tensor.NewEngine(threads))
		defer e.Close()
		for _, s := range slices.Repeat(shapes, 3) {
			a, b := scrambled(rng, s[0]), scrambled(rng, s[1])
			want := oneByOne(a, b)
			got := sure(e.MatMul(a, b))
			require.Equal(t, want.Dims(), got.Dims())
			require.True(t, slices.Equal(want.Bytes(), got.Bytes()), s)

			e.Freeze(a, b)
			for range 2 {
				dst := scrambled(rng, want.Dims())
				sum := dst.Clone()
				require.NoError(t, tensor.AddInto(sum, sum, want))
				require.NoError(t, e.MatMulInto(dst, sure(a.Transpose()), sure(b.Transpose()),
					tensor.TransposeA, tensor.TransposeB, tensor.Accumulate))
				require.True(t, slices.Equal(sum.Bytes(), dst.Bytes()), s)
			}
			e.Thaw()
			e.Reset()
		}
	}
}

func TestMatMulRefusesWhatDoesNotFit(t *testing.T) {
	zeros := func(dims ...int) tensor.Tensor { return sure(tensor.Zeros(tensor.Float32, dims...)) }
	failure := func(_ tensor.Tensor, err error) error { return err }
	square, flags := zeros(2, 2), sure(tensor.Zeros(tensor.Bool, 2, 2))
	for message, err := range map[string]error{
		"float32[2 3] by float32[2 2]: inner": failure(tensor.MatMul(zeros(2, 3), square)),
		"do not broadcast":                    failure(tensor.MatMul(zeros(3, 2, 2), zeros(4, 2, 2))),
		"two axes":                            failure(tensor.MatMul(zeros(2), square)),
		"zero Tensor":                         failure(tensor.MatMul(tensor.Tensor{}, square)),
		"dtypes differ":                       failure(tensor.MatMul(flags, square)),
		"needs a dst":                         failure(tensor.MatMul(square, square, tensor.Accumulate)),
		"too large":                           failure(tensor.MatMul(zeros(1<<20, 0), zeros(0, 1<<20))),
		"overlaps":                            tensor.MatMulInto(square, zeros(2, 2), square),
		"dst is float32[2 3]":                 tensor.MatMulInto(zeros(2, 3), square, square),
		"broadcast view":                      tensor.MatMulInto(sure(zeros(2).BroadcastTo(2, 2)), square, square),
	} {
		require.ErrorContains(t, err, message)
	}
	require.ErrorIs(t, failure(tensor.MatMul(flags, flags)), errors.ErrUnsupported)
}

func ExampleMatMul() {
	a, _ := tensor.FromSlice([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	gram, _ := tensor.MatMul(a, a, tensor.TransposeB)
	entries, _ := tensor.Data[float32](gram)
	fmt.Println(gram.Dims(), entries)
	// Output: [2 2] [14 32 32 77]
}
