package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func checkSwapped[T number](t *testing.T, g *Gemm[T, T], rng *rand.Rand, m, k, n int) {
	random := func(n int) []T {
		values := make([]T, n)
		for i := range values {
			values[i] = T(rng.NormFloat64() * 100)
		}
		return values
	}
	got := random(m*(n+1) + guard)
	p := Product[T, T]{
		A: Dense(random(m*k), m, k), B: Dense(random(n*k), n, k).Transposed(), C: Matrix[T]{Data: got, Rows: m, Cols: n, RowStride: n + 1, ColStride: 1},
		Accumulate: rng.IntN(2) == 0, ReLU: rng.IntN(2) == 0, Bias: [][]T{nil, random(n)}[rng.IntN(2)],
	}
	usual := p
	usual.C.Data = slices.Clone(got)
	g.Multiply(&usual, Region{Rows: m, Cols: n}, new(Scratch[T]))
	p.AllRows = true
	require.True(t, g.IsSwapped(&p), "%d×%d×%d", m, k, n)
	g.Multiply(&p, Region{Rows: m, Cols: n}, new(Scratch[T]))
	require.Equal(t, usual.C.Data, got, "%d×%d×%d", m, k, n)
}

func TestWeightsReadInPlaceGiveTheBitsOfPackedOnes(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		if path.Float32.swapped == nil {
			t.Skip("this path packs all weights")
		}
		rng, shapes := rand.New(rand.NewPCG(10, 10)), [][3]int{{32, 531, 259}}
		if !testing.Short() {
			shapes = slices.Repeat(append(shapes, [3]int{64, 256, 577}, [3]int{96, 300, 480}), 4)
		}
		for _, s := range shapes {
			checkSwapped(t, path.Float32, rng, s[0], s[1], s[2])
			checkSwapped(t, path.Float64, rng, s[0], s[1], s[2])
			checkSwapped(t, path.Int32(), rng, s[0], s[1], s[2])
		}
	})
}
