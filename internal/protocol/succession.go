package protocol

import (
	"cmp"
	"fmt"
	"time"
)

// A Term is one coordinator's claim to lead a run. A worker obeys no term with a lower number than one that it has obeyed.
type Term struct {
	Number int64
	Leader string // the coordinator's name, which orders two claims of one number
}

// Compare orders terms, the oldest first.
func (t Term) Compare(other Term) int {
	return cmp.Or(cmp.Compare(t.Number, other.Number), cmp.Compare(t.Leader, other.Leader))
}

// A Position is how far a state has come.
type Position struct {
	Step   int64 // the last that is over
	Rounds int   // of the next step that have been applied
}

// Compare orders positions, the earliest first.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Step, other.Step), cmp.Compare(p.Rounds, other.Rounds))
}

// Held is the state that a worker brings from an earlier connection.
type Held struct {
	Position
	Last      bool          // no step is left
	Since     int64         // its journal has every summary after this step
	RoundTime time.Duration // that it spent on its last round
}

// String keeps a pointer's address out of traces.
func (h Held) String() string {
	return fmt.Sprintf("step %d and %d rounds, with the summaries after step %d", h.Step, h.Rounds, h.Since)
}

// The messages with which a run goes on from the state that its workers hold.
type (
	// Stored tells a worker that every coordinator has the summaries up to a step on its disk.
	Stored struct{ Step int64 }
	// Recall asks a worker for its journal, after a step.
	Recall struct{ After int64 }
	// Recalled answers Recall. The payload is the summaries.
	Recalled struct {
		Samples []int64 // of the latest steps, the oldest first; the last is the step under way, if that has a round
		Stopped bool    // the program has ended the run
	}
)

// A Standing is what a coordinator tells the run's other coordinators, whenever it changes.
type Standing struct {
	Name, Address string // as gossip knows them
	PID           int

	Leads bool
	Term  Term // its own if it leads, and otherwise the highest that it knows
	// Overrules names the leader against which it took its term. That leader does not bid again.
	Overrules string
	Hears     []string // the coordinators whose standings reach it

	Stored     int64 // the step up to which its disk has the summaries
	Checkpoint int64 // the step of its newest
	Step       int64 // of a leader: the last that is over
	Workers    int   // that a leader has
	CaughtUp   bool  // a standby has all that it needs to take over without a loss
	Finished   bool  // it holds the complete run
	Failure    string
}

func (Stored) body()   {}
func (Recall) body()   {}
func (Recalled) body() {}
func (Standing) body() {}
