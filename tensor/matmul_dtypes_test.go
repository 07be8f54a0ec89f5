package tensor_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/conformance"
	"github.com/lockstep/lockstep/tensor"
)

func TestConformanceMatMul(t *testing.T) {
	type recorded struct {
		A, B, Want conformance.Tensor
		TransposeA bool `json:"transpose_a"`
		TransposeB bool `json:"transpose_b"`
		AdjointA   bool `json:"adjoint_a"`
		AdjointB   bool `json:"adjoint_b"`
		SparseA    bool `json:"a_is_sparse"`
		SparseB    bool `json:"b_is_sparse"`
		Error      bool
	}
	conformance.Replay(t, "matmul", func(t *testing.T, c recorded) {
		var options tensor.MatMulOption
		for option, set := range map[tensor.MatMulOption]bool{
			tensor.TransposeA: c.TransposeA, tensor.AdjointA: c.AdjointA, tensor.SparseA: c.SparseA,
			tensor.TransposeB: c.TransposeB, tensor.AdjointB: c.AdjointB, tensor.SparseB: c.SparseB,
		} {
			if set {
				options |= option
			}
		}
		for _, hint := range []tensor.MatMulOption{0, tensor.SparseA, tensor.SparseB} {
			got, err := tensor.MatMul(c.A.Tensor, c.B.Tensor, options, hint)
			if c.Error {
				require.Error(t, err)
				continue
			}
			require.NoError(t, err)
			conformance.RequireEqual(t, c.Want, got)
		}
	})
}

var multipliedDTypes = []tensor.DType{
	tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float64, tensor.Int32, tensor.Complex64, tensor.Complex128,
}

// operandOf returns random entries whose axes lie in memory in any order.
func operandOf(rng *rand.Rand, d tensor.DType, dims []int) tensor.Tensor {
	order, stored := rng.Perm(len(dims)), make([]int, len(dims))
	if rng.IntN(2) == 0 {
		slices.Sort(order)
	}
	for i, axis := range order {
		stored[axis] = dims[i]
	}
	t := sure(tensor.Zeros(tensor.Float64, stored...))
	if d.IsComplex() {
		t = sure(tensor.Zeros(tensor.Complex128, stored...))
		data := sure(tensor.Data[complex128](t))
		for i := range data {
			data[i] = complex(rng.NormFloat64(), rng.NormFloat64())
		}
	} else {
		data := sure(tensor.Data[float64](t))
		for i := range data {
			data[i] = rng.NormFloat64() * 3
		}
	}
	return sure(sure(tensor.Cast(t, d)).Permute(order...))
}

// adjointOperand returns what an Adjoint option turns back into t.
func adjointOperand(t tensor.Tensor) tensor.Tensor {
	t = sure(t.Transpose())
	if !t.DType().IsComplex() {
		return t
	}
	entries := sure(tensor.ToSlice[complex128](sure(tensor.Cast(t, tensor.Complex128))))
	for i, x := range entries {
		entries[i] = cmplx.Conj(x)
	}
	return sure(tensor.Cast(sure(tensor.FromSlice(entries, t.Dims()...)), t.DType()))
}

// bytesOneByOne multiplies dense copies, a matrix at a time, on one thread. The
// kernel's tests hold that case to the written order.
func bytesOneByOne(a, b tensor.Tensor) (product []byte) {
	batch := sure(tensor.BroadcastDims(a.Dims()[:a.Rank()-2], b.Dims()[:b.Rank()-2]))
	count := sure(tensor.Zeros(tensor.Bool, batch...)).Len()
	flat := func(t tensor.Tensor) tensor.Tensor {
		all := sure(t.BroadcastTo(slices.Concat(batch, []int{t.Dim(-2), t.Dim(-1)})...)).Clone()
		return sure(all.Reshape(count, t.Dim(-2), t.Dim(-1)))
	}
	a, b = flat(a), flat(b)
	for i := range count {
		product = append(product, sure(tensor.MatMul(sure(a.Slice(0, i, i+1)), sure(b.Slice(0, i, i+1)))).Bytes()...)
	}
	return product
}

