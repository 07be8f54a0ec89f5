package attention

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/compute/kernel"
)

// results returns a head's output and gradients. The gaps between their rows hold 7.
func results(length, size int, s *Scratch) []float32 {
	const matrices = 8
	rng, stride := rand.New(rand.NewPCG(1, 1)), matrices*(size+1)
	data, next := slices.Repeat([]float32{7}, length*stride), 0
	matrix := func() Matrix {
		m := kernel.Strided(data[next:], length, size, stride)
		for i := range length * size {
			m.Data[i/size*stride+i%size] = rng.Float32() - 0.5
		}
		next += size + 1
		return m
	}
	h := Head{Queries: matrix(), Keys: matrix(), Values: matrix(), Rotary: NewRotary(size, 100), Largest: make([]float32, length), Shares: make([]float32, length)}
	h.Rotary.Extend(length)
	h.Forward(matrix(), s)
	h.Backward(&Grads{Out: matrix(), Means: kernel.Strided(h.Values.Data, length, 1, stride), Queries: matrix(), Keys: matrix(), Values: matrix()}, s)
	return data
}

// Package nn checks the values themselves.
func TestEveryPathGivesTheSameBitsFromAnyScratch(t *testing.T) {
	defer func(active *kernel.Path) { path = active }(path)
	paths, used := kernel.Paths(), new(Scratch)
	for _, shape := range [][2]int{{135, 18}, {1, 2}, {33, 48}, {64, 32}, {7, 130}} {
		length, size := shape[0], shape[1]
		path = paths[len(paths)-1]
		want := results(length, size, new(Scratch))
		for gap := size; gap < len(want); gap += size + 1 {
			require.EqualValues(t, 7, want[gap], "%v", shape)
		}
		for _, path = range paths {
			require.True(t, slices.Equal(want, results(length, size, used)), "%s on %v", path.Name, shape)
		}
	}
}
