package summary

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/tensor"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func vector[T tensor.Element](t testing.TB, elements ...T) tensor.Tensor {
	v, err := tensor.FromSlice(elements, len(elements))
	require.NoError(t, err)
	return v
}

func TestAHistogramCountsWhatIsNotFiniteApart(t *testing.T) {
	inf := math.Inf(1)
	assert.Equal(t, Histogram{
		Count: 2, Min: 3, Max: 3, Sum: 6, SumSquares: 18, Buckets: []Bucket{{3, 3, 2}}, NaN: 1, PosInf: 2, NegInf: 1,
	}, must(HistogramValue(vector(t, 3, inf, math.NaN(), -inf, inf, 3))).Histogram())
	assert.Equal(t, "count=0 nan=1", must(HistogramValue(vector(t, math.NaN()))).String())
	assert.Equal(t, "count=0", must(HistogramValue(vector[float32](t))).String())
	assert.Equal(t, must(HistogramValue(vector(t, 0.0))), must(HistogramValue(vector(t, math.Copysign(0, -1)))))
}

func TestAHistogramIsTheSameForEveryRealDTypeAndLayout(t *testing.T) {
	x := must(vector(t, 0, 1, 1, 0, 1, 1.0).Reshape(2, 3))
	want := must(HistogramValue(x))
	for dtype := tensor.Float16; dtype <= tensor.Bool; dtype++ {
		cast := must(tensor.Cast(x, dtype))
		assert.Equal(t, want, must(HistogramValue(cast)), dtype)
		assert.Equal(t, want, must(HistogramValue(must(cast.Transpose()))), dtype)
	}
}

func TestBucketsHoldExactlyTheirElementsAndMergeExactly(t *testing.T) {
	const tiny, huge = math.SmallestNonzeroFloat64, math.MaxFloat64
	samples := [][]float64{{-huge, huge, -tiny, tiny, 0}, {-tiny, tiny}, {0, 1e-300}, {1, 1 + 0x1p-52}, {huge, huge}, {-huge, -1}}
	for seed := range 300 {
		within := []*rapid.Generator[float64]{rapid.Float64(), rapid.Float64Range(999, 1001), rapid.Float64Range(-1, 1)}[seed%3]
		samples = append(samples, rapid.SliceOfN(within, 1, 50).Example(seed))
	}
	for _, elements := range samples {
		value := must(HistogramValue(vector(t, elements...)))
		h := value.Histogram()
		require.EqualValues(t, len(elements), h.Count)
		require.LessOrEqual(t, len(h.Buckets), maxBuckets)
		for i, b := range h.Buckets {
			var want int64
			for _, v := range elements {
				if b.Low <= v && (v < b.High || v == b.High && i == len(h.Buckets)-1) {
					want++
				}
			}
			require.Equal(t, want, b.Count, "bucket %v of %v", b, elements)
		}
		values, err := combined(t, 3, func(s Scope, id int) {
			s.Histogram("h", vector(t, elements[len(elements)*id/3:len(elements)*(id+1)/3]...), Sum())
		})
		require.NoError(t, err)
		require.Equal(t, h.Buckets, values["h"].Histogram().Buckets, elements)
	}
}

func TestNaNPayloadsAreNotKept(t *testing.T) {
	odd32, odd64 := math.Float32frombits(0xffc00123), math.Float64frombits(0xfff0000000000123)
	nan32, nan64 := math.Float32frombits(0x7fc00000), math.Float64frombits(nanBits)
	for _, pair := range [][2]tensor.Tensor{
		{vector[tensor.F16](t, 0xfc01, 0xfc00), vector[tensor.F16](t, 0x7e00, 0xfc00)},
		{vector[tensor.BF16](t, 0xff81, 0xff80), vector[tensor.BF16](t, 0x7fc0, 0xff80)},
		{vector(t, odd32, -1), vector(t, nan32, -1)},
		{vector(t, odd64, -1), vector(t, nan64, -1)},
		{vector(t, complex(-1, odd32)), vector(t, complex(-1, nan32))},
		{vector(t, complex(odd64, -1)), vector(t, complex(nan64, -1))},
	} {
		assert.Equal(t, pair[1].Bytes(), must(TensorValue(pair[0])).Tensor().Bytes())
		assert.NotEqual(t, pair[1].Bytes(), pair[0].Bytes(), "the caller's tensor is left alone")
	}
	values, err := combined(t, 2, func(s Scope, id int) {
		s.Scalar("scalar", math.Inf(-id), Sum())
		s.Histogram("histogram", vector(t, math.Copysign(1e308, float64(-id)), math.Copysign(1e308, float64(-id))), Sum())
	})
	require.NoError(t, err)
	assert.EqualValues(t, nanBits, math.Float64bits(values["scalar"].Scalar()))
	assert.EqualValues(t, nanBits, math.Float64bits(values["histogram"].Histogram().Sum))
}

// Stored runs rely on these bits, on every CPU: a fused square would change them.
func TestAHistogramsBitsArePinned(t *testing.T) {
	elements := make([]float64, 1000)
	for i := range elements {
		elements[i] = float64(i-300) / float64(7+i%13)
	}
	hash := sha256.New()
	for n := range elements {
		hash.Write(must(must(HistogramValue(vector(t, elements[:n]...))).AppendBinary(nil)))
	}
	assert.Equal(t, "b3cf5da747125228", fmt.Sprintf("%.8x", hash.Sum(nil)))
}

func FuzzValue(f *testing.F) {
	x := vector(f, -1, 0.5, math.NaN())
	for _, v := range []Value{ScalarValue(1), must(TextValue("a\xff")), must(HistogramValue(x)), must(TensorValue(x))} {
		f.Add(must(v.AppendBinary(nil)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var v, again Value
		if v.UnmarshalBinary(data) == nil {
			require.NoError(t, again.UnmarshalBinary(must(v.AppendBinary(nil))))
			require.Equal(t, v, again)
			require.NotContains(t, v.String(), "\n")
		}
	})
}

func BenchmarkHistogram(b *testing.B) {
	random, elements := rand.New(rand.NewPCG(1, 2)), make([]float32, 1_000_000)
	for i := range elements {
		elements[i] = float32(random.NormFloat64())
	}
	x := vector(b, elements...)
	var v Value
	for b.Loop() {
		v = must(HistogramValue(x))
	}
	b.ReportMetric(float64(len(v.data)), "stored-bytes")
}
