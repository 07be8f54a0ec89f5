package tensor_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensor/portable"
)

// shuffledAxes returns t's entries in a view with other strides.
func shuffledAxes(r *rand.Rand, t tensor.Tensor) tensor.Tensor {
	order, back := r.Perm(t.Rank()), make([]int, t.Rank())
	for i, axis := range order {
		back[axis] = i
	}
	return orPanic(orPanic(t.Permute(order...)).Clone().Permute(back...))
}

// smallCounts returns entries from 1 to 9, which every dtype holds.
func smallCounts(r *rand.Rand, d tensor.DType, dims []int) tensor.Tensor {
	t := orPanic(tensor.Zeros(tensor.Int32, dims...))
	data := orPanic(tensor.Data[int32](t))
	for i := range data {
		data[i] = 1 + r.Int32N(9)
	}
	return shuffledAxes(r, orPanic(tensor.Cast(t, d)))
}

func TestArithmeticBroadcastsAsIndexingDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	operations := []struct {
		tensors func(a, b tensor.Tensor) (tensor.Tensor, error)
		entries func(a, b float64) float64
	}{
		{tensor.Add, func(a, b float64) float64 { return a + b }},
		{tensor.Multiply, func(a, b float64) float64 { return a * b }},
		{tensor.Divide, func(a, b float64) float64 { return a / b }},
		{tensor.Subtract, func(a, b float64) float64 { return a - b }},
	}
	for range 1000 {
		full, d := someDims(r), tensor.DType(1+r.IntN(15))
		if d == tensor.Bool {
			continue
		}
		operand := func() tensor.Tensor {
			dims := slices.Clone(full[r.IntN(len(full)+1):])
			for i := range dims {
				if r.IntN(3) == 0 {
					dims[i] = 1
				}
			}
			return smallCounts(r, d, dims)
		}
		a, b, op := operand(), operand(), operations[r.IntN(len(operations))]
		got := orPanic(op.tensors(a, b))
		require.Equal(t, orPanic(tensor.BroadcastShape(b.Shape(), a.Shape())), got.Shape())
		xs, ys := readByIndex(orPanic(tensor.Cast(a, tensor.Int32)), got.Dims()), readByIndex(orPanic(tensor.Cast(b, tensor.Int32)), got.Dims())
		wide := make([]float64, len(xs))
		for i := range wide {
			wide[i] = op.entries(float64(xs[i]), float64(ys[i]))
		}
		want := vectorOf(wide...)
		if d.IsInteger() { // from an integer, Cast wraps
			want = orPanic(tensor.Cast(want, tensor.Int64))
		}
		require.Equal(t, castTo[float64](orPanic(tensor.Cast(want, d))), castTo[float64](got), "%s and %s", a, b)
	}
}

func TestComplexArithmeticNeitherFusesNorOverflows(t *testing.T) {
	x := 1 + 0x1p-30 // fused, x·x - x·x would be the rounding error of x·x
	square := castTo[complex128](orPanic(tensor.Multiply(vectorOf(complex(x, x)), vectorOf(complex(x, x)))))
	assert.Equal(t, []complex128{complex(0, 2+0x1p-28)}, square)

	huge := complex(0x1p1023, 0x1p1023)
	quotients := orPanic(tensor.Divide(vectorOf(-5+10i, -5+10i, huge, 1-1i), vectorOf(1+2i, 4+2i, huge, 0)))
	assert.Equal(t, []complex128{3 + 4i, 2.5i, 1, complex(math.Inf(1), math.Inf(-1))}, castTo[complex128](quotients))

	moduli := orPanic(tensor.Abs(vectorOf(3-4i, 0x3p1000+0x4p1000i, 0x3p-1070+0x4p-1070i, 0, cmplx.Inf())))
	assert.Equal(t, []float64{5, 0x5p1000, 0x5p-1070, 0, math.Inf(1)}, orPanic(tensor.ToSlice[float64](moduli)))
}

