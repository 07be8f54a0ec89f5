package coordinator

import "time"

// meter measures samples a second, over all the time from the first step to
// the last: pauses and repeated steps count, and only extra rounds that count
// no samples, such as validation, are left out.
type meter struct {
	lastRound time.Time
	elapsed   time.Duration
	samples   int64
	furthest  round
	stepTime  average
}

func (m *meter) start(now time.Time) {
	if m.lastRound.IsZero() {
		m.lastRound = now
	}
}

func (m *meter) round(now time.Time, r round, samples int64) {
	if r.index == 0 || samples > 0 {
		m.elapsed += now.Sub(m.lastRound)
	}
	m.lastRound = now
	if r.after(m.furthest) {
		m.furthest, m.samples = r, m.samples+samples
	}
}

func (m *meter) samplesPerSecond() float64 {
	if m.elapsed <= 0 {
		return 0
	}
	return float64(m.samples) / m.elapsed.Seconds()
}
