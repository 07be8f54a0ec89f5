package fit

import (
	"math"
	"slices"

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

func (m *moments) add(values ...float64) {
	if m.n == 0 && len(values) > 0 {
		m.first, m.least, m.most = values[0], values[0], values[0]
	}
	first, sum, squares := m.first, m.sum, m.squares
	for _, value := range values {
		distance := value - first
		sum, squares = sum+distance, squares+float64(distance*distance)
		if value < m.least {
			m.least = value
		} else if value > m.most {
			m.most = value
		}
	}
	m.n, m.sum, m.squares = m.n+len(values), sum, squares
	m.fractional = m.fractional || slices.ContainsFunc(values, func(value float64) bool { return value != math.Trunc(value) })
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
