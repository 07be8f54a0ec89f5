package vector

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// nearestBFloat16 rounds by arithmetic, where the loops work on the bits.
func nearestBFloat16(x float32) uint16 {
	if x != x {
		return 0x7fc0
	}
	_, exponent := math.Frexp(float64(x))
	unit := math.Ldexp(1, max(exponent, -125)-8)
	rounded := math.RoundToEven(float64(x)/unit) * unit
	if math.Abs(rounded) > math.MaxFloat32 {
		rounded = math.Copysign(math.Inf(1), rounded)
	}
	return uint16(math.Float32bits(float32(rounded)) >> 16)
}

func exactly(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }

// requireBFloat16Loops runs the four loops on the first n entries, and checks that they leave the others alone.
func requireBFloat16Loops(t *testing.T, x []float32, a []uint16, n int) {
	t.Helper()
	rounded, sums, fused, widened := slices.Clone(a), slices.Clone(a), slices.Clone(a), slices.Clone(x)
	ToBFloat16(rounded[:n], x)
	AddBFloat16(sums[:n], sums, rounded)
	AddAsBFloat16(fused[:n], x)
	FromBFloat16(widened[:n], a)
	for i := range x {
		want := [4]uint32{uint32(a[i]), uint32(a[i]), uint32(a[i]), math.Float32bits(x[i])}
		if i < n {
			leaf := nearestBFloat16(x[i])
			sum := uint32(nearestBFloat16(exactly(a[i]) + exactly(leaf)))
			want = [4]uint32{uint32(leaf), sum, sum, uint32(a[i]) << 16}
		}
		if got := [4]uint32{uint32(rounded[i]), uint32(sums[i]), uint32(fused[i]), math.Float32bits(widened[i])}; got != want {
			require.Equal(t, want, got, "entry %d of %d: %#x and %#x", i, n, math.Float32bits(x[i]), a[i])
		}
	}
}

// The upper halves take in the zeros, the subnormals, the largest numbers, the infinities and the NaNs.
func TestBFloat16LoopsRoundToNearestEvenAroundEveryNumber(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	var x []float32
	var a []uint16
	for upper := range uint32(1 << 16) {
		for _, lower := range []uint32{0, 0x7fff, 0x8000, 0x8001} {
			x = append(x, math.Float32frombits(upper<<16|lower))
			a = append(a, uint16(upper^random.Uint32()&0x83ff)) // near in size, so that sums round, tie and cancel
		}
	}
	eachPath(t, func(t *testing.T) { requireBFloat16Loops(t, x, a, len(x)) })
}

func TestBFloat16LoopsTakeAnyLengthAndStayInBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 0))
	x, a := randomFloats(random, 180, 8), make([]uint16, 180)
	for i, v := range randomFloats(random, len(a), 8) {
		a[i] = nearestBFloat16(v)
	}
	eachPath(t, func(t *testing.T) {
		for n := range 160 {
			requireBFloat16Loops(t, x[n%3:], a[n%3:], n)
		}
	})
}
