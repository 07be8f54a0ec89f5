package report

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// play shows steps from..to of 500 samples each, one every interval.
func play(c *Console, p *Progress, from, to int64, interval time.Duration) {
	for step := from; step <= to; step++ {
		p.Add(coordinator.Event{
			Step: step, Time: time.Unix(1, 0).Add(time.Duration(step) * interval), Samples: 500,
			Points: []summary.Point{{Tag: lossTag, Value: summary.ScalarValue(1 / float64(step))}},
		})
		c.Show(p)
	}
}

func TestALogGetsAFewPlainLines(t *testing.T) {
	var out strings.Builder
	play(NewConsole(&out), NewProgress(store.Job{Steps: 1000}), 1, 1000, 10*time.Millisecond)
	assert.Equal(t, `step  200/1000  loss 0.005     50.0k samples/s  0:08 left
step  400/1000  loss 0.0025    50.0k samples/s  0:06 left
step  600/1000  loss 0.001667  50.0k samples/s  0:04 left
step  800/1000  loss 0.00125   50.0k samples/s  0:02 left
step 1000/1000  loss 0.001     50.0k samples/s  0:00 left
`, out.String())
}

func TestALongRunsLogHearsOfItEveryMinute(t *testing.T) {
	var out strings.Builder
	play(NewConsole(&out), NewProgress(store.Job{Steps: 100000}), 1, 150, time.Second)
	assert.Equal(t, 2, strings.Count(out.String(), "\n"))
	assert.Contains(t, out.String(), "500 samples/s  27:44:39 left")
}

func TestSpeedIsMeasuredAfreshAfterAReturnToACheckpoint(t *testing.T) {
	c, p := NewConsole(new(strings.Builder)), NewProgress(store.Job{Steps: 1000})
	play(c, p, 1, 50, time.Millisecond)
	play(c, p, 11, 20, 100*time.Millisecond)
	assert.Equal(t, []string{"5.0k samples/s", "1:38 left"}, p.figures()[2:])
}

func TestTheBarIsThrottledAndGivesWayToNotes(t *testing.T) {
	var out strings.Builder
	c := &Console{out: &out, terminal: os.Stdin}
	play(c, NewProgress(store.Job{Steps: 2000}), 1, 1001, time.Millisecond)
	assert.LessOrEqual(t, strings.Count(out.String(), "\r"), 2*11, "ten times a second, once for the bar and once for its figures")
	assert.Contains(t, out.String(), "50% "+strings.Repeat("█", 15)+strings.Repeat("░", 15))

	out.Reset()
	c.Notef("%s left", "\x1b[2J")
	assert.Equal(t, "\x1b[2K\r"+`\x1b[2J left`+"\n", out.String())
}
