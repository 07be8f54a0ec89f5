package coordinator

import "time"

// meter measures samples a second, over all the time from the first step to
// the last: pauses and repeated steps count, and only extra rounds that count
// no samples, such as validation, are left out.
type meter struct {
	lastRound time.Time
	elapsed   time.Duration
	samples   int64
	step      int64 // with rounds, the furthest point reached
	rounds    int
	stepTime  average
}

func (m *meter) start(now time.Time) {
	if m.lastRound.IsZero() {
		m.lastRound = now
	}
}

func (m *meter) round(now time.Time, step int64, round int, samples int64) {
	if round == 0 || samples > 0 {
		m.elapsed += now.Sub(m.lastRound)
	}
	m.lastRound = now
	if step > m.step || step == m.step && round > m.rounds {
		m.step, m.rounds = step, round
		m.samples += samples
	}
}

func (m *meter) samplesPerSecond() float64 {
	if m.elapsed <= 0 {
		return 0
	}
	return float64(m.samples) / m.elapsed.Seconds()
}
