package kernel

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// eachPath runs a test on the path that LOCKSTEP_KERNEL names, or else on all that the CPU has.
func eachPath(t *testing.T, test func(t *testing.T, path *Path)) {
	chosen, err := Active()
	require.NoError(t, err)
	defer func() { active = chosen }()
	for _, path := range Paths() {
		if path == chosen || os.Getenv(pathVariable) == "" {
			active = path
			t.Run(path.Name, func(t *testing.T) { test(t, path) })
		}
	}
}

var specials = []float32{
	0, float32(math.Copysign(0, -1)), 1, -1, 1e-30, -1e-30, 1e-40, -1e-45, 0x1p-126, 1e-19,
	math.MaxFloat32, float32(math.Inf(1)), float32(math.Inf(-1)), float32(math.NaN()),
}

func randomFloats(rng *rand.Rand, n int, special bool) []float32 {
	x := make([]float32, n)
	for i := range x {
		if x[i] = rng.Float32() - 0.5; special && rng.IntN(2) == 0 {
			x[i] = specials[rng.IntN(len(specials))]
		}
	}
	return x
}

func requireSameBits(t *testing.T, want, got []float32, what any) {
	t.Helper()
	for i, w := range want {
		if math.Float32bits(w) != math.Float32bits(got[i]) && (!math.IsNaN(float64(w)) || !math.IsNaN(float64(got[i]))) {
			require.Failf(t, "bits differ", "%v: element %d is %x, not %x", what, i, got[i], w)
		}
	}
}

// exactFMA rounds once, by way of enough bits to hold any a*b + c.
func exactFMA(a, b, c float32) float32 {
	x := new(big.Float).SetPrec(1024).SetFloat64(float64(a) * float64(b))
	f, _ := x.Add(x, big.NewFloat(float64(c))).Float32()
	return f
}

// plainFMA is exactFMA, made quick where a nearby sum would round the same way.
func plainFMA(a, b, c float32) float32 {
	sum := math.FMA(float64(a), float64(b), float64(c))
	if float32(sum*(1+0x1p-50)) < float32(sum*(1-0x1p-50)) || float32(sum*(1+0x1p-50)) > float32(sum*(1-0x1p-50)) {
		return exactFMA(a, b, c)
	}
	return float32(sum)
}

func plainProduct(p *Product[float32, float32]) {
	for i := range p.C.Rows {
		for j := range p.C.Cols {
			var entry float32
			for from := 0; from < p.A.Cols; from += 256 {
				var chain float32
				for k := from; k < min(from+256, p.A.Cols); k++ {
					chain = plainFMA(*p.A.at(i, k), *p.B.at(k, j), chain)
				}
				entry += chain
			}
			if p.Accumulate {
				entry += *p.C.at(i, j)
			}
			if p.Bias != nil {
				entry += p.Bias[j]
			}
			if p.ReLU && entry < 0 {
				entry = 0
			}
			*p.C.at(i, j) = entry
		}
	}
}

// guard is how many elements on either side of a matrix must stay as they are.
const guard = 40

func randomMatrix(rng *rand.Rand, rows, cols, layout int, special bool) (m Matrix[float32], buffer []float32) {
	gap := rng.IntN(3)
	strides := [][2]int{{cols + gap, 1}, {1, rows + gap}, {2*cols + gap, 2}}[layout]
	m = Matrix[float32]{Rows: rows, Cols: cols, RowStride: strides[0], ColStride: strides[1]}
	buffer = randomFloats(rng, m.span()+2*guard, special)
	m.Data = buffer[guard:][:m.span()]
	return m, buffer
}