func TestReductionsAgreeWithALoopOverIndices(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	dtypes := []tensor.DType{tensor.Float16, tensor.Float32, tensor.Float64, tensor.Int32, tensor.Uint64}
	for range 500 {
		dims := make([]int, 1+r.IntN(4))
		for i := range dims {
			dims[i] = 1 + r.IntN(3)
		}
		x, axes := smallCounts(r, dtypes[r.IntN(len(dtypes))], dims), r.Perm(len(dims))[:1+r.IntN(len(dims))]
		groups := make([][]int32, orPanic(tensor.Sum(x, axes...)).Len())
		for i, v := range castTo[int32](x) {
			group, size := 0, 1
			for axis := len(dims) - 1; axis >= 0; axis-- {
				if !slices.Contains(axes, axis) {
					group, size = group+i%dims[axis]*size, size*dims[axis]
				}
				i /= dims[axis]
			}
			groups[group] = append(groups[group], v)
		}
		check := func(got tensor.Tensor, of func([]int32) int32) {
			for i, v := range castTo[int32](got) {
				require.Equal(t, of(groups[i]), v, "%s along %v", x, axes)
			}
		}
		check(orPanic(tensor.Max(x, axes...)), slices.Max)
		check(orPanic(tensor.Min(x, axes...)), slices.Min)
		check(orPanic(tensor.Sum(x, axes...)), func(group []int32) (sum int32) {
			for _, v := range group {
				sum += v
			}
			return sum
		})
		if len(axes) == 1 {
			check(orPanic(tensor.ArgMax(x, axes[0])), func(g []int32) int32 { return int32(slices.Index(g, slices.Max(g))) })
			check(orPanic(tensor.ArgMin(x, axes[0])), func(g []int32) int32 { return int32(slices.Index(g, slices.Min(g))) })
		}
	}
}

func TestTheBitsOfASumIgnoreStrides(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, d := range []tensor.DType{tensor.Float32, tensor.Float64, tensor.Complex64} {
		// Huge entries that cancel make any change of order show.
		x := orPanic(tensor.Map(orPanic(tensor.Normal(r, tensor.Float64, 5, 6, 7)), func(v float64) float64 {
			return []float64{v, 0x1p120, -0x1p120, 0x1p60, -0x1p60}[r.IntN(5)]
		}))
		x = orPanic(tensor.Cast(x, d))
		for range 50 {
			axes := r.Perm(3)[:r.IntN(4)]
			want := orPanic(tensor.Mean(x, slices.Sorted(slices.Values(axes))...))
			require.Equal(t, want.Bytes(), orPanic(tensor.Mean(shuffledAxes(r, x), axes...)).Bytes())
		}
	}
}

func TestLongSumsStayAccurate(t *testing.T) {
	const n = 1 << 20
	for _, v := range []tensor.Tensor{tensor.Scalar(0.1), tensor.Scalar[float32](0.1), tensor.Scalar(tensor.NewF16(0.1)), tensor.Scalar(0.1 - 0.3i)} {
		assert.Equal(t, v.Bytes(), orPanic(tensor.Mean(orPanic(v.BroadcastTo(n)))).Bytes(), "%s", v)
	}
	assert.Equal(t, []float64{1}, castTo[float64](orPanic(tensor.Sum(vectorOf(1e100, 1, -1e100)))))
}

func TestEdgeCasesHaveTheStatedValues(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	text := func(t tensor.Tensor, err error) string { return fmt.Sprint(orPanic(t, err)) }
	empty := orPanic(tensor.Zeros(tensor.Float32, 0, 2))
	for _, c := range [][2]string{
		{"[0 0]", text(tensor.Sum(empty, 0))},
		{"[]", text(tensor.Sum(empty, 1))},
		{"NaN", text(tensor.Mean(empty))},
		{"-Inf", text(tensor.Max(empty))},
		{"-128", text(tensor.Max(vectorOf[int8]()))},
		{"false", text(tensor.Min(vectorOf(true, false)))},
		{"+Inf", text(tensor.Sum(vectorOf(1, inf, 2)))},
		{"NaN", text(tensor.Max(vectorOf(1, nan, 2)))},
		{"0", text(tensor.Max(vectorOf(math.Copysign(0, -1), 0)))},
		{"1", text(tensor.ArgMax(vectorOf(1, nan, nan, inf), -1))},
		{"[-128    3]", text(tensor.Abs(vectorOf[int8](-128, -3)))},
		{"[(-1+2i)]", text(tensor.Negate(vectorOf(1 - 2i)))},
		{"[-2]", text(tensor.Imag(vectorOf[complex64](1 - 2i)))},
		{"[-3]", text(tensor.Divide(vectorOf[int32](-7), vectorOf[int32](2)))},
		{"[  8 0.5]", text(tensor.Pow(tensor.Scalar(2.0), vectorOf(3.0, -1)))},
		{"[  1 1.1 1.2]", text(tensor.Range(1, 1.3, 0.1))},
		{"[  0 0.3 0.6]", text(tensor.Range(0, 0.9, 0.3))},
		{"[-1e+308       0]", text(tensor.Range(-1e308, 1e308, 1e308))},
		{"[0]", text(tensor.Range(0, 1e-300, 1e300))},
		{"[127  27 -73]", text(tensor.Range[int8](127, -128, -100))},
		{"[0.1]", text(vectorOf(tensor.NewBF16(0.1)), nil)},
		{"int32[0]", tensor.ShapeTensor().String()},
		{"int64[2]", tensor.ShapeTensor(2, 1<<31).String()},
	} {
		assert.Equal(t, c[0], c[1])
	}
}

