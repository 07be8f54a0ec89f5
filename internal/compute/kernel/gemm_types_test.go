package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// An arithmetic is the written order for entries stored as S, whose sums are a V.
type arithmetic[S any, V comparable] struct {
	random    func(rng *rand.Rand, special bool) S
	widen     func(S) V
	narrow    func(V) S
	fuse      func(a, b, chain V) V
	add       func(x, y V) V
	conjugate func(V) V // nil for a real type
}

func plus[V number | complexNumber](x, y V) V { return x + y }

func identity[V any](x V) V { return x }

func randomFloat32(rng *rand.Rand, special bool) float32 { return randomFloats(rng, 1, special)[0] }

func randomFloat64(rng *rand.Rand, special bool) float64 {
	if special && rng.IntN(2) == 0 {
		return float64(randomFloat32(rng, true)) * []float64{1, 1e-280, 1e280}[rng.IntN(3)]
	}
	return rng.Float64() - 0.5
}

func halfArithmetic(f halfFormat) arithmetic[uint16, float32] {
	return arithmetic[uint16, float32]{
		random: func(rng *rand.Rand, special bool) uint16 {
			if special && rng.IntN(2) == 0 {
				return uint16(rng.Uint32())
			}
			return f.narrow(randomFloat32(rng, special))
		},
		widen: f.widen, narrow: f.narrow, fuse: plainFMA, add: plus[float32],
	}
}

func plainArithmetic[S number | complexNumber](random func(*rand.Rand, bool) S, fuse func(a, b, chain S) S, conjugate func(S) S) arithmetic[S, S] {
	return arithmetic[S, S]{random, identity[S], identity[S], fuse, plus[S], conjugate}
}

var (
	float64Arithmetic = plainArithmetic(randomFloat64, math.FMA, nil)
	int32Arithmetic   = plainArithmetic(
		func(rng *rand.Rand, _ bool) int32 { return int32(rng.Uint32()) },
		func(a, b, chain int32) int32 { return chain + a*b }, nil)
	complex64Arithmetic = plainArithmetic(
		func(rng *rand.Rand, special bool) complex64 {
			return complex(randomFloat32(rng, special), randomFloat32(rng, special))
		},
		func(a, b, c complex64) complex64 {
			return complex(plainFMA(imag(a), -imag(b), plainFMA(real(a), real(b), real(c))),
				plainFMA(imag(a), real(b), plainFMA(real(a), imag(b), imag(c))))
		},
		func(x complex64) complex64 { return complex(real(x), -imag(x)) })
	complex128Arithmetic = plainArithmetic(
		func(rng *rand.Rand, special bool) complex128 {
			return complex(randomFloat64(rng, special), randomFloat64(rng, special))
		},
		func(a, b, c complex128) complex128 {
			return complex(math.FMA(imag(a), -imag(b), math.FMA(real(a), real(b), real(c))),
				math.FMA(imag(a), real(b), math.FMA(real(a), imag(b), imag(c))))
		},
		func(x complex128) complex128 { return complex(real(x), -imag(x)) })
)

func (x arithmetic[S, V]) matrix(rng *rand.Rand, rows, cols, layout int, special bool) (m Matrix[S], buffer []S) {
	gap := rng.IntN(3)
	strides := [][2]int{{cols + gap, 1}, {1, rows + gap}, {2*cols + gap, 2}, {0, 1}, {1, 0}}[layout]
	m = Matrix[S]{Rows: rows, Cols: cols, RowStride: strides[0], ColStride: strides[1]}
	buffer = make([]S, m.span()+2*guard)
	for i := range buffer {
		buffer[i] = x.random(rng, special)
	}
	m.Data = buffer[guard:][:m.span()]
	return m, buffer
}

func (x arithmetic[S, V]) read(m *Matrix[S], i, j int) V {
	if m.Conjugate {
		return x.conjugate(x.widen(*m.at(i, j)))
	}
	return x.widen(*m.at(i, j))
}

func (x arithmetic[S, V]) multiply(c, a, b Matrix[S], accumulate bool) {
	for i := range c.Rows {
		for j := range c.Cols {
			var entry V
			for from := 0; from < a.Cols; from += 256 {
				var chain V
				for k := from; k < min(from+256, a.Cols); k++ {
					chain = x.fuse(x.read(&a, i, k), x.read(&b, k, j), chain)
				}
				entry = x.add(entry, chain)
			}
			if accumulate {
				entry = x.add(entry, x.read(&c, i, j))
			}
			*c.at(i, j) = x.narrow(entry)
		}
	}
}

