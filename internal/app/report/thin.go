package report

import (
	"cmp"
	"math"
	"slices"
)

// Sample is a scalar's value at one step.
type Sample struct {
	Step  int64
	Value float64
}

// A Thinner keeps about n samples of a series for display, in one pass and without knowing its length.
// It keeps the first and the last and, of each run of samples, the lowest, the highest and the first that
// is not finite. A series of up to n samples is kept whole.
type Thinner struct {
	buckets     []bucket
	limit       int // even, so that buckets merge in pairs
	width       int // samples in a full bucket
	count       int
	first, last Sample
}

// NewThinner returns a Thinner that keeps up to n+2 samples, or half as many again if some are not finite.
func NewThinner(n int) *Thinner {
	return &Thinner{limit: max((n+3)/4*2, 2), width: 2}
}

// Add takes the next sample. Steps must ascend.
func (t *Thinner) Add(step int64, value float64) {
	t.last = Sample{step, value}
	if t.count == 0 {
		t.first = t.last
	}
	if t.count == t.limit*t.width {
		for i := range t.limit / 2 {
			merged := t.buckets[2*i]
			for _, s := range t.buckets[2*i+1].appendTo(nil) {
				merged.add(s)
			}
			t.buckets[i] = merged
		}
		t.buckets, t.width = t.buckets[:t.limit/2], 2*t.width
	}
	if t.count%t.width == 0 {
		t.buckets = append(t.buckets, bucket{})
	}
	t.buckets[len(t.buckets)-1].add(t.last)
	if t.width == 2 && t.count%2 == 1 {
		t.buckets[len(t.buckets)-1].second = &Sample{step, value}
	}
	t.count++
}

// Count returns how many samples were added.
func (t *Thinner) Count() int { return t.count }

// Samples returns those that are kept, by step. More may be added afterwards.
func (t *Thinner) Samples() []Sample {
	if t.count == 0 {
		return nil
	}
	kept := []Sample{t.first}
	for _, b := range t.buckets {
		kept = b.appendTo(kept)
		if t.width == 2 && b.second != nil {
			kept = append(kept, *b.second)
		}
	}
	return slices.CompactFunc(append(kept, t.last), func(a, b Sample) bool { return a.Step == b.Step })
}

type bucket struct {
	low, high, gap    Sample
	hasFinite, hasGap bool
	// second is the later of a pair, which is no extreme if it repeats the earlier.
	second *Sample
}

func (b *bucket) add(s Sample) {
	switch {
	case !finite(s.Value):
		if !b.hasGap {
			b.gap, b.hasGap = s, true
		}
	case !b.hasFinite:
		b.low, b.high, b.hasFinite = s, s, true
	case s.Value < b.low.Value:
		b.low = s
	case s.Value > b.high.Value:
		b.high = s
	}
}

func (b *bucket) appendTo(samples []Sample) []Sample {
	start := len(samples)
	if b.hasFinite {
		samples = append(samples, b.low, b.high)
	}
	if b.hasGap {
		samples = append(samples, b.gap)
	}
	slices.SortFunc(samples[start:], func(x, y Sample) int { return cmp.Compare(x.Step, y.Step) })
	return samples
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