func TestMathsOnTensorsIsThatOnEntries(t *testing.T) {
	x := orPanic(orPanic(tensor.Normal(portable.NewSource(1), tensor.Float64, 300, 2)).Transpose())
	positive := orPanic(tensor.Abs(x))
	for i, c := range []struct {
		tensors func(tensor.Tensor) (tensor.Tensor, error)
		entries func(float64) float64
		of      tensor.Tensor
	}{
		{tensor.Exp, math.Exp, x}, {tensor.Log, math.Log, positive}, {tensor.Sqrt, math.Sqrt, positive},
		{tensor.Tanh, math.Tanh, x}, {tensor.Cos, math.Cos, x}, {tensor.Sin, math.Sin, x}, {tensor.Abs, math.Abs, x},
		{tensor.Sigmoid, func(v float64) float64 { return 1 / (1 + math.Exp(-v)) }, x},
	} {
		for d, tolerance := range map[tensor.DType]float64{tensor.Float64: 1e-13, tensor.Float32: 1e-7, tensor.BFloat16: 4e-3} {
			in := orPanic(tensor.Cast(c.of, d))
			got := orPanic(c.tensors(in))
			require.Equal(t, in.String(), got.String())
			values := castTo[float64](got)
			for j, v := range castTo[float64](in) {
				require.InDelta(t, c.entries(v), values[j], tolerance*math.Abs(values[j]), "function %d of %v in %s", i, v, d)
			}
		}
	}
}

func TestSamplesFollowTheirKeysAndStayBelowOne(t *testing.T) {
	for _, d := range []tensor.DType{tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float64} {
		draw := func(keys ...uint64) tensor.Tensor {
			return orPanic(tensor.Uniform(portable.NewSource(keys...), d, 20000))
		}
		first := draw(1, 2).Bytes()
		assert.Equal(t, first, draw(1, 2).Bytes())
		assert.NotEqual(t, first, draw(2, 1).Bytes())
		assert.Less(t, slices.Max(castTo[float64](draw(1))), 1.0)
		assert.InDelta(t, 0.5, castTo[float64](orPanic(tensor.Mean(draw(1))))[0], 0.01)
	}
}

func TestAliasesAreNewHandlesOnTheSameData(t *testing.T) {
	data := []float32{1}
	x := vectorOf(data...)
	aliases := orPanic(tensor.Alias(&x, "text", nil, x))
	x, data[0] = tensor.Tensor{}, 2
	assert.Equal(t, []float32{2}, castTo[float32](*aliases[0].(*tensor.Tensor)))
	assert.Equal(t, []float32{2}, castTo[float32](aliases[3].(tensor.Tensor)))
	assert.Equal(t, []any{"text", nil}, aliases[1:3])
}

