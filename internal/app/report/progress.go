package report

import (
	"fmt"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/store"
)

const (
	lossTag = "train/loss"
	// Speed is measured over the last one to two of these: steady to read, and
	// yet soon right again after a worker joins or leaves.
	speedWindow = 3 * time.Second
)

// Progress follows a run's steps to tell its loss, its speed and the time left.
type Progress struct {
	steps           int64
	tokensPerSample int
	loss            string
	// Speed is measured from since to now; next takes over from since once it is a window old.
	since, next, now mark
}

type mark struct {
	time    time.Time
	step    int64
	samples int64
}

// NewProgress returns the Progress of a run of the job.
func NewProgress(job store.Job) *Progress {
	return &Progress{steps: job.Steps, tokensPerSample: tokensPerSample(job)}
}

// Add takes in a step event.
func (p *Progress) Add(e coordinator.Event) {
	restarted := p.now.time.IsZero() || e.Step != p.now.step+1
	p.now = mark{e.Time, e.Step, p.now.samples + int64(e.Samples)}
	if restarted {
		p.since, p.next = p.now, p.now
	} else if e.Time.Sub(p.next.time) >= speedWindow {
		p.since, p.next = p.next, p.now
	}
	for _, point := range e.Points {
		if point.Tag == lossTag {
			p.loss = strconv.FormatFloat(point.Value.Scalar(), 'g', 4, 64)
		}
	}
}

// figures returns what is known so far, the most useful last.
func (p *Progress) figures() []string {
	last := strconv.FormatInt(p.steps, 10)
	figures := []string{fmt.Sprintf("step %*d/%s", len(last), p.now.step, last)}
	if p.loss != "" {
		figures = append(figures, fmt.Sprintf("loss %-8s", p.loss))
	}
	seconds := p.now.time.Sub(p.since.time).Seconds()
	if seconds <= 0 {
		return figures
	}
	if samples := p.now.samples - p.since.samples; samples > 0 {
		figure, unit := speed(float64(samples)/seconds, p.tokensPerSample)
		figures = append(figures, figure+" "+unit)
	}
	left := seconds / float64(p.now.step-p.since.step) * float64(p.steps-p.now.step)
	return append(figures, clock(left)+" left")
}

// rate writes a speed briefly: 7.5, 950, 53.6k.
func rate(perSecond float64) string {
	switch {
	case perSecond >= 1e6:
		return fmt.Sprintf("%.2fM", perSecond/1e6)
	case perSecond >= 1e3:
		return fmt.Sprintf("%.1fk", perSecond/1e3)
	case perSecond >= 10:
		return fmt.Sprintf("%.0f", perSecond)
	default:
		return fmt.Sprintf("%.2g", perSecond)
	}
}

// clock writes seconds as 4:05 or 12:04:05.
func clock(seconds float64) string {
	s := int64(seconds + 0.5)
	if s >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
	}
	return fmt.Sprintf("%d:%02d", s/60, s%60)
}