// checkType compares one product of random layouts and options with the plain loop.
func checkType[S comparable, T any, V comparable](t *testing.T, g *Gemm[S, T], x arithmetic[S, V], rng *rand.Rand, m, k, n int, special bool) {
	p := Product[S, T]{Accumulate: rng.IntN(3) == 0}
	var got []S
	layouts := []int{0, 0, 0, 0, 1, 1, 1, 2, 3, 4}
	p.A, _ = x.matrix(rng, m, k, layouts[rng.IntN(10)], special)
	p.B, _ = x.matrix(rng, k, n, layouts[rng.IntN(10)], special)
	p.C, got = x.matrix(rng, m, n, max(0, rng.IntN(10)-7), special)
	if x.conjugate != nil {
		p.A.Conjugate, p.B.Conjugate = rng.IntN(3) == 0, rng.IntN(3) == 0
	}
	want, plain := slices.Clone(got), p.C
	plain.Data = want[guard:]
	x.multiply(plain, p.A, p.B, p.Accumulate)

	maybePacked := func(side Side, operand Matrix[S]) []T {
		if rng.IntN(3) > 0 {
			return nil
		}
		buffer := make([]T, g.PackedLen(side, operand)+guard)
		form := buffer[:len(buffer)-guard]
		g.Pack(form, side, operand, 1, 2)
		g.Pack(form, side, operand, 0, 2)
		require.Equal(t, make([]T, guard), buffer[len(form):], "after the packed form")
		return form
	}
	p.PackedA, p.PackedB = maybePacked(Left, p.A), maybePacked(Right, p.B)
	multiplyInCells(g, &p, rng, new(Scratch[T]))
	var zero V
	for i := range want {
		// Printing tells the zeros apart, and makes all NaNs alike.
		if w := x.widen(want[i]); want[i] != got[i] || special || w == zero {
			if a, b := fmt.Sprint(w), fmt.Sprint(x.widen(got[i])); a != b {
				require.Failf(t, "bits differ", "%d×%d×%d: element %d is %s, not %s", m, k, n, i-guard, b, a)
			}
		}
	}
}

func multiplyInCells[S, T any](g *Gemm[S, T], p *Product[S, T], rng *rand.Rand, s *Scratch[T]) {
	down, across := 1+rng.IntN(4)/3, 1+rng.IntN(4)/3
	for cell := range down * across {
		g.Multiply(p, g.Split(p, cell/across, down, cell%across, across), s)
	}
}

func testType[S comparable, T any, V comparable](t *testing.T, name string, g *Gemm[S, T], x arithmetic[S, V]) {
	t.Run(name, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(5, 5))
		for m := range g.left.lines + 2 {
			for n := range g.right.lines + 2 {
				checkType(t, g, x, rng, m, rng.IntN(11), n, (m+n)%4 == 0)
			}
		}
		shapes, repeats := [][3]int{{13, 265, 18}, {3, 513, 5}, {35, 19, 67}, {2, 9, 1030}, {300, 9, 3}}, 3
		if !testing.Short() {
			shapes = append(shapes, [3]int{g.mc + 1, 260, 18}, [3]int{stagedBlocks*g.mc + 7, 257, 1}, [3]int{2, 257, 150})
		}
		for _, s := range slices.Repeat(shapes, repeats) {
			checkType(t, g, x, rng, s[0], s[1], s[2], false)
		}
		for range repeats {
			checkType(t, g, x, rng, 17, 9, 35, true)
		}
	})
}

func TestEveryTypeFollowsTheWrittenOrder(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		testType(t, "float16", path.Float16, halfArithmetic(float16Format))
		testType(t, "bfloat16", path.BFloat16, halfArithmetic(bfloat16Format))
		testType(t, "float64", path.Float64, float64Arithmetic)
		testType(t, "int32", path.Int32(), int32Arithmetic)
		testType(t, "complex64", path.Complex64, complex64Arithmetic)
		testType(t, "complex128", path.Complex128, complex128Arithmetic)
	})
}

func TestHalvesRoundToNearestWithTiesToEven(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		for g, f := range map[*Gemm[uint16, float32]]halfFormat{path.Float16: float16Format, path.BFloat16: bfloat16Format} {
			infinity := f.narrow(float32(math.Inf(1)))
			entries := []float32{math.Float32frombits(0xffffffff), math.Float32frombits(0x7f800001), math.MaxFloat32}
			nan := f.narrow(float32(math.NaN()))
			want := []uint16{nan, nan, infinity}
			for h := range infinity - 1 {
				sign := h >> 1 % 2 << 15
				low, high := f.widen(sign|h), f.widen(sign|(h+1))
				tie := float32((float64(low) + float64(high)) / 2)
				entries = append(entries, low, math.Nextafter32(tie, low), tie, math.Nextafter32(tie, high))
				want = append(want, sign|h, sign|h, sign|(h+h%2), sign|(h+1))
			}
			n := len(want)
			p := Product[uint16, float32]{C: Dense(make([]uint16, n), 1, n)}
			g.finish(&p, Region{Rows: 1, Cols: n}, Dense(entries, 1, n))
			for i, h := range p.C.Data {
				if h != want[i] {
					t.Errorf("%x rounds to %#04x, not %#04x, in the format whose infinity is %#04x", entries[i], h, want[i], infinity)
					break
				}
			}
		}
	})
}
