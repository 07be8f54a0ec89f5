package detmath_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

const samples = 3000

func between(s *detmath.Source, low, high float64) float64 {
	return low + float64((high-low)*s.Float64())
}

// scaled returns a positive number with a binary exponent from low to high-1.
func scaled(s *detmath.Source, low, high int) float64 {
	return math.Ldexp(between(s, 1, 2), low+int(s.Uint64()%uint64(high-low)))
}

func TestErrorsStayWithinTheStatedBounds(t *testing.T) {
	s := detmath.NewSource(1)
	type sample func() (float64, *big.Float)
	exp := func(x float64) (float64, *big.Float) { return detmath.Exp(x), exactExp(exact(x)) }
	log := func(x float64) (float64, *big.Float) { return detmath.Log(x), exactLog(x) }
	tanh := func(x float64) (float64, *big.Float) { return detmath.Tanh(x), exactTanh(x) }
	cos := func(x float64) (float64, *big.Float) { return detmath.Cos(x), exactCos(x) }
	pow := func(x, logOfResult float64) (float64, *big.Float) {
		y := logOfResult / detmath.Log(x)
		return detmath.Pow(x, y), exactPow(x, y)
	}
	for _, c := range []struct {
		name  string
		bound float64
		draw  sample
	}{
		{"Exp", 0.55, func() (float64, *big.Float) { return exp(between(s, -708, 709.7)) }},
		{"Exp near 0", 0.55, func() (float64, *big.Float) { return exp(-scaled(s, -60, 1)) }},
		{"Exp subnormal", 1, func() (float64, *big.Float) { return exp(between(s, -746, -708)) }},
		{"Log", 0.51, func() (float64, *big.Float) { return log(scaled(s, -1074, 1024)) }},
		{"Log near 1", 0.51, func() (float64, *big.Float) { return log(1 - scaled(s, -50, -1)) }},
		{"Tanh", 0.6, func() (float64, *big.Float) { return tanh(between(s, -1, 1)) }},
		{"Tanh of any size", 0.6, func() (float64, *big.Float) { return tanh(scaled(s, -35, 5)) }},
		{"Cos", 0.6, func() (float64, *big.Float) { return cos(between(s, -7, 7)) }},
		{"Cos of any size", 0.6, func() (float64, *big.Float) { return cos(scaled(s, -30, 1024)) }},
		{"Cos near its zeros", 0.6, func() (float64, *big.Float) { return cos(float64(s.Uint64()>>44|1) * (math.Pi / 2)) }},
		{"Cos at its hardest argument", 0.6, func() (float64, *big.Float) { return cos(6381956970095103 * 0x1p797) }},
		{"Pow", 0.55, func() (float64, *big.Float) { return pow(scaled(s, -100, 100), between(s, -700, 700)) }},
		{"Pow near 1", 0.55, func() (float64, *big.Float) { return pow(between(s, 0.6, 1.5), between(s, -700, 700)) }},
	} {
		worst := 0.0
		for range samples {
			got, want := c.draw()
			worst = max(worst, ulps(got, want, 53, -1074))
		}
		t.Logf("%s: %.4f", c.name, worst)
		assert.LessOrEqual(t, worst, c.bound, c.name)
	}
	for range samples {
		x := float32(between(s, -104, 88.7))
		require.LessOrEqual(t, ulps(float64(detmath.Exp32(x)), exactExp(exact(float64(x))), 24, -149), 0.501, "Exp32(%v)", x)
	}
}

func TestSpecialCasesAreThoseOfPackageMath(t *testing.T) {
	same := func(want, got float64, call string, args ...float64) {
		if want == 0 || math.IsInf(want, 0) || math.IsNaN(want) || math.Abs(want) == 1 {
			assert.Equal(t, fmt.Sprint(want), fmt.Sprint(got), "%s%v", call, args)
		} else {
			assert.InEpsilon(t, want, got, 1e-12, "%s%v", call, args)
		}
	}
	values := []float64{math.NaN()}
	for _, v := range []float64{0, 1e-300, 0.5, 1, 2, 3, 800, 1 << 53, 1e300, math.Inf(1)} {
		values = append(values, v, -v)
	}
	for _, x := range values {
		same(math.Exp(x), detmath.Exp(x), "Exp", x)
		same(float64(float32(math.Exp(x))), float64(detmath.Exp32(float32(x))), "Exp32", x)
		same(math.Log(x), detmath.Log(x), "Log", x)
		same(math.Tanh(x), detmath.Tanh(x), "Tanh", x)
		same(math.Cos(x), detmath.Cos(x), "Cos", x)
		for _, y := range values {
			same(math.Pow(x, y), detmath.Pow(x, y), "Pow", x, y)
		}
	}
}

