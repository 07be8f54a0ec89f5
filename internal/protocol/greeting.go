package protocol

// Version changes whenever the coordinator and the workers of two releases could misread each other.
const Version = 4

// The messages that begin and end a worker's connection.
type (
	// Hello is a worker's first message. It waits for its Welcome until the coordinator leads.
	Hello struct {
		Protocol, Arithmetic int64
		Coordinator          string // the one that the worker means to reach; its port may have passed to another
		Name, Kernel         string
		PID, Threads         int
		GossipAddress        string // where the run's next coordinator finds the worker
		PeerAddress          string // where other workers reach it
		Term                 int64  // the highest that the worker has obeyed
		Watches              bool   // the sender is another coordinator, which asks for each Standing
	}
	// Welcome answers Hello.
	Welcome struct {
		Job      []byte // as JSON
		Replicas int
		Term     int64
	}
	// Ready answers Welcome, once the worker has built the job's program.
	Ready struct {
		StateBytes int
		Local      bool   // the coordinator's launcher has started it, so it has no link worth measuring
		From       string // the address of its end of the connection
		Held       *Held  // nil unless a run could go on from its state
	}
	// Farewell is the coordinator's last message, and tells the worker not to come back.
	Farewell struct {
		Cause  FarewellCause
		Reason string
	}
)

// FarewellCause says why a worker is sent away.
type FarewellCause int32

// The causes. Their numbers are those on the wire.
const (
	RunFinished FarewellCause = iota + 1
	RunFailed
	WorkerRefused
)

func (Hello) body()    {}
func (Welcome) body()  {}
func (Ready) body()    {}
func (Farewell) body() {}
