package simulator

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
)

// scenario is what a seed fixes before its run starts.
type scenario struct {
	program program
	config  planner.Config

	machines           []Machine // of the first workers; later ones are like any of those
	startSpread        time.Duration
	bytes              int // of a partial or a total
	stateBytes         int
	layers, shardBytes int
	interleave         int           // the most replicas that a worker can have under way at once
	sendTime           time.Duration // that sending one total to peers takes from a worker's computing
	link               Link          // the coordinator's
	latency            time.Duration // the most between two hosts
	diskTime           time.Duration
	doubles            bool          // some reports arrive twice
	lossy              bool          // some messages between workers vanish, as on a connection that breaks and is made again
	partitioned        bool          // workers never reach each other
	steady             bool          // a large job on even workers, which must all-reduce
	slowLinks          bool          // and has no fault but its bandwidth, so no transfer may be given up
	extraKeys          bool          // the program returns a Concat, and a sum that most replicas lack
	standbys           int           // that start with the run
	gossipTime         time.Duration // the most that one process takes to find another
	faultCount         int
	faultEvery         int // events, on average
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func newScenario(random *rand.Rand) scenario {
	const ms = time.Millisecond
	workers, steps := 1+random.IntN(5), 1+random.IntN(30)
	switch size := random.IntN(200); {
	case size == 0:
		workers, steps = pick(random, 256, 33+random.IntN(224)), 1+random.IntN(5)
	case size < 16:
		workers, steps = 6+random.IntN(27), 1+random.IntN(10)
	case size < 22:
		steps = 140 // past the first regular audit
	}
	replicas := pick(random, workers, 1+random.IntN(workers), 1+random.IntN(2*workers), workers+random.IntN(8))
	s := scenario{
		program: program{
			replicas: replicas, steps: int64(steps), extraRoundEvery: pick[int64](random, 0, 0, 1, 3, 7),
			replicaTime: pick(random, ms/10, 5*ms, 150*ms), longStep: pick(random, 0, 0, 1+random.Int64N(int64(steps))),
		},
		config: planner.Config{
			Replicas: replicas, MinWorkers: pick(random, 0, workers), Audit: random.IntN(4) > 0, InProcess: random.IntN(8) == 0, NoSpares: random.IntN(6) == 0,
			CheckpointEvery: pick(random, 0, 1, 30*ms, time.Second), AwaitUploads: random.IntN(8) == 0,
		},
		layers: 1, interleave: pick(random, 1, protocol.MaxInterleave), startSpread: pick(random, 0, 10*ms, time.Second),
		bytes:   pick(random, 1<<10, 8<<20, 100<<20),
		latency: pick(random, ms/20, ms, 20*ms), diskTime: pick(random, ms, 100*ms, 10*time.Second),
		doubles: random.IntN(3) == 0, extraKeys: random.IntN(3) == 0, faultCount: pick(random, 0, 2, 6, 12, 25),
	}
	transferTime := pick(random, ms/100, ms, ms, 30*ms, 200*ms) // of the bytes through one link
	switch kind := random.IntN(16); {
	case workers > 16: // a large all-reduce takes too long to simulate, and so does a crowd on the coordinator's link if that is slow
		s.bytes, transferTime = min(s.bytes, 256<<10), min(transferTime, ms)
	case kind == 0:
		s.partitioned = true
	case kind == 3:
		s.lossy = true
	case kind == 1 && workers <= 5:
		steps = 60
		s.steady, s.program.steps, s.program.longStep, s.bytes = true, int64(steps), 0, 8<<20
		s.program.replicaTime, s.latency, transferTime, s.faultCount = 5*ms, ms, ms, min(s.faultCount, 2)
	case kind == 2 && workers <= 5 && steps <= 30:
		s.steady, s.slowLinks, s.program.longStep, s.bytes = true, true, 0, 8<<20
		s.program.replicaTime, transferTime, s.faultCount, s.config.MinWorkers = 5*ms, pick(random, 300*ms, 7*time.Second), 0, workers
	case kind <= 6 && workers <= 5: // slow enough for the coordinators to settle between faults
		s.program.replicaTime, s.diskTime, s.faultCount = 700*ms, min(s.diskTime, 100*ms), 3
	}
	s.faultEvery = 1 + 3*steps*(workers+replicas)/(s.faultCount+1)
	switch flawed := 1 + random.Int64N(int64(steps)); random.IntN(16) {
	case 0, 1:
		s.program.killerStep, s.program.killer, s.steady, s.slowLinks = flawed, random.IntN(replicas), false, false
	case 2:
		// The audit takes samples, so this run lasts until one finds it out.
		s.program.impureFrom, s.program.steps, s.config.Audit = flawed, math.MaxInt64, true
		s.steady, s.slowLinks, transferTime = false, false, ms
		if workers > 8 {
			s.program.impureFrom = 1
		}
	}
	s.stateBytes, s.shardBytes, s.program.applyTime = s.bytes*pick(random, 1, 3), s.bytes, s.program.replicaTime/20
	s.link = Link{Rate: float64(s.bytes) / transferTime.Seconds(), Latency: s.latency / 3}
	s.config.InProcess = s.config.InProcess || s.slowLinks // or else it would soon have one worker
	unequal := !s.steady && workers <= 16 && random.IntN(3) == 0
	for range workers {
		m := Machine{Link: s.link, Slowness: 1, Local: !s.slowLinks && random.IntN(4) == 0}
		if !s.steady {
			m.Slowness = pick(random, 1.0, 1, 1, 1, 2, 5)
		}
		if unequal {
			m.Rate, m.Latency, m.Slowness = m.Rate/pick(random, 1.0, 1, 3, 20), m.Latency/pick[time.Duration](random, 1, 10), m.Slowness*pick(random, 1.0, 1, 10)
		}
		s.machines = append(s.machines, m)
	}
	s.program.summaryEvery, s.config.RollBack, s.gossipTime = pick[int64](random, 0, 1, 1, 1, 4), random.IntN(8) == 0, pick(random, ms, 100*ms)
	if workers <= 16 && !s.steady {
		s.standbys = pick(random, 0, 1, 1, 2)
	}
	return s
}
