// Package protocol defines what the coordinator and the workers say to each other.
//
// The packages under it make every decision of a run: planner for the coordinator, succession
// for who leads, and workerstate for a worker. None of them has a tensor, a clock, a socket or a goroutine.
package protocol

import (
	"time"

	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// ProgressEvery is how often each side looks whether a transfer is still moving.
const ProgressEvery = 50 * time.Millisecond

// A Stamp places a message in the run.
type Stamp struct {
	// Incarnation changes with every rollback, so that messages from before the rollback are dropped.
	Incarnation uint64
	// Round counts the rounds of all steps, from the incarnation's checkpoint on.
	Round int64
}

// NoStamp is on messages that belong to no round, such as those of a spare's trial.
var NoStamp Stamp

// A Payload is a handle to tensors and summaries. The state machines pass it on without looking inside.
type Payload interface{ Bytes() int }

// A Message is an order from the coordinator, or a report from a worker.
type Message struct {
	Stamp   Stamp
	Body    Body
	Payload Payload // nil unless the body says that it has one
}

// A Body is what a message says.
type Body interface{ body() }

// Bodies has one of each kind, but for Hello and Farewell, whose form every release shares.
var Bodies = []Body{
	Assign{}, Output{}, Partial{}, Computed{}, Reduced{}, Commit{}, Applied{}, Welcome{}, Ready{}, Audit{}, Audited{},
	Load{}, Loaded{}, RequestState{}, State{}, Feed{}, EndFeed{}, CopyFailed{}, Spare{}, MeasureLink{}, LinkMeasured{},
	Progress{}, AllReduceFailed{}, Fallback{}, Probe{}, Alive{}, Failed{}, Stored{}, Recall{}, Recalled{}, Standing{},
}

// The messages of a round, in the order in which they are sent.
type (
	// Assign orders a worker to compute nodes of the replica tree.
	Assign struct {
		Nodes      []tree.Range
		AllReduce  bool     // the workers add up the total among themselves
		SelfCommit bool     // the worker is alone, so it applies its total without waiting for a Commit
		Interleave int      // how many of its last replicas the worker has under way at once, so that their sums leave sooner
		Peers      []string // the addresses of the peer group, by rank; empty if the group has not changed
		Rank       int      // the receiver's place in Peers
		Ownership  []int    // with Peers: how many parts of every tensor each rank adds up; empty if one each
	}
	// Output has, as its payload, what one replica returned for the run's caller.
	Output struct{ Replica int }
	// Partial has a node's sums and summaries as its payload. It is sent unless the round is an all-reduce.
	Partial struct{ Node tree.Range }
	// Computed reports that a worker has computed its nodes of an all-reduce, and has been waiting for its peers.
	Computed struct{}
	// Reduced reports that a worker holds the whole, finite total of an all-reduce. The payload is its nodes' summaries.
	Reduced struct{ Bytes int }
	// Commit orders a worker to apply the round's total, which is the payload unless a field says otherwise.
	Commit struct {
		AllReduced bool // the worker holds the total
		Fed        bool // the total is the next in the feed that the worker has loaded
		// Summaries are those of all replicas, encoded, for the worker's journal. Large ones are Withheld from most workers.
		Summaries []byte
		Withheld  bool
	}
	// Applied reports that a worker has applied the total. The payload is the summaries of Apply.
	Applied struct {
		Step                int64
		EndsStep            bool // the program asked for no further round
		Last                bool // no step is left
		Stopped             bool // because the program ended the run
		Samples             int64
		Computing, Applying time.Duration // spent in the program since the last report
		Replicas            int           // that were computed in that time
	}
)

// The messages of the audit.
type (
	// Audit orders a worker to compute one replica, only to hash what it returns.
	Audit struct{ Replica int }
	// Audited answers Audit.
	Audited struct {
		Step   int64
		Digest Digest
		Took   time.Duration // to compute the replica, without the hashing
		Bytes  int           // of its partial
		// Interleave is the most replicas that the worker can have under way at once.
		Interleave int
	}
)

// The messages about faults.
type (
	// Progress reports that a slow transfer to a worker, or the hashing or copying of its state, is still moving.
	Progress struct{}
	// AllReduceFailed reports that a worker cannot finish an all-reduce.
	AllReduceFailed struct{ Reason string }
	// Fallback gives an all-reduce up, and orders the worker to send its Partials.
	Fallback struct{}
	// Probe asks for a sign of life.
	Probe struct{}
	// Alive answers Probe.
	Alive struct{}
	// Failed reports an error of the program. From either side, it also replaces a message that can never be sent.
	Failed struct{ Reason string }
)

func (Assign) body()          {}
func (Output) body()          {}
func (Partial) body()         {}
func (Computed) body()        {}
func (Reduced) body()         {}
func (Commit) body()          {}
func (Applied) body()         {}
func (Audit) body()           {}
func (Audited) body()         {}
func (Progress) body()        {}
func (AllReduceFailed) body() {}
func (Fallback) body()        {}
func (Probe) body()           {}
func (Alive) body()           {}
func (Failed) body()          {}
