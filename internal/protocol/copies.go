package protocol

// A CopyID names one stream of the state, which has a connection of its own. It is never 0.
//
// Every copy begins with the bytes of a checkpoint's file. In a feed, which goes from a
// member to a joiner, the total of each later round follows until the joiner has caught up.
type CopyID uint64

// The messages about the program's state. Their copies run in the background.
type (
	// Load orders a worker to replace its state. Without a Copy it takes the program's own first state.
	Load struct {
		Step int64
		Copy CopyID
		From string // the address of the peer that has the copy, or empty for the coordinator
	}
	// Loaded answers Load.
	Loaded struct{ Last bool }
	// RequestState asks for the digest of the state, or else for an upload of the state to the coordinator.
	RequestState struct{ Upload CopyID }
	// State answers RequestState. An uploader sends it once it has taken its snapshot, with the metrics in place of the digest.
	State struct {
		Step    int64
		Upload  CopyID // as in the request
		Digest  Digest
		Metrics map[string]float64
	}
	// Feed orders a member to take a snapshot for a joiner, and to keep every later total for that too.
	Feed struct {
		Copy  CopyID
		Relay bool // the feed goes by way of the coordinator; otherwise the joiner connects and asks for it
	}
	// EndFeed says that a feed gets no further total. What it still holds is urgent, unless it is abandoned.
	EndFeed struct {
		Copy    CopyID
		Abandon bool
	}
	// CopyFailed reports that a copy's connection has failed. A worker that was reading the copy holds no state now.
	CopyFailed struct {
		Copy   CopyID
		Reason string
	}
	// Spare orders a worker to drop its work and its copies, and to wait for a Load.
	Spare struct {
		Reason string // for people; empty if the worker has been told already, or will soon be used again
	}
)

func (Load) body()         {}
func (Loaded) body()       {}
func (RequestState) body() {}
func (State) body()        {}
func (Feed) body()         {}
func (EndFeed) body()      {}
func (CopyFailed) body()   {}
func (Spare) body()        {}