func TestEveryDTypeIgnoresThreadsStridesBatchingAndFreezing(t *testing.T) {
	shapes := [][2][]int{
		{{64, 300}, {300, 70}}, {{5, 17, 270}, {270, 40}}, {{40, 270}, {3, 270, 45}}, {{3, 1, 30, 50}, {1, 5, 50, 37}},
		{{2, 3, 1, 9}, {2, 1, 9, 1}}, {{2, 3, 0}, {0, 4}}, {{0, 3}, {3, 4}}, {{0, 2, 3}, {1, 3, 4}},
	}
	e, rng := startEngine(t, 3), rand.New(rand.NewPCG(5, 5))
	for _, d := range multipliedDTypes {
		for _, s := range shapes {
			a, b := operandOf(rng, d, s[0]), operandOf(rng, d, s[1])
			want := bytesOneByOne(a, b)
			got := sure(e.MatMul(a, b))
			require.True(t, slices.Equal(want, got.Bytes()), "%v %v", d, s)

			a, b = adjointOperand(a), adjointOperand(b)
			e.Freeze(a, b)
			sure(e.MatMul(a, b, tensor.TransposeA, tensor.TransposeB)) // its packed forms are not the adjoints'
			for range 2 {
				dst := operandOf(rng, d, got.Dims())
				require.NoError(t, e.MatMulInto(dst, a, b, tensor.AdjointA, tensor.AdjointB))
				require.True(t, slices.Equal(want, dst.Bytes()), "%v %v", d, s)
			}
			e.Thaw()
			e.Reset()
		}
	}
}

func TestSixteenBitFloatsRoundOnce(t *testing.T) {
	// Rounding after any term or chain would lose the ones that follow 2048.
	row := append([]float32{2048}, make([]float32, 16*256)...)
	for k := 256; k < len(row); k += 256 {
		row[k] = 1
	}
	for _, d := range []tensor.DType{tensor.Float16, tensor.BFloat16} {
		a := sure(tensor.Cast(sure(tensor.FromSlice(row, 1, len(row))), d))
		ones := sure(sure(tensor.Cast(tensor.Scalar[float32](1), d)).BroadcastTo(len(row), 1))
		got := sure(tensor.Cast(sure(tensor.MatMul(a, ones)), tensor.Float32))
		require.Equal(t, []float32{2064}, sure(tensor.ToSlice[float32](got)), d)
	}
}

func TestInt32ProductsWrap(t *testing.T) {
	a, b := sure(tensor.FromSlice([]int32{math.MaxInt32, 1 << 16, 1}, 1, 3)), sure(tensor.FromSlice([]int32{1, 1 << 16, 1}, 3, 1))
	require.Equal(t, []int32{math.MinInt32}, sure(tensor.ToSlice[int32](sure(tensor.MatMul(a, b)))))
}

func TestMatMulRefusesClashingOptionsOverlapAndOtherDTypes(t *testing.T) {
	for _, d := range multipliedDTypes {
		x := sure(tensor.Zeros(d, 2, 2))
		_, err := tensor.MatMul(x, x, tensor.TransposeA, tensor.AdjointA)
		require.ErrorContains(t, err, "TransposeA and AdjointA")
		_, err = tensor.MatMul(x, x, tensor.TransposeB|tensor.AdjointB)
		require.ErrorContains(t, err, "TransposeB and AdjointB")
		require.ErrorContains(t, tensor.MatMulInto(x, sure(x.Transpose()), x.Clone()), "overlaps")
	}
	wide, half := sure(tensor.Zeros(tensor.Int64, 2, 2)), sure(tensor.Zeros(tensor.Float16, 2, 2))
	_, err := tensor.MatMul(wide, wide)
	require.ErrorIs(t, err, errors.ErrUnsupported)
	_, err = startEngine(t, 1).Linear(half, half, tensor.Tensor{}, true)
	require.ErrorIs(t, err, errors.ErrUnsupported)
}

// mostlyZeros returns noise of which 95% is zero.
func mostlyZeros(rng *rand.Rand, d tensor.DType, dims ...int) tensor.Tensor {
	t := noise(rng, dims...)
	data := sure(tensor.Data[float32](t))
	for i := range data {
		if rng.IntN(20) > 0 {
			data[i] = 0
		}
	}
	return sure(tensor.Cast(t, d))
}

