package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func checkBatch[S, T any, V comparable](t *testing.T, g *Gemm[S, T], x arithmetic[S, V], rng *rand.Rand) {
	m, k, n, b := 1+rng.IntN(14), 1+rng.IntN(20), 1+rng.IntN(35), Batch{Count: 1 + rng.IntN(12)}
	stack := func(rows, cols, layout int, shared bool) (first Matrix[S], step int) {
		first, _ = x.matrix(rng, rows, cols, layout, false)
		if !shared {
			step = first.span() + rng.IntN(3)
		}
		for range (b.Count - 1) * step {
			first.Data = append(first.Data, x.random(rng, false))
		}
		return first, step
	}
	p := Product[S, T]{Accumulate: rng.IntN(2) == 0}
	p.C, b.C = stack(m, n, rng.IntN(5)/4, false)
	p.A, b.A = stack(m, k, rng.IntN(3), rng.IntN(4) == 0)
	p.B, b.B = stack(k, n, rng.IntN(3), rng.IntN(4) == 0)
	if b.B == 0 {
		p.PackedB = make([]T, g.PackedLen(Right, p.B))
		g.Pack(p.PackedB, Right, p.B, 0, 1)
	}
	got, want := p.C.Data, slices.Clone(p.C.Data)
	for i := range b.Count {
		one := p
		one.C.Data = want
		one.skip(&b, i)
		x.multiply(one.C, one.A, one.B, p.Accumulate)
	}
	g.MultiplyBatch(&p, b, new(Scratch[T]))
	require.Equal(t, want, got, "%d of %d×%d×%d", b.Count, m, k, n)
}

func TestBatchesOfSmallProductsFollowTheWrittenOrder(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		rng := rand.New(rand.NewPCG(8, 8))
		for range 30 {
			checkBatch(t, path.Float32, plainArithmetic(randomFloat32, plainFMA, nil), rng)
			checkBatch(t, path.Float64, float64Arithmetic, rng)
			checkBatch(t, path.Int32(), int32Arithmetic, rng)
			checkBatch(t, path.Complex64, complex64Arithmetic, rng)
			checkBatch(t, path.Float16, halfArithmetic(float16Format), rng)
		}
	})
}