// A change here changes users' weights, and needs a new arithmetic version.
func TestBitsAreTheRecordedOnes(t *testing.T) {
	for name, c := range map[string]struct {
		draw func(s *detmath.Source) float64
		want string
	}{
		"Float64": {(*detmath.Source).Float64, "d08ca642f6d5670a"},
		"Normal":  {(*detmath.Source).Normal, "beb097a1d459d337"},
		"Exp":     {func(s *detmath.Source) float64 { return detmath.Exp(between(s, -750, 750)) }, "35a3e866e5435b06"},
		"Exp32":   {func(s *detmath.Source) float64 { return float64(detmath.Exp32(float32(between(s, -110, 90)))) }, "94790965247bb727"},
		"Log":     {func(s *detmath.Source) float64 { return detmath.Log(scaled(s, -20, 20)) }, "da035f51b04878d6"},
		"Tanh":    {func(s *detmath.Source) float64 { return detmath.Tanh(scaled(s, -10, 5)) }, "ca38a30aeeb6d9ed"},
		"Cos":     {func(s *detmath.Source) float64 { return detmath.Cos(scaled(s, -5, 70)) }, "6307445bacb29ac5"},
		"Pow":     {func(s *detmath.Source) float64 { return detmath.Pow(scaled(s, -3, 3), between(s, -300, 300)) }, "0520fbbf1da2b3f4"},
	} {
		s := detmath.NewSource(7, 8, 9)
		var results []byte
		for range 20000 {
			results = binary.LittleEndian.AppendUint64(results, math.Float64bits(c.draw(s)))
		}
		sum := sha256.Sum256(results)
		assert.Equal(t, c.want, fmt.Sprintf("%x", sum[:8]), name)
	}
}

func TestEveryKeyListHasItsOwnStream(t *testing.T) {
	lists := [][]uint64{{}, {0}, {0, 0}, {1}, {0, 1}, {1, 0}}
	for i := range uint64(4096) {
		lists = append(lists, []uint64{i >> 8, i >> 4 & 15, i & 15})
	}
	seen, flipped, previous := map[uint64]bool{}, 0, uint64(0)
	for _, keys := range lists {
		s := detmath.NewSource(keys...)
		flipped, previous = flipped+bits.OnesCount64(s.At(0)^previous), s.At(0)
		for range 8 {
			seen[s.Uint64()] = true
		}
	}
	assert.Len(t, seen, 8*len(lists))
	assert.InDelta(t, 32, float64(flipped)/float64(len(lists)), 0.3, "bits that differ between neighbouring keys")
}

func TestSeedRestartsTheStreamThatAtReads(t *testing.T) {
	s := detmath.NewSource(5)
	s.Uint64()
	assert.Zero(t, testing.AllocsPerRun(5, func() { s.Seed(1, 2, 3) }))
	r := rand.New(s)
	for i := range uint64(5) {
		assert.Equal(t, detmath.NewSource(1, 2, 3).At(i), r.Uint64())
	}
}

func TestNormalFollowsTheNormalDistribution(t *testing.T) {
	const n = 100000
	for _, limit := range []float64{-3, -1, 0, 0.5, 2} {
		s, below := detmath.NewSource(3), 0.0
		for range n {
			if s.Normal() < limit {
				below++
			}
		}
		p := math.Erfc(-limit/math.Sqrt2) / 2
		assert.InDelta(t, p, below/n, 4*math.Sqrt(p*(1-p)/n), "share below %v", limit)
	}
}