// checkProduct compares one product of random layouts and options with the plain loop.
func checkProduct(t *testing.T, g *Gemm[float32, float32], rng *rand.Rand, m, k, n int, special bool) {
	p := Product[float32, float32]{Accumulate: rng.IntN(2) == 0, ReLU: rng.IntN(3) == 0, InCache: rng.IntN(4) == 0}
	var got []float32
	p.A, _ = randomMatrix(rng, m, k, rng.IntN(5)%3, special)
	p.B, _ = randomMatrix(rng, k, n, rng.IntN(5)%3, special)
	p.C, got = randomMatrix(rng, m, n, max(0, rng.IntN(10)-7), special)
	if rng.IntN(2) == 0 {
		p.Bias = randomFloats(rng, n, special)
	}
	want, plain := slices.Clone(got), p
	plain.C.Data = want[guard:]
	plainProduct(&plain)

	maybePacked := func(side Side, x Matrix[float32]) []float32 {
		if rng.IntN(3) > 0 {
			return nil
		}
		buffer := make([]float32, g.PackedLen(side, x)+guard)
		form := buffer[:len(buffer)-guard]
		g.Pack(form, side, x, 1, 2)
		g.Pack(form, side, x, 0, 2)
		requireSameBits(t, make([]float32, guard), buffer[len(form):], "after the packed form")
		return form
	}
	p.PackedA, p.PackedB = maybePacked(Left, p.A), maybePacked(Right, p.B)
	down, across := 1+rng.IntN(4)/3, 1+rng.IntN(4)/3
	var scratch Scratch[float32]
	for cell := range down * across {
		g.Multiply(&p, g.Split(&p, cell/across, down, cell%across, across), &scratch)
	}
	requireSameBits(t, want, got, fmt.Sprintf("%d×%d×%d", m, k, n))
}

func TestEveryTileSizeFollowsTheWrittenOrder(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		g, rng := path.Float32, rand.New(rand.NewPCG(1, 1))
		for m := range g.left.lines + 2 {
			for n := range g.right.lines + 2 {
				checkProduct(t, g, rng, m, rng.IntN(11), n, false)
				checkProduct(t, g, rng, m, rng.IntN(4), n, true)
				if n%8 < 2 {
					checkProduct(t, g, rng, m, 257, n, false)
				}
			}
		}
	})
}

func TestProductsLargerThanEachBlockFollowTheWrittenOrder(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		g, rng := path.Float32, rand.New(rand.NewPCG(2, 2))
		shapes := [][3]int{{25, 256, 33}, {13, 513, 67}, {50, 19, 99}, {3, 9, 1100}, {1100, 9, 3}, {40, 64, 70}}
		repeats := 4
		if !testing.Short() {
			shapes = append(shapes, [3]int{g.mc + 1, 260, 150}, [3]int{stagedBlocks*g.mc + 7, 257, 17}, [3]int{14, 300, 1030})
			repeats = 8
		}
		for _, s := range shapes {
			for range repeats {
				checkProduct(t, g, rng, s[0], s[1], s[2], false)
			}
		}
	})
}

func TestAChainThatUnderflowsToNegativeZeroGivesPositiveZero(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		one := func(x float32) Matrix[float32] { return Dense([]float32{x}, 1, 1) }
		p := Product[float32, float32]{C: one(7), A: one(-1e-30), B: one(1e-30)}
		path.Float32.Multiply(&p, Region{Rows: 1, Cols: 1}, new(Scratch[float32]))
		require.Zero(t, math.Float32bits(p.C.Data[0]))
	})
}

func TestPortableFMARoundsOnceNearHalfwayPoints(t *testing.T) {
	rng, roundedTwice := rand.New(rand.NewPCG(3, 3)), 0
	for i := range 4000 {
		// a*b is a hair under half of c's last place.
		a, b, c := float32(1+0x1p-23), float32((1-0x1p-23)*0x1p-24), 1+rng.Float32()
		if i%2 == 0 {
			a, b, c = a*0x1p-63, b*0x1p-63, math.Float32frombits(rng.Uint32N(1<<23))
		}
		a, c = a*float32(1-2*rng.IntN(2)), c*float32(1-2*rng.IntN(2))
		want, got := exactFMA(a, b, c), []float32{c}
		fuseRow(got, a, []float32{b})
		requireSameBits(t, []float32{want, want}, append(got, plainFMA(a, b, c)), []float32{a, b, c})
		if float32(math.FMA(float64(a), float64(b), float64(c))) != want {
			roundedTwice++
		}
	}
	require.Greater(t, roundedTwice, 1000, "the cases must tell one rounding from two")
}

func TestAPathThatTheCPULacksIsAnError(t *testing.T) {
	_, err := choose("sse")
	require.ErrorContains(t, err, `LOCKSTEP_KERNEL="sse"`)
}
