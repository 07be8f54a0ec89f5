package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestThinProductsFollowTheWrittenOrder(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		rng := rand.New(rand.NewPCG(6, 6))
		shapes := [][3]int{{1, 3, 4200}, {1, 70, 83}, {2, 531, 77}, {3, 300, 9}, {4, 23, 130}, {1, 2100, 1}, {2, 4700, 3}, {1, 6144, 2}, {7, 270, 131}}
		repeats := 3
		if !testing.Short() {
			shapes, repeats = append(shapes, [3]int{1, 521, 150}, [3]int{12, 67, 700}), 6
		}
		for i, s := range slices.Repeat(shapes, repeats) {
			for _, s := range [][3]int{s, {s[2], s[1], s[0]}} {
				checkProduct(t, path.Float32, rng, s[0], s[1], s[2], s[1] < 30 && i%3 == 0)
				checkType(t, path.Float64, float64Arithmetic, rng, s[0], s[1], s[2], false)
				checkType(t, path.Int32(), int32Arithmetic, rng, s[0], s[1], s[2], false)
			}
		}
	})
}

// checkDenseLines takes the one layout that random ones seldom give: both operands dense along k.
func checkDenseLines[T number](t *testing.T, g *Gemm[T, T], x arithmetic[T, T], rng *rand.Rand, m, k, n int) {
	var p Product[T, T]
	p.A, _ = x.matrix(rng, m, k, 0, false)
	p.B, _ = x.matrix(rng, k, n, 1, false)
	p.C = Dense(make([]T, m*n), m, n)
	want := Dense(make([]T, m*n), m, n)
	x.multiply(want, p.A, p.B, false)
	multiplyInCells(g, &p, rng, new(Scratch[T]))
	require.Equal(t, want.Data, p.C.Data, "%d×%d×%d", m, k, n)
}

func TestDotProductsAddTheirChainsInOrder(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		rng := rand.New(rand.NewPCG(7, 7))
		for _, chains := range []int{4, 7, 8, 9, 15, 16, 17, 27, 32} {
			m, k, n := 1+rng.IntN(2), chains*KC+rng.IntN(2)*rng.IntN(KC), 1+rng.IntN(3)
			checkDenseLines(t, path.Float32, plainArithmetic(randomFloat32, plainFMA, nil), rng, m, k, n)
			checkDenseLines(t, path.Float64, float64Arithmetic, rng, m, k, n)
			checkDenseLines(t, path.Int32(), int32Arithmetic, rng, m, k, n)
		}
	})
}

func TestMatrixTimesVectorHoldsWhereRowsShareASetOfTheCache(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		rng := rand.New(rand.NewPCG(9, 9))
		for _, depth := range []int{64, 512, 1024} {
			checkDenseLines(t, path.Float32, plainArithmetic(randomFloat32, plainFMA, nil), rng, 43, depth, 1)
			checkDenseLines(t, path.Float64, float64Arithmetic, rng, 43, depth, 1)
		}
	})
}

func TestMatrixTimesVectorAlongBlocksFollowsTheWrittenOrder(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		rng := rand.New(rand.NewPCG(10, 10))
		for _, s := range [][2]int{{267, 512}, {141, 1024}, {275, 1536}, {75, 2048}, {32, 4096}} {
			checkWholeLines(t, path.Float32, plainArithmetic(randomFloat32, plainFMA, nil), rng, s[0], s[1])
			checkWholeLines(t, path.Int32(), int32Arithmetic, rng, s[0], s[1])
		}
	})
}

// checkWholeLines multiplies a matrix whose rows lie end to end by a vector with gaps, on either side.
func checkWholeLines[T number](t *testing.T, g *Gemm[T, T], x arithmetic[T, T], rng *rand.Rand, rows, depth int) {
	entries, _ := x.matrix(rng, 1, rows*depth, 0, false)
	vector, _ := x.matrix(rng, depth, 1, 2, false)
	matrix := Dense(entries.Data, rows, depth)
	want := Dense(make([]T, rows), rows, 1)
	x.multiply(want, matrix, vector, false)
	for _, p := range []Product[T, T]{
		{A: matrix, B: vector, C: Dense(make([]T, rows), rows, 1)},
		{A: vector.Transposed(), B: matrix.Transposed(), C: Dense(make([]T, rows), 1, rows)},
	} {
		multiplyInCells(g, &p, rng, new(Scratch[T]))
		require.Equal(t, want.Data, p.C.Data, "%d×%d", rows, depth)
	}
}
