package planner

import "github.com/lockstep/lockstep/internal/protocol/tree"

// WorkerID stands for one stream. A worker that connects again gets a new one.
type WorkerID int

// Stamp places a message in the run. A turn is one round of one step; turns
// count on from the checkpoint, and an incarnation lasts until the next rollback.
type Stamp struct {
	Incarnation uint64
	Turn        int64
}

// Source says who sent a report, and about which turn.
type Source struct {
	Worker WorkerID
	Stamp
}

func (s Source) source() Source { return s }

// Event is something that happened.
type Event interface{ event() }

// report is an event that a worker sent about a turn.
type report interface{ source() Source }

type (
	// Ready is a worker that has built its program, and holds no state of the run yet.
	Ready struct {
		Worker WorkerID
		Name   string
		Bytes  int // of the program's state
	}

	// Lost is a worker whose stream has closed or fallen silent.
	Lost struct{ Worker WorkerID }

	// Loaded is a worker that holds the state after the turn.
	Loaded struct {
		Source
		Last bool // no step is left
	}

	// Partial is a worker's result for one node of the tree.
	Partial struct {
		Source
		Node  tree.Range
		Bytes int
	}

	// Computed is a worker that has sent its shares in a direct exchange.
	Computed struct{ Source }

	// Exchanged is a worker that holds the whole, finite total of a direct exchange.
	Exchanged struct {
		Source
		Bytes int
	}

	// Trouble is a worker that cannot finish a direct exchange.
	Trouble struct {
		Source
		Reason string
	}

	// Output is what a replica has for the caller.
	Output struct {
		Source
		Replica int
	}

	// Applied is a worker that has applied the turn's total.
	Applied struct {
		Source
		Step     int64
		EndsStep bool // the program asked for no further round
		Last     bool // and no step is left
	}

	// Audited is a worker's digest of the replica under audit.
	Audited struct {
		Source
		Step   int64
		Digest Digest
	}

	// State answers RequestState.
	State struct {
		Source
		Digest   Digest
		Uploaded bool // the tensors came with it
		Bytes    int
	}

	// Alive answers Probe.
	Alive struct{ Source }

	// Failed is an error or a panic of the program.
	Failed struct {
		Source
		Reason string
	}

	// Saved says that the oldest Checkpoint under way is on disk.
	Saved struct{}

	// Interrupt asks for a checkpoint, and then the end of the run.
	Interrupt struct{}

	// Tick says only that time has passed.
	Tick struct{}
)

func (Ready) event()     {}
func (Lost) event()      {}
func (Loaded) event()    {}
func (Partial) event()   {}
func (Computed) event()  {}
func (Exchanged) event() {}
func (Trouble) event()   {}
func (Output) event()    {}
func (Applied) event()   {}
func (Audited) event()   {}
func (State) event()     {}
func (Alive) event()     {}
func (Failed) event()    {}
func (Saved) event()     {}
func (Interrupt) event() {}
func (Tick) event()      {}
