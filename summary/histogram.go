package summary

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
)

// Histogram is how a tensor's elements were distributed. It has all the fields of TensorBoard's
// histogram, whose bucket_limit is each bucket's High.
type Histogram struct {
	// Count is the number of finite elements. Min, Max, Sum and SumSquares are theirs, or 0 if there are none.
	Count                     int64
	Min, Max, Sum, SumSquares float64
	// Buckets run from Min to Max without a gap. There are at most 128, of one width but for the outer two.
	Buckets []Bucket
	// NaN, PosInf and NegInf count the elements that are in no bucket.
	NaN, PosInf, NegInf int64
}

// Bucket counts the elements from Low up to High. Only a histogram's last bucket includes its High.
type Bucket struct {
	Low, High float64
	Count     int64
}

// Mean returns the mean of the finite elements, or NaN if there are none.
func (h Histogram) Mean() float64 { return h.Sum / float64(h.Count) }

// String outlines h, without its buckets.
func (h Histogram) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "count=%d", h.Count)
	if h.Count > 0 {
		fmt.Fprintf(&out, " min=%v mean=%v max=%v", h.Min, h.Mean(), h.Max)
	}
	for i, n := range []int64{h.NaN, h.PosInf, h.NegInf} {
		if n > 0 {
			fmt.Fprintf(&out, " %s=%d", []string{"nan", "+inf", "-inf"}[i], n)
		}
	}
	return out.String()
}

// Histogram returns the histogram that v holds, or an empty one if v is not one.
func (v Value) Histogram() Histogram {
	h := v.histogram()
	out := Histogram{
		Min: h.min, Max: h.max, Sum: h.sum, SumSquares: h.sumSquares,
		NaN: h.nan, PosInf: h.posInf, NegInf: h.negInf, Buckets: make([]Bucket, len(h.counts)),
	}
	g := gridFor(h.min, h.max)
	for i, n := range h.counts {
		out.Count += n
		out.Buckets[i] = Bucket{max(g.edge(i), h.min), min(g.edge(i+1), h.max), n}
	}
	return out
}

// histogram is a Histogram as it is stored. The buckets' edges follow from min and max.
type histogram struct {
	nan, posInf, negInf       int64
	min, max, sum, sumSquares float64
	counts                    []int64 // empty if no element is finite
}

func (v Value) histogram() histogram {
	if v.kind != KindHistogram {
		return histogram{}
	}
	h, _ := decodeHistogram([]byte(v.data)) // it was checked when v was made
	return h
}

// merge gives exactly the buckets of both histograms' elements together.
func (h histogram) merge(other histogram) histogram {
	if len(h.counts) == 0 {
		h, other = other, h
	}
	all := h
	all.nan, all.posInf, all.negInf = h.nan+other.nan, h.posInf+other.posInf, h.negInf+other.negInf
	if len(other.counts) == 0 {
		return all
	}
	all.min, all.max = min(h.min, other.min), max(h.max, other.max)
	all.sum, all.sumSquares = h.sum+other.sum, h.sumSquares+other.sumSquares
	coarse := gridFor(all.min, all.max)
	all.counts = make([]int64, coarse.len)
	for _, part := range []histogram{h, other} {
		fine := gridFor(part.min, part.max)
		for i, n := range part.counts {
			all.counts[(fine.first+int64(i))>>(coarse.exponent-fine.exponent)-coarse.first] += n
		}
	}
	return all
}

func (h histogram) value() Value {
	var b []byte
	for _, v := range []float64{h.min, h.max, h.sum, h.sumSquares} {
		b = appendFloat(b, v)
	}
	for _, n := range append([]int64{h.nan, h.posInf, h.negInf}, h.counts...) {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return Value{kind: KindHistogram, data: string(b)}
}

func decodeHistogram(data []byte) (histogram, error) {
	in := fieldReader{rest: data}
	count := func() int64 { return int64(in.number(math.MaxInt64 / maxBuckets)) }
	h := histogram{min: in.float(), max: in.float(), sum: in.float(), sumSquares: in.float()}
	h.nan, h.posInf, h.negInf = count(), count(), count()
	ordered := -math.MaxFloat64 <= h.min && h.min <= h.max && h.max <= math.MaxFloat64
	if ordered && len(in.rest) > 0 {
		h.counts = make([]int64, gridFor(h.min, h.max).len)
		for i := range h.counts {
			h.counts[i] = count()
		}
	}
	if in.bad || !ordered || len(in.rest) > 0 || len(h.counts) == 0 && (h.min != 0 || h.max != 0) {
		return histogram{}, errors.New("the histogram is malformed")
	}
	return h, nil
}