func TestRefusalsNameTheirCause(t *testing.T) {
	m := orPanic(tensor.FromSlice([]int32{1, 2, 3, 4, 0, 0}, 2, 3))
	wide := orPanic(tensor.Scalar[uint8](0).BroadcastTo(1 << 62))
	for cause, err := range map[string]error{
		"Add: shapes [2 3] and [2]":               errorOf(tensor.Add(m, vectorOf[int32](1, 2))),
		"division by zero, at index [1 1]":        errorOf(tensor.Divide(m, m)),
		"Pow: not defined for int32":              errorOf(tensor.Pow(m, m)),
		"Mean: not defined for int32[2 3]":        errorOf(tensor.Mean(m)),
		"Exp: got the zero Tensor":                errorOf(tensor.Exp(tensor.Tensor{})),
		"names axis 1 of shape [2 3] twice":       errorOf(tensor.Sum(m, 1, -1)),
		"shape [2 3] has no axis 2":               errorOf(tensor.Max(m, 2)),
		"axis 0 of shape [0] is empty":            errorOf(tensor.ArgMax(vectorOf[int8](), 0)),
		"int32[2 3], and tensor 1, int32[3 2]":    errorOf(tensor.Concat(0, m, orPanic(m.Transpose()))),
		"its length overflows":                    errorOf(tensor.Concat(0, wide, wide)),
		"is not finite":                           errorOf(tensor.Range(0, math.NaN(), 1)),
		"at least one argument":                   errorOf(tensor.Alias()),
		"negative dimension":                      errorOf(tensor.NewShape(-2)),
		"index [2 1] of int32[3 2]":               tensor.AssertNoEntriesWithModulusZero(orPanic(orPanic(tensor.FromSlice([]int32{1, 2, 3, 4, 5, 0}, 2, 3)).Transpose())),
		"index [1] of complex128[3]":              tensor.AssertZeroImagPart(vectorOf(1, 2i, 3i)),
		"w: tensor: AssertIsBatchMatrix: shape [": tensor.AssertIsBatchMatrix(wide.Shape(), "w"),
		"[2 3] and [2 3] do not multiply":         tensor.AssertCompatibleMatrixDimensions(m.Shape(), m.Shape()),
	} {
		assert.ErrorContains(t, err, cause)
	}
	assert.NoError(t, tensor.AssertIsBatchMatrix(tensor.Shape{}))
	assert.NoError(t, tensor.AssertCompatibleMatrixDimensions(m.Shape(), orPanic(tensor.NewShape(tensor.Unknown, 5))))
}

func TestPrintingIsBoundedAtAnySize(t *testing.T) {
	huge := orPanic(tensor.Scalar(1.5).BroadcastTo(99, 99, 99, 99, 99, 99, 99, 99))
	assert.Less(t, len(fmt.Sprint(huge)), 10000)
}

func TestMinimumAndMaximumOrderZerosAndKeepNaN(t *testing.T) {
	minusZero := math.Copysign(0, -1)
	a, b := vectorOf(1, 0, minusZero, 5), vectorOf(2, minusZero, 0, -5)
	require.Equal(t, vectorOf(1, minusZero, minusZero, -5).Bytes(), orPanic(tensor.Minimum(a, b)).Bytes())
	require.Equal(t, vectorOf(2.0, 0, 0, 5).Bytes(), orPanic(tensor.Maximum(a, b)).Bytes())
	for _, choose := range []func(a, b tensor.Tensor) (tensor.Tensor, error){tensor.Minimum, tensor.Maximum} {
		require.True(t, math.IsNaN(castTo[float64](orPanic(choose(a, tensor.Scalar(math.NaN()))))[0]))
		require.Error(t, errorOf(choose(vectorOf(1i), vectorOf(2i))))
	}
}

func TestPowIntoMayOverwriteItsBase(t *testing.T) {
	base := vectorOf[float32](2, 3, 0.5)
	require.NoError(t, tensor.PowInto(base, base, tensor.Scalar(float32(3))))
	require.Equal(t, []float32{8, 27, 0.125}, castTo[float32](base))
}

func TestRealIsAViewAndConjACopy(t *testing.T) {
	z := vectorOf[complex64](1+2i, 3-4i)
	parts, conjugates := orPanic(tensor.Real(z)), orPanic(tensor.Conj(z))
	require.NoError(t, tensor.AddInto(parts, parts, tensor.Scalar(float32(10))))
	require.Equal(t, []complex64{11 + 2i, 13 - 4i}, castTo[complex64](z))
	require.Equal(t, []complex64{1 - 2i, 3 + 4i}, castTo[complex64](conjugates))
}
