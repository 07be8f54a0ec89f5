package testbed

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// An Event is a line that --json writes.
type Event struct {
	Event, Address, Name, Reason string
	Leader                       string
	Time                         float64
	PID, Step, Workers           int
	Hash                         string  `json:"weights_sha256"`
	Speed                        float64 `json:"samples_per_s"`
	Metrics                      map[string]float64
}

// ParseEvent reads a line that must be an event.
func ParseEvent(t *testing.T, line string) (e Event) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(line), &e), line)
	return e
}

// An Outcome is what a program left.
type Outcome struct {
	Status int
	Lines  []string // of standard output
	Stderr string

	t *testing.T
}

// Stdout returns the standard output, less its last newline.
func (o Outcome) Stdout() string { return strings.Join(o.Lines, "\n") }

// Events returns those of a kind.
func (o Outcome) Events(kind string) (events []Event) {
	o.t.Helper()
	for _, line := range o.Lines {
		if e := ParseEvent(o.t, line); e.Event == kind {
			events = append(events, e)
		}
	}
	return events
}

// Done returns the last event, which must be of that kind.
func (o Outcome) Done() Event {
	o.t.Helper()
	require.NotEmpty(o.t, o.Lines)
	last := ParseEvent(o.t, o.Lines[len(o.Lines)-1])
	require.Equal(o.t, "done", last.Event)
	require.Len(o.t, last.Hash, 64)
	return last
}

// FurthestStep returns the highest step among the events.
func (o Outcome) FurthestStep() (step int) {
	for _, e := range o.Events("step") {
		step = max(step, e.Step)
	}
	return step
}