func TestSparseHintsChangeNoBitOnAnyThreads(t *testing.T) {
	e, rng := startEngine(t, 3), rand.New(rand.NewPCG(6, 6))
	for _, d := range []tensor.DType{tensor.Float32, tensor.BFloat16, tensor.Float64} {
		other := noise(rng, 300, 210)
		data := sure(tensor.Data[float32](other))
		data[5], data[999] = float32(math.NaN()), float32(math.Inf(-1))
		sparse, other := mostlyZeros(rng, d, 90, 300), sure(tensor.Cast(other, d))
		e.Freeze(sparse, other)
		for _, hint := range []tensor.MatMulOption{tensor.SparseA, tensor.SparseB, tensor.SparseA | tensor.SparseB} {
			require.True(t, slices.Equal(sure(tensor.MatMul(sparse, other)).Bytes(), sure(e.MatMul(sparse, other, hint)).Bytes()))
			both := tensor.TransposeA | tensor.AdjointB
			require.True(t, slices.Equal(sure(tensor.MatMul(other, sparse, both)).Bytes(), sure(e.MatMul(other, sparse, both, hint)).Bytes()))
		}
		e.Thaw()
	}
}

// A few rows times large weights have a path of their own, which the dense part of a hinted product must not half take.
func TestALayerOnZerosHasTheBitsOfADenseProduct(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 9))
	for threads := 1; threads <= 3; threads++ {
		e, w := startEngine(t, threads), noise(rng, 530, 300)
		sure(tensor.Data[float32](w))[70*300] = float32(math.Inf(1))
		for _, x := range []tensor.Tensor{mostlyZeros(rng, tensor.Float32, 32, 300), noise(rng, 32, 300)} {
			want := sure(tensor.MatMul(x, w, tensor.TransposeB)).Bytes()
			require.True(t, slices.Equal(want, sure(e.MatMul(x, w, tensor.TransposeB, tensor.SparseA)).Bytes()))
			e.Freeze(w)
			require.True(t, slices.Equal(want, sure(e.Linear(x, w, tensor.Tensor{}, false)).Bytes()))
			e.Thaw()
		}
	}
}

func TestWarmProductsOfEveryKindAllocateNothing(t *testing.T) {
	e, rng := startEngine(t, 1), rand.New(rand.NewPCG(7, 7))
	for _, d := range multipliedDTypes {
		x := mostlyZeros(rng, d, 110, 110)
		require.Zero(t, testing.AllocsPerRun(3, func() {
			e.Reset()
			sure(e.MatMul(x, x, tensor.AdjointA))
			sure(e.MatMul(x, x, tensor.SparseB))
		}), d)
	}
}

// BenchmarkSparseHint multiplies 1024×1024 matrices, one of them 95% zeros, without and with the hint.
func BenchmarkSparseHint(b *testing.B) {
	const n = 1024
	e, rng := sure(tensor.NewEngine(1)), rand.New(rand.NewPCG(8, 8))
	defer e.Close()
	for _, d := range []tensor.DType{tensor.Float32, tensor.BFloat16} {
		sparse, other, dst := mostlyZeros(rng, d, n, n), sure(tensor.Cast(noise(rng, n, n), d)), sure(tensor.Zeros(d, n, n))
		for _, c := range []struct {
			name string
			a, b tensor.Tensor
			hint tensor.MatMulOption
		}{{"none", sparse, other, 0}, {"SparseA", sparse, other, tensor.SparseA}, {"SparseB", other, sparse, tensor.SparseB}} {
			b.Run(d.String()+"/"+c.name, func(b *testing.B) {
				for b.Loop() {
					sure(0, e.MatMulInto(dst, c.a, c.b, c.hint))
				}
			})
		}
	}
}

func ExampleMatMul_adjoint() {
	v, _ := tensor.FromSlice([]complex64{1 + 2i, 3i}, 2, 1)
	squaredNorm, _ := tensor.MatMul(v, v, tensor.AdjointA)
	entries, _ := tensor.Data[complex64](squaredNorm)
	fmt.Println(entries)
	// Output: [(14+0i)]
}
