package tensor_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
)

func orPanic[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func vectorOf[T tensor.Element](values ...T) tensor.Tensor { return orPanic(tensor.FromSlice(values)) }

func castTo[T tensor.Element](t tensor.Tensor) []T {
	return orPanic(tensor.Data[T](orPanic(tensor.Cast(t, tensor.DTypeOf[T]()))))
}

// scrambledView returns small whole numbers in a view with gaps and shuffled axes.
func scrambledView(r *rand.Rand, d tensor.DType, dims []int) tensor.Tensor {
	order, stored := r.Perm(len(dims)), make([]int, len(dims))
	if r.IntN(2) == 0 {
		slices.Sort(order)
	}
	for axis, place := range order {
		stored[place] = dims[axis] + r.IntN(2)
	}
	base := orPanic(tensor.Zeros(tensor.Uint8, stored...))
	for i := range base.Bytes() {
		base.Bytes()[i] = byte(r.IntN(60))
	}
	view := orPanic(orPanic(tensor.Cast(base, d)).Permute(order...))
	for axis, dim := range dims {
		view = orPanic(view.Slice(axis, view.Dim(axis)-dim, view.Dim(axis)))
	}
	return view
}

func someDims(r *rand.Rand) []int {
	dims := make([]int, r.IntN(5))
	for i := range dims {
		dims[i] = []int{0, 1, 1, 2, 2, 3, 3, 4, 4, 6}[r.IntN(10)]
	}
	if len(dims) == 1 {
		dims[0] *= 500 // longer than one staging buffer
	}
	return dims
}

// readByIndex reads t, broadcast to dims, through At alone.
func readByIndex(t tensor.Tensor, dims []int) []int32 {
	values := make([]int32, orPanic(tensor.Zeros(tensor.Uint8, dims...)).Len())
	index := make([]int, t.Rank())
	for i := range values {
		for back, rest := 1, i; back <= t.Rank(); back++ {
			dim := dims[len(dims)-back]
			index[t.Rank()-back], rest = rest%dim%t.Dim(-back), rest/dim
		}
		values[i] = orPanic(tensor.At[int32](t, index...))
	}
	return values
}

func TestElementwiseOperationsBroadcastOverAnyStridesAndDType(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, op := range map[string]struct {
		into func(dst, a, b tensor.Tensor) error
		want func(a, b int32) int32
	}{
		"add":  {tensor.AddInto, func(a, b int32) int32 { return a + b }},
		"min":  {tensor.MinimumInto, func(a, b int32) int32 { return min(a, b) }},
		"max":  {tensor.MaximumInto, func(a, b int32) int32 { return max(a, b) }},
		"copy": {func(dst, a, _ tensor.Tensor) error { return tensor.Copy(dst, a) }, func(a, _ int32) int32 { return a }},
	} {
		for d := tensor.Float16; d.Valid(); d++ {
			if d == tensor.Bool || d.IsComplex() && (name == "min" || name == "max") {
				continue
			}
			for range 60 {
				dims := someDims(r)
				operand := func() (tensor.Tensor, []int32) {
					own := slices.Clone(dims[r.IntN(len(dims)+1)/2:])
					if len(own) > 0 && r.IntN(2) == 0 {
						own[r.IntN(len(own))] = 1
					}
					x := scrambledView(r, d, own)
					return x, readByIndex(orPanic(tensor.Cast(x, tensor.Int32)), dims)
				}
				a, want := operand()
				b, other := operand()
				for i := range want {
					want[i] = op.want(want[i], other[i])
				}
				dst := scrambledView(r, d, dims)
				require.NoError(t, op.into(dst, a, b))
				require.True(t, slices.Equal(want, castTo[int32](dst)), "%s of %v and %v into %v", name, a, b, dst)
			}
		}
	}
}

func TestReshapeAndCloneKeepRowMajorOrder(t *testing.T) {
	r, stridedViews := rand.New(rand.NewPCG(3, 4)), 0
	for range 2000 {
		x := scrambledView(r, tensor.Int32, someDims(r))
		want := readByIndex(x, x.Dims())
		require.True(t, slices.Equal(want, orPanic(tensor.ToSlice[int32](x))))
		dims := []int{1 + r.IntN(3), -1, 1 + r.IntN(3)}
		view, err := x.Reshape(dims...)
		switch {
		case x.Len()%(dims[0]*dims[2]) != 0:
			require.ErrorContains(t, err, "differ in size")
		case err != nil:
			require.False(t, x.IsContiguous())
		default:
			require.Equal(t, want, readByIndex(view, view.Dims()))
			if !x.IsContiguous() {
				stridedViews++
			}
		}
	}
	assert.Greater(t, stridedViews, 20)
}

func TestLargerViewsAreCopiedWhateverTheirAxes(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for range 300 {
		dims := []int{1 + r.IntN(10), 6 + r.IntN(20), 6 + r.IntN(20)}[r.IntN(2):]
		d := []tensor.DType{tensor.Float32, tensor.Int32}[r.IntN(2)]
		dst, src := scrambledView(r, d, dims), scrambledView(r, d, dims)
		want := orPanic(tensor.Cast(src, tensor.Float64))
		require.NoError(t, tensor.Copy(dst, src))
		require.Equal(t, want.Bytes(), orPanic(tensor.Cast(dst, tensor.Float64)).Bytes())
	}
}

func TestOverlappingOperandsAreReadBeforeWriting(t *testing.T) {
	data := []float32{1, 2, 3, 4}
	square := orPanic(tensor.FromSlice(data, 2, 2))
	require.NoError(t, tensor.Copy(square, orPanic(square.Transpose())))
	assert.Equal(t, []float32{1, 3, 2, 4}, data)
	require.NoError(t, tensor.AddInto(square, square, orPanic(square.Slice(0, 0, 1))))
	assert.Equal(t, []float32{2, 6, 3, 7}, data)
}

func TestViewsAndIntoOperationsAllocateNothing(t *testing.T) {
	x, row := orPanic(tensor.Zeros(tensor.Float32, 4, 6)), orPanic(tensor.Zeros(tensor.Float32, 6))
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		view := orPanic(orPanic(orPanic(x.Reshape(2, -1, 3)).Permute(2, 0, 1)).Slice(0, 1, 2))
		orPanic(orPanic(view.Transpose()).BroadcastTo(5, 4, 2))
		orPanic(tensor.At[float32](orPanic(tensor.FromBytes(tensor.Float32, x.Bytes(), x.Dims()...)), 1, 2))
		orPanic(tensor.AllFinite(x), tensor.AddInto(x, x, row))
		orPanic(tensor.AllFinite(view), tensor.Copy(x, row))
	}))
}

