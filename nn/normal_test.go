package nn_test

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
)

func normalValues(t *testing.T, name string, std float64, seed uint64, n int) []float32 {
	p := nn.Param{Name: name, Tensor: random(1, n)}
	require.NoError(t, p.InitNormal(std, seed))
	return data(p.Tensor)
}

func TestInitNormalDrawsIndependentNormalValues(t *testing.T) {
	const n, std = 100_001, 0.02
	values := normalValues(t, "w", std, 1, n)
	var neighbours, distance float64
	for i, v := range values[1:] {
		neighbours += float64(float64(v)*float64(values[i])) / (std * std)
	}
	for i, v := range slices.Sorted(slices.Values(values)) {
		distance = max(distance, math.Abs(math.Erfc(-float64(v)/std/math.Sqrt2)/2-float64(i)/n))
	}
	assert.Less(t, distance, 1.63/math.Sqrt(n), "Kolmogorov and Smirnov's test at 1%")
	assert.Less(t, math.Abs(neighbours), 3*math.Sqrt(n))
	assert.Equal(t, uint64(0x98ca9d4d84a0ba25), xxhash.Sum64(must(binary.Append(nil, binary.LittleEndian, values))), "these bits must never change")

	assert.Equal(t, values[:5], normalValues(t, "w", std, 1, 5))
	assert.NotEqual(t, values[:5], normalValues(t, "w", std, 2, 5))
	assert.NotEqual(t, values[:5], normalValues(t, "v", std, 1, 5))
	assert.Equal(t, make([]byte, 80), must(binary.Append(nil, binary.LittleEndian, normalValues(t, "w", 0, 1, 20))))
}

func TestInitNormalNamesWhatIsWrong(t *testing.T) {
	for _, std := range []float64{-1, math.NaN(), 1e38} {
		assert.ErrorContains(t, nn.Param{Name: "w", Tensor: random(1, 2)}.InitNormal(std, 1), `the standard deviation of "w"`)
	}
	assert.ErrorContains(t, nn.Param{Name: "w"}.InitNormal(1, 1), `"w"`)
}
