package nn_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// A graph is a random model of the first release's operations, whose values share memory and gradients in every way.
type graph struct {
	*nn.Tape
	rng    *rand.Rand
	values []nn.Value
}

// weight has many zeros of both signs, so that gradients have them too.
func (g *graph) weight(dims ...int) nn.Value {
	w := random(g.rng.Uint64(), dims...)
	for i, v := range data(w) {
		data(w)[i] = v * float32(min(g.rng.IntN(3), 1))
	}
	if g.rng.IntN(4) == 0 {
		return g.Input(w)
	}
	return g.Param(fmt.Sprint("w", g.rng.Uint64()), w)
}

func (g *graph) recent() nn.Value {
	return g.values[max(len(g.values)-1-g.rng.IntN(5), 0)]
}

// partner returns a value that broadcasts to dims.
func (g *graph) partner(dims []int) nn.Value {
	if other := g.recent(); slices.Equal(other.Dims(), dims) {
		return other
	}
	dims = slices.Clone(dims[g.rng.IntN(len(dims)+1):])
	for i := range dims {
		if g.rng.IntN(3) == 0 {
			dims[i] = 1
		}
	}
	return g.weight(dims...)
}

func (g *graph) grow(x nn.Value) nn.Value {
	dims := x.Dims()
	rank := len(dims)
	if rank < 2 {
		return g.Multiply(g.Reshape(x, 1, -1, 1), g.weight(2, 1, 3))
	}
	axis, width, pick := g.rng.IntN(rank), dims[rank-1], g.rng.IntN
	switch pick(16) {
	case 0, 1:
		return g.Transpose(x, axis, pick(rank))
	case 2, 3, 4:
		from := pick(dims[axis])
		return g.Slice(x, axis, from, from+1+pick(dims[axis]-from))
	case 5:
		return g.Reshape(x, [][]int{{-1, width}, {dims[0], 1, -1}, {width, -1, 1}}[pick(3)]...)
	case 6, 7, 8:
		operands := []nn.Value{x, g.partner(dims)}
		first := pick(2)
		return []func(a, b nn.Value) nn.Value{g.Add, g.Add, g.Subtract, g.Multiply, func(a, b nn.Value) nn.Value { return g.Divide(a, g.Exp(g.Tanh(b))) }}[pick(5)](operands[first], operands[1-first])
	case 9:
		return []func(nn.Value) nn.Value{g.ReLU, g.Tanh, g.Sigmoid, g.GELU, g.Softmax, func(x nn.Value) nn.Value { return g.Scale(x, -0.5) }}[pick(6)](x)
	case 10:
		return g.Concat(axis, x, g.Slice(x, axis, 0, 1))
	case 11:
		axes := g.rng.Perm(rank)[:1+pick(2)]
		return []func(nn.Value, ...int) nn.Value{g.Sum, g.Mean}[pick(2)](x, axes...)
	case 12:
		out := 1 + pick(20)
		return []func(x, w, b nn.Value) nn.Value{g.Linear, g.LinearReLU}[pick(2)](x, g.Transpose(g.weight(width, out), 0, 1), g.Slice(g.weight(out+1), 0, 1, out+1))
	case 13:
		if pick(2) == 0 && width*2 > dims[rank-2] {
			return g.MatMul(x, g.Transpose(x, -1, -2))
		}
		return g.MatMul(x, g.weight(width, 1+pick(9)))
	case 14:
		return g.LayerNorm(g.Dropout(x, 0.2, detmath.NewSource(1)), g.weight(width), g.weight(width), 0.1)
	}
	return g.maskOrLookUp(x, dims)
}

func (g *graph) maskOrLookUp(x nn.Value, dims []int) nn.Value {
	if len(dims) == 2 {
		last := int32(dims[0] - 1)
		return g.EmbeddingBag(x, []int32{last, 0, last, last / 2}, []int32{0, 1, 1, 4})
	}
	mask := must(tensor.Zeros(tensor.Bool, g.partner(dims).Dims()...))
	for i := range mask.Bytes() {
		mask.Bytes()[i] = byte(min(g.rng.IntN(4), 1))
	}
	return g.MaskedSoftmax(x, mask)
}

// build returns a loss that most of the values reach.
func (g *graph) build(seed uint64) nn.Value {
	g.rng = rand.New(rand.NewPCG(seed, 0))
	dims := []int{1 + g.rng.IntN(4), 1 + g.rng.IntN(9), 1 + g.rng.IntN(20)}
	if seed%16 == 0 {
		dims = []int{9, 70, 67} // enough for several threads
	}
	g.values = []nn.Value{g.Param("x", random(seed, dims...))}
	loss := g.Sum(g.Slice(g.values[0], 2, 0, 0))
	for range 14 {
		v := g.grow(g.recent())
		if g.values = append(g.values, v); g.rng.IntN(3) == 0 {
			loss = g.Add(loss, g.Sum(g.Multiply(v, g.weight(v.Dims()...))))
		}
	}
	return g.Add(loss, g.Mean(g.recent()))
}

func hashFloats(t *testing.T, h hash.Hash, x tensor.Tensor) {
	require.True(t, x.IsContiguous())
	require.False(t, slices.ContainsFunc(data(x), func(v float32) bool { return math.IsNaN(float64(v)) }))
	require.NoError(t, binary.Write(h, binary.LittleEndian, data(x)))
}

func TestRandomGraphsKeepTheReleasedBits(t *testing.T) {
	for _, c := range []struct {
		threads int
		reuse   bool
	}{{1, false}, {3, false}, {1, true}, {3, true}} {
		engine, values, gradients := newEngine(t, c.threads), sha256.New(), sha256.New()
		g := graph{Tape: new(nn.Tape)}
		for seed := range uint64(400) {
			engine.Reset()
			if g.Reset(engine); c.reuse {
				g.ReuseMemory()
			}
			loss, grads := g.build(seed), nn.Gradients{}
			require.NoError(t, g.Backward(loss, grads), "seed %d", seed)
			hashFloats(t, gradients, loss.Tensor())
			for _, name := range slices.Sorted(maps.Keys(grads)) {
				hashFloats(t, gradients, grads[name])
			}
			for _, v := range g.values {
				if !c.reuse {
					hashFloats(t, values, v.Tensor())
				}
			}
		}
		assert.Equal(t, "dbdc54b77e8daecd3149a700", fmt.Sprintf("%x", gradients.Sum(nil)[:12]), "%+v", c)
		if !c.reuse {
			assert.Equal(t, "a0dbec7990d0e2cb7d7882fd", fmt.Sprintf("%x", values.Sum(nil)[:12]), "%+v", c)
		}
	}
}
