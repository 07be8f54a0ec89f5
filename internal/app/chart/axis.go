package chart

import (
	"math"
	"strconv"
)

// An axis maps values to places from 0 to 1. Unlike gonum's, it takes any finite range.
type axis struct {
	low, high float64
	log       bool
	whole     bool // ticks fall on whole numbers
}

type tick struct {
	place float64
	label string
}

// Values that are closer than this, as a share of their size or outright, are drawn as one.
const (
	leastRelativeSpan = 1e-12
	leastSpan         = 1e-300
)

func (a *axis) include(v float64) {
	if !math.IsNaN(v) {
		a.low, a.high = min(a.low, v), max(a.high, v)
	}
}

// widened gives room to an axis that holds one value, or none.
func (a axis) widened() axis {
	size := max(math.Abs(a.low), math.Abs(a.high))
	switch {
	case a.low > a.high:
		a.low, a.high = 1, 10
	case a.high-a.low > max(size*leastRelativeSpan, leastSpan):
	case a.log:
		a.low, a.high = max(a.low/2, math.SmallestNonzeroFloat64), min(max(a.high*2, leastSpan*10), math.MaxFloat64)
	default:
		margin := size / 10
		if margin < leastSpan || a.whole {
			margin = max(1, size*leastRelativeSpan)
		}
		a.low, a.high = max(a.low-margin, -math.MaxFloat64), min(a.high+margin, math.MaxFloat64)
	}
	return a
}

func (a axis) place(v float64) float64 {
	if a.log {
		return (math.Log2(v) - math.Log2(a.low)) / (math.Log2(a.high) - math.Log2(a.low))
	}
	return (float64(v/2) - float64(a.low/2)) / (float64(a.high/2) - float64(a.low/2)) // halves, whose difference cannot overflow
}

// ticks returns round values, which divide the axis into n parts at most.
func (a axis) ticks(n int) []tick {
	var values []float64
	switch decades := float64(math.Log10(a.high)) - float64(math.Log10(a.low)); {
	case !a.log || decades < 1:
		values = roundValues(a.low, a.high, n, a.whole)
	case decades < 2.5:
		for e := int(math.Floor(math.Log10(a.low))); e <= int(math.Log10(a.high)); e++ {
			values = append(values, math.Pow10(e), 2*math.Pow10(e), 5*math.Pow10(e))
		}
	default:
		for _, e := range roundValues(math.Log10(a.low), math.Log10(a.high), n, true) {
			values = append(values, math.Pow10(int(e)))
		}
	}
	var ticks []tick
	for _, v := range values {
		if v < a.low || v > a.high {
			continue
		}
		text := strconv.FormatFloat(v, 'g', 14, 64) // drops the error of the multiplication
		if a.whole {
			text = strconv.FormatFloat(v, 'f', 0, 64)
		}
		ticks = append(ticks, tick{a.place(v), text})
	}
	return ticks
}

// roundValues returns the multiples, from low to high, of 1, 2 or 5 times a power of ten.
func roundValues(low, high float64, n int, whole bool) []float64 {
	least := high/float64(n) - low/float64(n)
	power := math.Pow10(int(math.Floor(math.Log10(least))))
	spacing := power
	for _, factor := range []float64{2, 5, 10} {
		if spacing < least {
			spacing = factor * power
		}
	}
	if whole {
		spacing = max(spacing, 1)
	}
	var values []float64
	first := math.Floor(low / spacing)
	for i := range n + 2 {
		values = append(values, (first+float64(i))*spacing)
	}
	return values
}
