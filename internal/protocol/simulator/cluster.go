package simulator

import (
	"math/rand/v2"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/planner"
)

// A Link is a machine's way to the switch.
type Link struct {
	Rate    float64       // bytes a second, in each direction
	Latency time.Duration // one way
}

// A Machine is one worker's computer.
type Machine struct {
	Link
	Slowness float64 // a factor of every task's time
	Local    bool    // it is the coordinator's, and has that link

	JoinsAt time.Duration // 0 if the run waits for it
	// From ChangesAt on, the machine has the link and the slowness of Later.
	ChangesAt time.Duration
	Later     *Machine
}

// A Cluster is a job on machines that do not fail.
type Cluster struct {
	Machines    []Machine
	Coordinator Link

	Replicas               int
	Steps                  int64
	ReplicaTime, ApplyTime time.Duration
	SendTime               time.Duration // that sending one total to peers takes from a machine's computing
	TotalBytes, StateBytes int
	Layers                 int // of equal size, which leave one by one in a node's last backward pass
	Interleave             int // the most replicas that a machine can have under way at once
	CheckpointEvery        time.Duration
	SkipAudit, NoSpares    bool
}

// History is what a run did.
type History struct {
	Steps       []Step
	Closing     time.Duration // from the last step until its checkpoint is saved
	Spares      []string      // each as "w2: why"
	Advice      []planner.Action
	Checkpoints int
	Feeds       int
	// CopiesReceived is the bytes of uploads and relayed feeds that reached the coordinator, over the state's.
	CopiesReceived float64
}

// Step is one step of a History.
type Step struct {
	Took   time.Duration
	Shares map[string]int // replicas, by worker
}

// MeanStep is the time of a step, from the part of the run on, as 0.5 for its second half.
func (h History) MeanStep(from float64) time.Duration {
	steps, all := h.Steps[int(from*float64(len(h.Steps))):], time.Duration(0)
	for _, step := range steps {
		all += step.Took
	}
	return all / time.Duration(len(steps))
}

// Simulate runs a cluster. The seed only makes its timings vary.
func (c Cluster) Simulate(seed uint64, options Options) (History, error) {
	w := newWorld(c.scenario(), rand.New(rand.NewPCG(seed, 0)), options) //nolint:gosec // runs must repeat
	w.peerMessages = 4 * int(c.Steps) * c.Layers * len(c.Machines) * len(c.Machines)
	err := w.runToEnd(seed)
	return w.history, err
}

func (c Cluster) scenario() scenario {
	s := scenario{
		program:  program{replicas: c.Replicas, steps: c.Steps, replicaTime: c.ReplicaTime, applyTime: c.ApplyTime},
		config:   planner.Config{Replicas: c.Replicas, Audit: !c.SkipAudit, CheckpointEvery: c.CheckpointEvery, NoSpares: c.NoSpares},
		machines: c.Machines, link: c.Coordinator, latency: c.Coordinator.Latency, diskTime: time.Millisecond,
		bytes: c.TotalBytes / c.Layers * c.Layers, stateBytes: c.StateBytes, layers: c.Layers, interleave: c.Interleave, sendTime: c.SendTime,
		// Each layer is one bucket, as finer ones would take too long to simulate.
		shardBytes: max(4*c.TotalBytes/c.Layers/len(c.Machines), 1<<10),
	}
	for _, m := range c.Machines {
		if m.JoinsAt == 0 {
			s.config.MinWorkers++
		}
	}
	return s
}