func TestBadInputIsAnErrorThatNamesTheCause(t *testing.T) {
	var none tensor.Tensor
	x, flags := orPanic(tensor.Zeros(tensor.Float32, 2, 3)), vectorOf(true)
	huge := orPanic(tensor.Scalar[float32](1).BroadcastTo(1<<20, 1<<20))
	for want, err := range map[string]error{
		"Zeros: invalid dtype 99": errorOf(tensor.Zeros(99)),
		"[2 -1] has a negative":   errorOf(tensor.Zeros(tensor.Int8, 2, -1)),
		"overflows":               errorOf(tensor.Zeros(tensor.Int8, 0, 1<<32, 1<<32)),
		"the limit is 16 GiB":     errorOf(tensor.Zeros(tensor.Int8, 1<<40)),
		"ToSlice: float32[1048576 1048576] is too large": errorOf(tensor.ToSlice[float32](huge)),
		"rank 9":                                           errorOf(x.Reshape(1, 1, 1, 1, 1, 1, 1, 2, 3)),
		"[2 2] needs 4 elements, got 1":                    errorOf(tensor.FromSlice([]int8{1}, 2, 2)),
		"needs 4 bytes, got 3":                             errorOf(tensor.FromBytes(tensor.Float32, make([]byte, 3))),
		"a bool is 0 or 1":                                 errorOf(tensor.FromBytes(tensor.Bool, []byte{2})),
		"float32[2 3], not int8":                           errorOf(tensor.Data[int8](x)),
		"not contiguous":                                   errorOf(tensor.Data[float32](huge)),
		"index [2 0] is outside shape [2 3]":               errorOf(tensor.At[float32](x, 2, 0)),
		"the -1 in [-1 -1]":                                errorOf(x.Reshape(-1, -1)),
		"without a copy":                                   errorOf(orPanic(x.Transpose()).Reshape(6)),
		"[1:4] is not a range":                             errorOf(x.Slice(-1, 1, 4)),
		"no axis 2":                                        errorOf(x.Slice(2, 0, 0)),
		"[0 0] does not name each axis":                    errorOf(x.Permute(0, 0)),
		"fewer than two axes":                              errorOf(flags.Transpose()),
		"[2 3] does not broadcast to [3]":                  errorOf(x.BroadcastTo(3)),
		"shapes [0] and [2] do not broadcast":              errorOf(tensor.BroadcastDims([]int{0}, []int{2})),
		"AddInto: shapes [2 3] and [2] do not broadcast":   tensor.AddInto(x, x, vectorOf[float32](1, 2)),
		"AddInto: dtypes differ: float32[2 3] and bool[1]": tensor.AddInto(x, x, flags),
		"AddInto: not defined for bool":                    tensor.AddInto(flags, flags, flags),
		"Copy: cannot write into a broadcast view":         tensor.Copy(huge, x),
		"Copy: got the zero Tensor":                        tensor.Copy(x, none),
		"Cast: got the zero Tensor":                        errorOf(tensor.Cast(none, tensor.Int8)),
		`unknown dtype "float"`:                            errorOf(tensor.ParseDType("float")),
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.ErrorIs(t, errorOf(tensor.Cast(huge, tensor.Int8)), tensor.ErrTooLarge)
	assert.False(t, huge.Clone().Valid())
	assert.Empty(t, none.Bytes())
}

func TestFromBytesSharesUnlessMisaligned(t *testing.T) {
	raw := vectorOf[uint32](0x04030201, 0x08070605).Bytes()
	aligned, shifted := orPanic(tensor.FromBytes(tensor.Uint32, raw[:4])), orPanic(tensor.FromBytes(tensor.Uint32, raw[1:5]))
	clear(raw)
	assert.Equal(t, []uint32{0}, castTo[uint32](aligned))
	assert.Equal(t, []uint32{0x05040302}, castTo[uint32](shifted))
}

func TestCastDefinesEveryCase(t *testing.T) {
	oddNaN := math.Float64frombits(0xfff8123400000001)
	wild := vectorOf(oddNaN, math.Inf(1), -1e300, -1.9, 0x1p63)
	assert.Equal(t, []int8{0, 127, -128, -1, 127}, castTo[int8](wild))
	assert.Equal(t, []int64{0, math.MaxInt64, math.MinInt64, -1, math.MaxInt64}, castTo[int64](wild))
	assert.Equal(t, []uint64{0, math.MaxUint64, 0, 0, 1 << 63}, castTo[uint64](wild))
	assert.Equal(t, []tensor.F16{0x7e00, 0x7c00, 0xfc00, 0xbf9a, 0x7c00}, castTo[tensor.F16](wild))
	assert.Equal(t, []tensor.BF16{0x7fc0, 0x7f80, 0xff80, 0xbff3, 0x5f00}, castTo[tensor.BF16](wild))
	assert.Equal(t, uint32(0x7fc00000), math.Float32bits(castTo[float32](wild)[0]))
	assert.Equal(t, uint64(0x7ff8<<48), math.Float64bits(castTo[float64](wild)[0]))
	assert.Equal(t, []uint8{255, 44}, castTo[uint8](vectorOf[int32](-1, 300)))
	assert.Equal(t, []bool{false, true, true}, castTo[bool](vectorOf[complex64](0, 1i, 2)))
	assert.Equal(t, []float64{1, 0}, castTo[float64](vectorOf(true, false)))
	assert.Equal(t, []complex128{1 + 2i}, castTo[complex128](vectorOf[complex64](1+2i)))
}

func TestCastRoundsOnce(t *testing.T) {
	assert.Equal(t, []tensor.F16{0x3c00, 0x3c01}, castTo[tensor.F16](vectorOf(1+0x1p-11, 1+0x1p-11+0x1p-40)))
	assert.Equal(t, []tensor.BF16{0x3f82, 0x3f81}, castTo[tensor.BF16](vectorOf(1+0x3p-8, 1+0x3p-8-0x1p-40)))
	assert.Equal(t, []float32{-(0x1p60 + 0x1p37)}, castTo[float32](vectorOf[int64](-(1<<60 + 1<<36 + 1))))
	assert.Equal(t, []float64{0x1p64}, castTo[float64](vectorOf[uint64](math.MaxUint64)))
}

func TestAllFiniteLooksAtExactlyTheView(t *testing.T) {
	for _, d := range []tensor.DType{tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float64, tensor.Complex64, tensor.Complex128} {
		for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
			x := orPanic(orPanic(tensor.Cast(vectorOf(1, bad, 65000, 4), d)).Reshape(2, 2))
			assert.False(t, tensor.AllFinite(x), d)
			assert.True(t, tensor.AllFinite(orPanic(x.Slice(1, 0, 1))), d)
			assert.False(t, tensor.AllFinite(orPanic(x.Slice(1, 1, 2))), d)
		}
	}
	assert.False(t, tensor.AllFinite(vectorOf(complex(0, math.Inf(1)))))
}

func TestAllFiniteSeesEveryPlaceOfABFloat16Vector(t *testing.T) {
	for length := range 40 {
		data := slices.Repeat([]tensor.BF16{0xff7f}, length) // the lowest finite number
		x := orPanic(tensor.FromSlice(data))
		assert.True(t, tensor.AllFinite(x), length)
		for i := range data {
			data[i] = []tensor.BF16{0x7f80, 0xff80, 0xffff}[i%3]
			assert.False(t, tensor.AllFinite(x), "entry %d of %d", i, length)
			data[i] = 0xff7f
		}
	}
}

func ExampleAddInto() {
	matrix, _ := tensor.FromSlice([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	row, _ := tensor.FromSlice([]float32{10, 20, 30})
	fmt.Println(tensor.AddInto(matrix, matrix, row))
	transposed, _ := matrix.Transpose()
	fmt.Println(tensor.ToSlice[float32](transposed))
	fmt.Println(tensor.AddInto(transposed, transposed, row))
	// Output:
	// <nil>
	// [11 14 22 25 33 36] <nil>
	// tensor: AddInto: shapes [3 2] and [3] do not broadcast
}
