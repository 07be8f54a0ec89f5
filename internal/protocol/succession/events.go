package succession

import "github.com/lockstep/lockstep/internal/protocol"

// A Caller stands for the connection of a worker that has said hello, and is not admitted yet.
type Caller int

// An Event is something that has happened.
type Event interface{ event() }

type (
	// Heard is the standing of another coordinator.
	Heard struct{ Standing protocol.Standing }
	// Unheard is a coordinator whose connection has closed or fallen silent.
	Unheard struct{ Name string }
	// Called is a worker that is looking for a leader, with the highest term that it has obeyed.
	Called struct {
		Caller Caller
		Term   int64
	}
	// HungUp is such a worker that has gone, most likely to another coordinator.
	HungUp struct{ Caller Caller }
	// Ended says that this coordinator holds the complete run, or else that the run has failed.
	Ended struct{ Failure string }
	// Tick says only that time has passed.
	Tick struct{}
)

// Progress is how far this coordinator is. It comes with every event, and its fields are as in [protocol.Standing].
type Progress struct {
	Stored, Checkpoint, Step int64
	Workers                  int
	CaughtUp                 bool
	// CanLead is false for a standby that still lacks the job's inputs.
	CanLead bool
}

// An Action is something that the coordinator must do.
type Action interface{ action() }

type (
	// Lead has the coordinator lead under a new term. It may be leading already.
	Lead struct{ Term protocol.Term }
	// Follow has it drop its workers, if it has any, and mirror a leader. Without a name it has no leader for now.
	Follow struct{ Leader string }
	// Admit welcomes a worker.
	Admit struct{ Caller Caller }
	// Announce gives the other coordinators a new standing.
	Announce struct{ Standing protocol.Standing }
	// Fail ends a standby, as its leader says that the run has failed.
	Fail struct{ Reason string }
)

func (Heard) event()   {}
func (Unheard) event() {}
func (Called) event()  {}
func (HungUp) event()  {}
func (Ended) event()   {}
func (Tick) event()    {}

func (Lead) action()     {}
func (Follow) action()   {}
func (Admit) action()    {}
func (Announce) action() {}
func (Fail) action()     {}
