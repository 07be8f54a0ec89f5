package fit

import (
	"math"

	"github.com/lockstep/lockstep/internal/data/encode"
)

// moments sums distances from the first value, which leaves no rounding error in a
// constant column, and little in a column of timestamps.
type moments struct {
	n                   int
	first, sum, squares float64
	least, most         float64
	fractional          bool
}

func (m *moments) add(value float64) {
	if m.n++; m.n == 1 {
		m.first, m.least, m.most = value, value, value
	}
	distance := value - m.first
	m.sum += distance
	m.squares += float64(distance * distance)
	if value < m.least {
		m.least = value
	} else if value > m.most {
		m.most = value
	}
	m.fractional = m.fractional || value != math.Trunc(value)
}

// scaling has the mean and the standard deviation, or 1 in place of 0.
func (m *moments) scaling() encode.Scaling {
	n := float64(max(m.n, 1))
	shift := m.sum / n
	s := encode.Scaling{Center: m.first + shift, Scale: math.Sqrt(max(m.squares/n-float64(shift*shift), 0))}
	if s.Scale == 0 {
		s.Scale = 1
	}
	return s
}
