package planner

import (
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// WorkerID stands for one connection. A worker that connects again gets a new ID.
type WorkerID int

// An Event is something that has happened.
type Event interface{ event() }

type (
	// Joined is a worker that has built its program.
	Joined struct {
		Worker            WorkerID
		Name, PeerAddress string
		StateBytes        int
		Threads           int
		Survivor          bool // it has served the run on an earlier connection
		Direct            bool // no tunnel or proxy carries its connection
		// These are as in [protocol.Ready].
		Local bool
		Held  *protocol.Held
	}
	// Report is a message from a worker that has joined.
	Report struct {
		Worker  WorkerID
		Message protocol.Message
	}
	// Lost is a worker whose connection has closed or fallen silent.
	Lost struct{ Worker WorkerID }
	// Uploaded says that an expected upload is whole and in the run's folder, though not listed.
	Uploaded struct {
		Copy   protocol.CopyID
		Digest protocol.Digest // of the bytes that came
	}
	// UploadFailed says that an expected upload has broken off.
	UploadFailed struct{ Copy protocol.CopyID }
	// Saved answers Save.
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
		Followers  []WorkerID                // that wait for it too, and have the total from their feeds
	}
	// Record stores the summaries of the committed round, and hands its outputs to the run's caller.
	Record struct {
		Applied protocol.Message   // the first report of Apply
		Outputs []protocol.Message // in replica order
	}
	// ExpectUpload has a copy written to the run's folder as it comes. The upload before it has been saved or dropped.
	ExpectUpload struct {
		Copy protocol.CopyID
		Step int64
	}
	// Save lists the upload as a checkpoint, as the workers agree on it.
	Save struct {
		State protocol.State // the uploader's report
		Final bool           // the checkpoint is that of the run's last step
	}
	// Relay passes a feed on, from the worker that sends it to the one that asks for it, until the feed ends.
	Relay struct{ Copy protocol.CopyID }
	// DropCopy gives up an upload or a relay, which may be over already.
	DropCopy struct{ Copy protocol.CopyID }
	// Restore returns the run to its last checkpoint, and has the members load that.
	Restore struct {
		Stamp   protocol.Stamp  // the new incarnation, and the round that the checkpoint follows
		Copy    protocol.CopyID // under which each of them asks for the checkpoint's file; 0 at step 0
		Members []WorkerID
		Reason  string
	}
	// Resume has the run go on from the state that the members hold. The run's folder takes what it lacks from the journal.
	Resume struct {
		Stamp    protocol.Stamp // the new incarnation, and the round that the state follows
		Position protocol.Position
		Kept     int64            // the step up to which the folder's summaries stay
		Journal  protocol.Message // a Recalled
		Members  []WorkerID       // the first has sent that
	}
	// Reassigned tells why replicas go to other workers. It asks for nothing.
	Reassigned struct{ Reason string }
	// FellBack tells why an all-reduce was given up. It asks for nothing.
	FellBack struct {
		Reason   string
		Failures int // all-reduces that have failed lately
	}
	// Replanned tells of new hosts or shares. It asks for nothing.
	Replanned struct{ Reason string }
	// AdviseOnExchange tells, once, that the links hold the run back. It asks for nothing.
	AdviseOnExchange struct {
		Exchange, Computing time.Duration // in a round on all workers: measured, or else estimated
		Bytes               int           // of a total
		Spares              int           // 1 if the estimate is for a worker that the exchange keeps out
	}
	// AdviseOnReplicas tells, once, that the job has too few replicas to keep its workers busy. It asks for nothing.
	AdviseOnReplicas struct {
		Workers  int
		Idle     float64 // the part of their time that they wait
		Replicas int     // that would keep them busy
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

func (Joined) event()       {}
func (Report) event()       {}
func (Lost) event()         {}
func (Uploaded) event()     {}
func (UploadFailed) event() {}
func (Saved) event()        {}
func (Interrupt) event()    {}
func (Tick) event()         {}

func (Send) action()             {}
func (Commit) action()           {}
func (Record) action()           {}
func (ExpectUpload) action()     {}
func (Save) action()             {}
func (Relay) action()            {}
func (DropCopy) action()         {}
func (Restore) action()          {}
func (Resume) action()           {}
func (Reassigned) action()       {}
func (FellBack) action()         {}
func (Replanned) action()        {}
func (AdviseOnExchange) action() {}
func (AdviseOnReplicas) action() {}
func (Refuse) action()           {}
func (End) action()              {}
