package coordinator

import (
	"fmt"
	"time"

	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// EventKind says what happened. Later releases may add kinds.
type EventKind string

// The kinds of event, each with the fields that it sets.
const (
	Listening    EventKind = "listening"     // Address
	WorkerJoined EventKind = "worker_joined" // Name, PID
	WorkerLeft   EventKind = "worker_left"   // Name, PID, Reason
	WorkerSpare  EventKind = "worker_spare"  // Name, PID, Reason: why the run is better off without the worker for now
	Step         EventKind = "step"          // Step, Workers, Samples, Points
	Checkpoint   EventKind = "checkpoint"    // Step, once it is on disk
	Resumed      EventKind = "resumed"       // Step, after which the run goes on: that of the workers' state, or else of a checkpoint
	Waiting      EventKind = "waiting"       // Reason: what the run has been kept waiting for
	Advice       EventKind = "advice"        // Step, Reason: what holds the run back, and what would help
	// A standby has Standby each time that it has caught up with a leader, and the kinds above once it leads.
	Standby       EventKind = "standby"        // Step, Address, Name: the leader's address
	StandbyJoined EventKind = "standby_joined" // Address, PID: a standby's
	StandbyLeft   EventKind = "standby_left"   // Address, PID
	Done          EventKind = "done"           // Step, Result; always the last
)

// Event is something that has happened in a run.
type Event struct {
	Kind EventKind
	Time time.Time
	// Step counts from 1.
	Step int64
	// Address is the HOST:PORT that workers join.
	Address string
	// Name and PID are a worker's, as it gave them.
	Name   string
	PID    int
	Reason string
	// Workers is how many computed the step.
	Workers int
	// Samples is what the program counted in the step.
	Samples int
	// Points are the step's summaries. They must not be changed.
	Points []summary.Point
	Result store.Result
}

func (c *Coordinator) announce(e Event) {
	if c.config.OnEvent != nil {
		e.Time = time.Now()
		c.config.OnEvent(e)
	}
}

// announceAndStore is for an event that the run's history keeps too.
func (c *Coordinator) announceAndStore(e Event) error {
	c.announce(e)
	return inStep(e.Step, c.run.AddEvent(store.Event{Kind: string(e.Kind), Step: e.Step, Worker: e.Name, PID: e.PID, Detail: e.Reason}))
}

// inStep names the step in err, if there is one.
func inStep(step int64, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("step %d: %w", step, err)
}
