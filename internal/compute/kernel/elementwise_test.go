package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestElementwiseLoopsMatchTheirGoTwins(t *testing.T) {
	adam := AdamW{0.3, 0.999, 0.9, 0.1, 0.999, 0.001, 0.01, 3.1, 1e-8}
	sgd := SGD{0.3, 0.01, 0.9, 0.1}
	loops := map[string]func(a, b, c, d []float32){
		"Add":          func(a, b, _, _ []float32) { Add(a, a, b) },
		"ReLU":         func(a, b, _, _ []float32) { ReLU(a, b) },
		"ReLUGrad":     func(a, b, c, _ []float32) { ReLUGrad(a, b, c) },
		"AdamW":        adam.Update,
		"SGD":          func(a, b, _, _ []float32) { sgd.Update(a, nil, b) },
		"SGD momentum": func(a, b, c, _ []float32) { sgd.Update(a, b, c) },
	}
	eachPath(t, func(t *testing.T, path *Path) {
		for name, loop := range loops {
			for _, n := range []int{0, 1, 7, 8, 9, 16, 31, 3001} {
				on := func(p *Path) []float32 {
					active = p
					x := randomFloats(rand.New(rand.NewPCG(4, uint64(n))), 4*(n+guard)+guard, true)
					part := func(i int) []float32 { return x[guard+i*(n+guard):][:n] }
					loop(part(0), part(1), part(2), part(3))
					return x
				}
				requireSameBits(t, on(portable), on(path), name)
			}
		}
	})
}

func TestUpdatesFollowTheirFormulasAndFlushSubnormals(t *testing.T) {
	w, m, v := []float32{8, 1}, []float32{2, 1e-38}, []float32{16, 1e-38}
	AdamW{0.5, 0.5, 0.5, 0.5, 0.75, 0.25, 2, 0.5, 1}.Update(w, m, v, []float32{8, 0})
	require.Equal(t, [][]float32{{2, 0.5}, {3, 0}, {16, 0}}, [][]float32{w, m, v})

	w, m = []float32{8, 0}, []float32{2, 1e-38}
	SGD{0.5, 0.25, 0.5, 2}.Update(w, m, []float32{8, 0})
	require.Equal(t, [][]float32{{-6, 0}, {7, 0}}, [][]float32{w, m})
}

func TestAllFiniteSeesEveryPosition(t *testing.T) {
	eachPath(t, func(t *testing.T, _ *Path) {
		for i := range 27 {
			for _, special := range specials {
				x := make([]float32, 27)
				x[i] = special
				require.Equal(t, math.Abs(float64(special)) <= math.MaxFloat32, AllFinite(x))
			}
		}
	})
}

func TestEveryByteIsScaledExactly(t *testing.T) {
	eachPath(t, func(t *testing.T, _ *Path) {
		src, dst := make([]byte, 259), make([]float32, 260)
		for i := range src {
			src[i] = byte(i)
		}
		ScaleBytes(dst[:len(src)], src)
		for i, b := range src {
			require.Equal(t, float32(float64(b)/255), dst[i])
		}
		require.Zero(t, dst[len(src)])
	})
}
