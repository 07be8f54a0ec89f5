package planner

import (
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// WorkerID stands for one connection. A worker that connects again gets a new ID.
type WorkerID int

// An Event is something that has happened.
type Event interface{ event() }

type (
	// Joined is a worker that has built its program, and holds no state of the run yet.
	Joined struct {
		Worker            WorkerID
		Name, PeerAddress string
		StateBytes        int
	}
	// Report is a message from a worker that has joined.
	Report struct {
		Worker  WorkerID
		Message protocol.Message
	}
	// Lost is a worker whose connection has closed or fallen silent.
	Lost struct{ Worker WorkerID }
	// Saved says that the oldest checkpoint under way is on disk.
	Saved struct{}
	// Interrupt asks for a checkpoint, and then for the end of the run.
	Interrupt struct{}
	// Tick says only that time has passed.
	Tick struct{}
)

// An Action is something that the coordinator must do. A payload appears in one action at most, which uses it up.
type Action interface{ action() }

type (
	// Send gives a worker an order.
	Send struct {
		Worker  WorkerID
		Message protocol.Message
	}
	// Commit makes the round's total final, and sends it to the members.
	Commit struct {
		Stamp      protocol.Stamp
		AllReduced bool                      // every member holds the total already
		Reports    []protocol.Message        // the members' Reduced, or else Partials that cover each replica once
		Hosts      map[WorkerID][]tree.Range // the nodes that each worker computed
		Members    []WorkerID                // that wait for the order
	}
	// Record stores the summaries of the committed round, and hands its outputs to the run's caller.
	Record struct {
		Applied protocol.Message   // the first report of Apply
		Outputs []protocol.Message // in replica order
	}
	// UseState saves a state that the workers agree on, or sends it to joiners, or both.
	UseState struct {
		State      protocol.Message
		Checkpoint bool // Saved answers this
		Final      bool // the checkpoint is that of the run's last step
		Joiners    []WorkerID
	}
	// Restore returns the run to its last checkpoint, and has the members load that.
	Restore struct {
		Stamp   protocol.Stamp // the new incarnation, and the round that the checkpoint follows
		Members []WorkerID
		Reason  string
	}
	// Reassigned tells why replicas go to other workers. It asks for nothing.
	Reassigned struct{ Reason string }
	// FellBack tells why an all-reduce was given up. It asks for nothing.
	FellBack struct {
		Reason   string
		Failures int // all-reduces that have failed lately
	}
	// Refuse sends a worker away for good. The planner has forgotten the worker.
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

// The outcomes.
const (
	Finished Outcome = iota
	Interrupted
	Broken
	// HostsDied is a run that its workers could not survive, and that may go on with other workers.
	HostsDied
)

// HostsDiedError is the Reason of an End with that outcome.
type HostsDiedError string

func (e HostsDiedError) Error() string { return string(e) }

func (Joined) event()    {}
func (Report) event()    {}
func (Lost) event()      {}
func (Saved) event()     {}
func (Interrupt) event() {}
func (Tick) event()      {}

func (Send) action()       {}
func (Commit) action()     {}
func (Record) action()     {}
func (UseState) action()   {}
func (Restore) action()    {}
func (Reassigned) action() {}
func (FellBack) action()   {}
func (Refuse) action()     {}
func (End) action()        {}
