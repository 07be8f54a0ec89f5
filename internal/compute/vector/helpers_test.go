package vector

import (
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/compute/kernel"
)

// eachPath runs a test on every form of the loops that the CPU has, or on the one that LOCKSTEP_KERNEL names.
func eachPath(t *testing.T, test func(t *testing.T)) {
	chosen, err := kernel.Active()
	require.NoError(t, err)
	defer func(set instructionSet) { active = set }(active)
	for _, path := range kernel.Paths() {
		if path == chosen || os.Getenv("LOCKSTEP_KERNEL") == "" {
			active = instructionSetOf(path)
			require.Equal(t, map[string]instructionSet{"go": onGo, "avx2": onAVX2, "avx512": onAVX512, "neon": onNEON}[path.Name], active)
			t.Run(path.Name, test)
		}
	}
}

var (
	infinity, notANumber = float32(math.Inf(1)), float32(math.NaN())
	edges                = []float32{0, 1, 1e-45, 1e-40, 0x1p-126, 1e-30, 0x1p-28, 20, 44.5, 87.1, 88.7, 89, 103.9, 104, 200, 800, 1e20, math.MaxFloat32, infinity, notANumber}
)

// randomFloats returns numbers of many sizes, of which one in so many is an edge case.
func randomFloats(rng *rand.Rand, n, oneIn int) []float32 {
	x := make([]float32, n)
	for i := range x {
		if x[i] = rng.Float32() * float32(int(1)<<rng.IntN(7)) / 4; rng.IntN(oneIn) == 0 {
			x[i] = edges[rng.IntN(len(edges))]
		}
		if rng.IntN(2) == 0 {
			x[i] = -x[i]
		}
	}
	return x
}

// requireSameBits counts all NaNs as one.
func requireSameBits[T float32 | float64](t *testing.T, want, got []T, what ...any) {
	t.Helper()
	require.Len(t, got, len(want))
	for i, w := range want {
		if w, g := float64(w), float64(got[i]); math.Float64bits(w) != math.Float64bits(g) && (!math.IsNaN(w) || !math.IsNaN(g)) {
			require.Failf(t, "bits differ", "%v: entry %d is %x, not %x", what, i, g, w)
		}
	}
}
