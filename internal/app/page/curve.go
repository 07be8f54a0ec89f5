package page

import (
	"math"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/summary"
)

const (
	maxMeans  = 1024 // about one for each pixel of a wide chart
	maxPoints = 2 * maxMeans
)

// curve thins a scalar series twice: to its extremes, so that spikes show, and to the means of its
// stretches, as smoothing the extremes would give the middle of the noise's range instead.
type curve struct {
	points *report.Thinner
	means  []mean
	width  float64 // finite values in a full stretch
}

type mean struct{ step, value, count float64 }

// with weighs each side, as a sum of huge values would overflow.
func (m mean) with(other mean) mean {
	count := m.count + other.count
	share := other.count / count
	between := func(a, b float64) float64 {
		return min(max(float64((1-share)*a)+float64(share*b), min(a, b)), max(a, b))
	}
	return mean{between(m.step, other.step), between(m.value, other.value), count}
}

func newCurve() *curve { return &curve{points: report.NewThinner(maxPoints), width: 1} }

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func (c *curve) add(step int64, value summary.Value) {
	next := mean{float64(step), value.Scalar(), 1}
	c.points.Add(step, next.value)
	if !isFinite(next.value) {
		return
	}
	if last := len(c.means) - 1; last >= 0 && c.means[last].count < c.width {
		c.means[last] = c.means[last].with(next)
		return
	}
	if len(c.means) == maxMeans {
		for i := range maxMeans / 2 {
			c.means[i] = c.means[2*i].with(c.means[2*i+1])
		}
		c.means, c.width = c.means[:maxMeans/2], 2*c.width
	}
	c.means = append(c.means, next)
}

func (c *curve) draw() (d drawing) {
	for _, s := range c.points.Samples() {
		if isFinite(s.Value) {
			d.Points = append(d.Points, [2]float64{float64(s.Step), s.Value})
		} else {
			d.NotFinite = append(d.NotFinite, note{s.Step, summary.ScalarValue(s.Value).String()})
		}
	}
	for _, m := range c.means {
		d.Means = append(d.Means, [3]float64{math.Round(m.step), m.value, m.count})
	}
	return d
}
