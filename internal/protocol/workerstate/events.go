package workerstate

import (
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// An Event is something that has happened.
type Event interface{ event() }

type (
	// Order is a message from the coordinator.
	Order struct{ Message protocol.Message }
	// Final is a tensor to which no further replica of the running Compute will add.
	Final struct {
		Key     string
		Concat  bool
		Payload protocol.Payload
	}
	// Done ends the running task with its report, which has no body if the task was cancelled or has no answer.
	Done struct{ Report protocol.Message }
	// FromPeer is a message from another worker.
	FromPeer struct{ Message protocol.PeerMessage }
	// Added answers Add with the total's tensor. A Concat has none, as every worker joins it for itself.
	Added struct {
		Shard   protocol.Shard
		Payload protocol.Payload
	}
	// Assembled answers Assemble.
	Assembled struct {
		Total, Summaries protocol.Payload
		Encoded          []byte // the summaries as a Commit has them, if that was asked for
	}
	// Trouble is an Add, Store or Assemble that has failed, or else the peer at an address that cannot be reached.
	Trouble struct{ Address, Reason string }
	// Tick comes every [protocol.ProgressEvery].
	Tick struct{ Receiving bool } // bytes of a transfer have arrived since the last
)

// An Action is something that the worker must do.
type Action interface{ action() }

// These are the tasks, which call the program. One runs at a time, and Done ends it.
type (
	// Run answers a Welcome, Load, Commit, Audit, RequestState or Recall. A Feed and a Stored have no answer.
	// Given the Partial of an all-reduce that has failed, it reports that Partial once it has proved finite.
	// Where it cannot read its copy, its report is a CopyFailed.
	Run struct {
		Message protocol.Message
		Feeds   []protocol.CopyID // each gets a Commit's total as it is before Apply
	}
	// Compute makes a node's Partial. It sends its replicas' Outputs to the coordinator as they come.
	Compute struct {
		Stamp protocol.Stamp
		Node  tree.Range
		// AllReduce asks for a Final for each tensor, and leaves it to the shards' owners to check that they are finite.
		AllReduce  bool
		Interleave int // as in [protocol.Assign]
	}
)

// These take effect at once, whatever task is running.
type (
	// Send gives the coordinator a report.
	Send struct{ Message protocol.Message }
	// SendToPeer gives another worker a message.
	SendToPeer struct {
		Address string
		Message protocol.PeerMessage
	}
	// Cancel ends the running Compute before its next replica.
	Cancel struct{}
	// MeasureLink measures in the background, and then gives the coordinator its report.
	MeasureLink struct{ Order protocol.MeasureLink }
	// EndFeed ends one of the feeds that this worker sends.
	EndFeed struct{ Order protocol.EndFeed }
	// DropCopies gives up every copy that this worker sends or reads, those of the running task too.
	DropCopies struct{}
	// Add combines the terms of one shard along the tree, into the total.
	Add struct{ Terms []protocol.PeerMessage }
	// Store copies a Gather into the total.
	Store struct{ Gather protocol.PeerMessage }
	// Assemble makes the complete total ready for Apply, and collects the summaries of the worker's partials.
	Assemble struct {
		Partials []protocol.Message
		Encode   bool // the worker commits for itself
	}
	// Release ends an all-reduce. It frees these partials, and a total that was not assembled.
	Release struct {
		Partials   []protocol.Message
		Disconnect bool // what is still on its way to peers is of no use
	}
)

func (Order) event()     {}
func (Final) event()     {}
func (Done) event()      {}
func (FromPeer) event()  {}
func (Added) event()     {}
func (Assembled) event() {}
func (Trouble) event()   {}
func (Tick) event()      {}

func (Run) action()         {}
func (Compute) action()     {}
func (Send) action()        {}
func (SendToPeer) action()  {}
func (Cancel) action()      {}
func (MeasureLink) action() {}
func (EndFeed) action()     {}
func (DropCopies) action()  {}
func (Add) action()         {}
func (Store) action()       {}
func (Assemble) action()    {}
func (Release) action()     {}
