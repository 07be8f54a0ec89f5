package tensor_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
)

func startEngine(t *testing.T, threads int) *tensor.Engine {
	e, err := tensor.NewEngine(threads)
	require.NoError(t, err)
	t.Cleanup(e.Close)
	return e
}

func TestLinearHasTheBitsOfItsParts(t *testing.T) {
	e, rng := startEngine(t, 2), rand.New(rand.NewPCG(2, 2))
	x, w, bias := noise(rng, 43, 300), noise(rng, 45, 300), noise(rng, 45)
	want := sure(tensor.MatMul(x, w, tensor.TransposeB))
	require.Equal(t, want.Bytes(), sure(e.Linear(x, w, tensor.Tensor{}, false)).Bytes())
	require.NoError(t, tensor.AddInto(want, want, bias))
	require.NoError(t, tensor.MaximumInto(want, want, tensor.Scalar[float32](0)))
	require.Equal(t, want.Bytes(), sure(e.Linear(x, w, bias, true)).Bytes())

	_, err := e.Linear(x, w, noise(rng, 44), true)
	require.ErrorContains(t, err, "bias float32[44] does not fit weight float32[45 300]")
}

func TestPackedFormsLastUntilThaw(t *testing.T) {
	e, rng := startEngine(t, 1), rand.New(rand.NewPCG(3, 3))
	x, w := noise(rng, 20, 40), noise(rng, 40, 40)
	product := func() []byte { return sure(e.MatMul(x, w, tensor.TransposeB)).Bytes() }
	e.Freeze(w)
	before := product()
	require.ErrorContains(t, e.MatMulInto(w, x, x, tensor.TransposeA), "frozen")
	require.NoError(t, tensor.AddInto(w, w, w)) // breaks the promise, to show what is read
	require.Equal(t, before, product())
	e.Thaw()
	e.Freeze(w)
	require.Equal(t, sure(tensor.MatMul(x, w, tensor.TransposeB)).Bytes(), product())
}

func TestAWarmEngineAllocatesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	x, w, bias, grad := noise(rng, 64, 300), noise(rng, 128, 300), noise(rng, 128), noise(rng, 128, 300)
	for threads := 1; threads <= 2; threads++ {
		e := startEngine(t, threads)
		require.Zero(t, testing.AllocsPerRun(20, func() {
			e.Reset()
			e.Freeze(w, bias)
			y := sure(e.Linear(x, w, bias, true))
			sure(e.MatMul(y, w))
			sure(e.Zeros(tensor.Float32, 3, 5))
			sure(0, e.MatMulInto(grad, y, x, tensor.TransposeA, tensor.Accumulate))
			e.Parallel(100, 1, func(_, _ int) {})
			e.Thaw()
		}))
	}
}

func TestZerosClearsReusedMemory(t *testing.T) {
	e := startEngine(t, 1)
	dirty := sure(e.Empty(tensor.Uint8, 3)).Bytes()
	copy(dirty, "abc")
	e.Reset()
	require.Equal(t, []byte{0, 0, 0}, sure(e.Zeros(tensor.Uint8, 3)).Bytes())
}

func TestParallelCoversTheRangeOnce(t *testing.T) {
	e := startEngine(t, 3)
	for _, n := range []int{0, 1, 13, 1000} {
		for _, grain := range []int{0, 1, 8, math.MaxInt} {
			visits := make([]int, n)
			e.Parallel(n, grain, func(from, to int) {
				for i := from; i < to; i++ {
					visits[i]++
				}
			})
			require.Equal(t, slices.Repeat([]int{1}, n), visits)
		}
	}
}
