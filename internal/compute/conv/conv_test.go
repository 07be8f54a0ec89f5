package conv

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/compute/kernel"
)

// results returns a layer's output and gradients for two images, one after another. What is to be written starts as NaN.
func results(l Layer, s *Scratch) []float32 {
	p, rng := NewPlan(l), rand.New(rand.NewPCG(1, 1))
	blank := func(n int) []float32 { return slices.Repeat([]float32{float32(math.NaN())}, n) }
	random := func(n int) []float32 {
		x := make([]float32, n)
		for i := range x {
			x[i] = rng.Float32() - 0.5
		}
		return x
	}
	x, weights, filters := random(2*l.In.Len()), random(l.Filters*l.In.Channels*l.Window.area()), blank(p.FilterLen())
	p.Arrange(filters, weights, 0, l.Filters, s)
	packed := func(pass Pass) []float32 {
		parts, length := p.Packing(pass)
		packed := blank(parts * length)
		for part := range parts {
			p.Pack(packed, filters, pass, part)
		}
		return packed
	}
	y, choices, weightGrad := blank(2*p.Out.Len()), blank(2*p.Out.Len()), blank(len(weights))
	p.Forward(y, choices, x, packed(Forward), random(l.Filters), s)
	g := Grads{X: blank(len(x)), Packed: packed(Backward), Filters: blank(len(filters))}
	p.Backward(g, random(len(y)), choices, x, s)
	p.Restore(weightGrad, g.Filters, 0, l.Filters, s)
	return slices.Concat(y, g.X, weightGrad)
}

// Package nn checks the values themselves.
func TestEveryPathGivesTheSameBitsFromAnyScratch(t *testing.T) {
	defer func(active *kernel.Path) { path = active }(path)
	square := func(size, stride, padding int) Window {
		return Window{[2]int{size, size}, [2]int{stride, stride}, [2]int{padding, padding}}
	}
	paths, used := kernel.Paths(), new(Scratch)
	for _, l := range []Layer{
		{Shape{7, 9, 35}, square(3, 1, 1), 41, true, halving},
		{Shape{6, 6, 8}, square(3, 1, 0), 16, false, Window{}},
		{Shape{13, 12, 1}, square(3, 1, 1), 33, true, square(3, 2, 1)},
		{Shape{9, 10, 30}, square(3, 2, 1), 13, false, Window{}},
		{Shape{4, 4, 3}, square(5, 1, 1), 7, true, Window{}},
	} {
		path = paths[len(paths)-1]
		want := results(l, new(Scratch))
		require.True(t, kernel.AllFinite(want), "%+v", l)
		for _, path = range paths {
			for _, b := range []buffer{used.framed, used.inputs, used.outputs, used.lines, used.discarded} {
				copy(b, slices.Repeat([]float32{float32(math.NaN())}, len(b)))
			}
			require.True(t, slices.Equal(want, results(l, used)), "%s on %+v", path.Name, l)
		}
	}
}
