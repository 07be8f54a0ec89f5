package planner

import "github.com/lockstep/lockstep/internal/protocol/tree"

// Action is something that the coordinator must do, in the order given.
type Action interface{ action() }

type (
	// Restore returns the run to its last checkpoint, which becomes the held state.
	// The stamp is that of the new incarnation, and of the turn that the checkpoint follows.
	Restore struct {
		Stamp
		Reason string
	}

	// Load sends a worker the held state.
	Load struct {
		Worker WorkerID
		Stamp
	}

	// Assign has a worker compute nodes of the turn.
	Assign struct {
		Worker WorkerID
		Stamp
		Nodes  []tree.Range
		Circle *Circle // if the turn is a direct exchange
		Reason string  // empty for a turn's first, even division
	}

	// KeepPartial holds the partial being handled, in place of others.
	KeepPartial struct{ Replaces []tree.Range }

	// KeepSummaries holds those of the Exchanged being handled, which count only if the turn commits as direct.
	KeepSummaries struct{}

	// Relay gives up a direct exchange, and has its workers send their partials.
	Relay struct {
		Workers []WorkerID
		Stamp
		Reason   string
		Troubles int // exchanges that have failed lately
	}

	// KeepOutput holds the output being handled, in place of any that its replica has in this turn.
	KeepOutput struct{}

	// Commit adds up the held partials, which cover every replica once.
	Commit struct {
		Stamp
		Hosts  map[WorkerID][]tree.Range // which nodes each worker computed, in order
		Direct bool                      // there are none: every member holds the total
	}

	// Deliver sends a worker the committed total, with its nodes of the next turn.
	Deliver struct {
		Worker WorkerID
		Stamp
		Direct bool // as in Commit
		Next   []tree.Range
		Circle *Circle // if the next turn is a direct exchange
	}

	// Record counts the Applied being handled: it is the turn's first.
	Record struct{}

	// Audit has a worker compute one replica of the turn for its digest alone.
	Audit struct {
		Worker WorkerID
		Stamp
		Replica int
	}

	// Probe asks a worker for a sign of life.
	Probe struct {
		Worker WorkerID
		Stamp
	}

	// RequestState asks for the digest of a worker's state after the turn.
	RequestState struct {
		Worker WorkerID
		Stamp
		Upload bool // with the tensors
	}

	// KeepState makes the State being handled the held state.
	KeepState struct{}

	// Checkpoint saves the held state, and is answered by Saved.
	Checkpoint struct{ Final bool }

	// DropState lets go of the held state.
	DropState struct{}

	// Spare tells a worker that every replica has a host already.
	Spare struct{ Worker WorkerID }

	// Refuse sends a worker away for good. The planner has forgotten it.
	Refuse struct {
		Worker WorkerID
		Reason string
	}

	// End is the last action.
	End struct {
		Outcome Outcome
		Reason  string
	}
)

// Outcome is how a run ended.
type Outcome int

// HostsDiedError is the Reason of an End with that outcome.
type HostsDiedError string

func (e HostsDiedError) Error() string { return string(e) }

// The outcomes.
const (
	Finished Outcome = iota
	Interrupted
	Broken
	// HostsDied is a run that its workers could not survive, and that may go on with other workers.
	HostsDied
)

func (Restore) action()       {}
func (Load) action()          {}
func (Assign) action()        {}
func (KeepPartial) action()   {}
func (KeepSummaries) action() {}
func (Relay) action()         {}
func (KeepOutput) action()    {}
func (Commit) action()        {}
func (Deliver) action()       {}
func (Record) action()        {}
func (Audit) action()         {}
func (Probe) action()         {}
func (RequestState) action()  {}
func (KeepState) action()     {}
func (Checkpoint) action()    {}
func (DropState) action()     {}
func (Spare) action()         {}
func (Refuse) action()        {}
func (End) action()           {}
