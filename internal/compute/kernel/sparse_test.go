package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// A sparseCase draws the entries that are not zero, and says what a few are replaced by.
type sparseCase struct {
	name            string
	density, scale  float32
	inSparse, inAll []float32
}

var (
	negativeZero = float32(math.Copysign(0, -1))
	notFinite    = []float32{float32(math.Inf(1)), float32(math.Inf(-1)), math.Float32frombits(0x7fc10000), math.Float32frombits(0xffd50000)}
	sparseCases  = []sparseCase{
		{name: "ordinary", density: 0.05, scale: 1},
		{name: "all zeros", scale: 1, inAll: notFinite[:1]},
		{name: "half zeros", density: 0.5, scale: 1},
		{name: "a wrong hint", density: 0.9, scale: 1},
		{name: "underflow to either zero", density: 0.05, scale: 1e-22},
		{name: "subnormal sums", density: 0.05, scale: 1e-20},
		{name: "overflow", density: 0.1, scale: 4e19},
		{name: "not finite in the other", density: 0.05, scale: 1, inAll: notFinite},
		{name: "not finite in both", density: 0.05, scale: 1, inSparse: notFinite, inAll: notFinite},
	}
)

func sparseOperand[S any](rng *rand.Rand, narrow func(float32) S, rows, cols int, density, scale float32, few []float32) Matrix[S] {
	strides := [][2]int{{cols, 1}, {1, rows + 1}, {2 * cols, 2}}[rng.IntN(5)%3]
	m := Matrix[S]{Rows: rows, Cols: cols, RowStride: strides[0], ColStride: strides[1]}
	m.Data = make([]S, m.span())
	for i := range m.Data {
		x := []float32{0, negativeZero}[rng.IntN(2)]
		if rng.Float32() < density {
			x = (rng.Float32() - 0.5) * scale
		}
		m.Data[i] = narrow(x)
	}
	for _, x := range few {
		*m.at(rng.IntN(rows), rng.IntN(cols)) = narrow(x)
	}
	return m
}

func testHints[S any](t *testing.T, g *Gemm[S, float32], narrow func(float32) S, bits func(S) uint32) {
	rng, scratch := rand.New(rand.NewPCG(6, 6)), new(Scratch[float32])
	shapes := [][3]int{{17, 260, 21}, {18, 11, 200}, {9, 300, 140}}
	if !testing.Short() {
		shapes = append(shapes, [3]int{70, 515, 270}, [3]int{sparseBlockLines + 9, 8, 130})
	}
	for _, c := range sparseCases {
		for i, s := range slices.Repeat(shapes, 2) {
			m, k, n := s[0], s[1], s[2]
			p := Product[S, float32]{
				A: sparseOperand(rng, narrow, m, k, c.density, c.scale, c.inSparse),
				B: sparseOperand(rng, narrow, k, n, 1, c.scale, c.inAll),
				C: sparseOperand(rng, narrow, m, n, 0.5, c.scale, c.inAll), Accumulate: rng.IntN(3) == 0,
			}
			right := i >= len(shapes)
			if right {
				p.A, p.B, p.C = p.B.Transposed(), p.A.Transposed(), p.C.Transposed()
			}
			if !right && !g.widens() && rng.IntN(2) == 0 {
				p.Bias, p.ReLU = sparseOperand(rng, narrow, 1, 2*n, 1, c.scale, nil).Data[:n], rng.IntN(2) == 0
			}
			unhinted := p
			unhinted.C.Data = slices.Clone(p.C.Data)
			g.Multiply(&unhinted, Region{Rows: p.C.Rows, Cols: p.C.Cols}, scratch)
			both := rng.IntN(4) == 0
			p.SparseA, p.SparseB = !right || both, right || both
			if p.minStripLines = rng.IntN(2) * rng.IntN(g.strips.lines+1); g.sparse != nil && rng.IntN(2) == 0 {
				p.PackedStrips = make([]float32, g.PackedLen(Strips, p.B))
				g.Pack(p.PackedStrips, Strips, p.B, 0, 1)
			}
			multiplyInCells(g, &p, rng, scratch)
			require.True(t, slices.EqualFunc(unhinted.C.Data, p.C.Data, func(x, y S) bool { return bits(x) == bits(y) }),
				"%s, %v, SparseA %t, SparseB %t", c.name, s, p.SparseA, p.SparseB)
		}
	}
}

func TestASparseHintChangesNoBit(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		testHints(t, path.Float32, identity[float32], math.Float32bits)
		testHints(t, path.BFloat16, bfloat16Format.narrow, func(h uint16) uint32 { return uint32(h) })
	})
}

func TestOnlyAStripThatIsNotFiniteReachesTheDenseKernels(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		const stripLines = portableStripLines
		const m, k, n = 20, 30, 3 * stripLines
		rng, g, covered := rand.New(rand.NewPCG(7, 7)), *path.Float32, 0
		g.kernel = func(rows, cols int) microKernel {
			return func(t *tile) {
				covered += rows * cols * t.count
				path.Float32.kernel(rows, cols)(t)
			}
		}
		withSparse(&g, sparsePortable, g.pack)
		sparse, other := sparseOperand(rng, identity[float32], m, k, 0.05, 1, nil), Dense(randomFloats(rng, k*n, false), k, n)
		for _, want := range []int{0, m * stripLines} {
			for _, p := range []Product[float32, float32]{
				{C: Dense(make([]float32, m*n), m, n), A: sparse, B: other, SparseA: true},
				{C: Dense(make([]float32, m*n), n, m), A: other.Transposed(), B: sparse.Transposed(), SparseB: true},
			} {
				covered = 0
				g.Multiply(&p, Region{Rows: p.C.Rows, Cols: p.C.Cols}, new(Scratch[float32]))
				require.Equal(t, want, covered)
			}
			*other.at(3, stripLines+5) = notFinite[0]
		}
	})
}

func TestAHintIsKeptOnlyWhereItPays(t *testing.T) {
	rng, g := rand.New(rand.NewPCG(8, 8)), portable.Float32
	weigh := func(m, k, n int, densityA, densityB float32) [2]bool {
		p := Product[float32, float32]{
			A: sparseOperand(rng, identity[float32], m, k, densityA, 1, nil), B: sparseOperand(rng, identity[float32], k, n, densityB, 1, nil),
			C: Matrix[float32]{Rows: m, Cols: n}, SparseA: true, SparseB: true,
		}
		g.WeighHints(&p)
		return [2]bool{p.SparseA, p.SparseB}
	}
	require.Equal(t, [2]bool{true, false}, weigh(64, 256, 128, 0.5, 0.1), "one hint at most")
	require.Equal(t, [2]bool{false, true}, weigh(64, 256, 128, 1, 0.5))
	require.Zero(t, weigh(64, 256, 128, 1, 1), "no zeros")
	require.Zero(t, weigh(4, 1024, 1024, 0.1, 1), "too few rows to repay packing the strips")
	require.Zero(t, weigh(1024, 1024, 16, 0.5, 1), "most of a strip would be empty")
	require.Zero(t, weigh(16, sparseBlockElements/packingCost, 64, 0, 0), "so deep that a block would have few lines")
	require.Zero(t, weigh(32, 32, 64, 0.1, 1), "too small")
}
