package protocol

import "github.com/lockstep/lockstep/internal/protocol/tree"

// MaxOwnership is the most parts of a tensor that one rank adds up, where another adds up one.
const MaxOwnership = 4

// MaxInterleave is the most that an [Assign] asks for. It is a power of two.
const MaxInterleave = 8

// A Shard is the bytes of one tensor from From up to To. One worker of an all-reduce adds it up.
type Shard struct {
	Key      string // the tensor's operation and name
	From, To int
}

// A PeerMessage goes from one worker of an all-reduce to another.
type PeerMessage struct {
	Stamp Stamp
	// Sender is a rank, and Sequence counts what that has sent to the receiver in this round.
	// A term that was lost on a broken connection must not pass for one that no replica returned.
	Sender, Sequence int

	Kind    PeerKind
	Node    tree.Range // of Scatter, Broadcast and NodeDone
	Shard   Shard      // of Scatter, Broadcast and Gather
	Payload Payload    // a tensor that has the shard's bytes
}

// PeerKind says what a PeerMessage means.
type PeerKind int

// The kinds.
const (
	// Scatter has a node's term of a shard that the receiver owns.
	Scatter PeerKind = iota + 1
	// Broadcast has a node's rows of a Concat, which every worker joins for itself.
	Broadcast
	// NodeDone follows a node's last Scatter and Broadcast.
	NodeDone
	// Gather has a shard of the total, from the shard's owner.
	Gather
	// OwnerDone follows an owner's last Gather.
	OwnerDone
)
