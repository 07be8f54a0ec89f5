package simulator

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/planner"
)

// scenario is what a seed fixes before its run starts.
type scenario struct {
	program
	config planner.Config

	crew        int // workers at the start
	startSpread time.Duration
	bytes       int // of a partial, a total or the state
	latency     time.Duration
	diskTime    time.Duration
	doubles     bool // some reports arrive twice
	partitioned bool // workers never reach each other
	steady      bool // a large job on even workers, which must go direct
	faultCount  int
	faultEvery  int // events, on average
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func newScenario(random *rand.Rand) scenario {
	const ms = time.Millisecond
	crew, steps := 1+random.IntN(5), 1+random.IntN(30)
	switch size := random.IntN(200); {
	case size == 0:
		crew, steps = pick(random, 256, 33+random.IntN(224)), 1+random.IntN(5)
	case size < 16:
		crew, steps = 6+random.IntN(27), 1+random.IntN(10)
	case size < 22:
		steps = 140 // past the first regular audit
	}
	replicas := pick(random, crew, 1+random.IntN(crew), 1+random.IntN(2*crew), crew+random.IntN(8))
	s := scenario{
		program: program{
			replicas: replicas, steps: int64(steps), extraRoundEvery: pick[int64](random, 0, 0, 1, 3, 7),
			replicaTime: pick(random, ms/10, 5*ms, 150*ms), longStep: pick(random, 0, 0, 1+random.Int64N(int64(steps))),
		},
		config: planner.Config{
			Replicas: replicas, MinWorkers: pick(random, 0, crew), Audit: random.IntN(4) > 0,
			CheckpointEvery: pick(random, 0, 1, 30*ms, time.Second),
		},
		crew: crew, startSpread: pick(random, 0, 10*ms, time.Second),
		bytes:   pick(random, 1<<10, 8<<20, 100<<20),
		latency: pick(random, ms/20, ms, 20*ms), diskTime: pick(random, ms, 100*ms, 10*time.Second),
		doubles: random.IntN(3) == 0, faultCount: pick(random, 0, 2, 6, 12, 25),
	}
	switch kind := random.IntN(16); {
	case crew > 16: // a large circle's mail takes too long to simulate
		s.bytes = min(s.bytes, 256<<10)
	case kind == 0:
		s.partitioned = true
	case kind == 1 && crew <= 5:
		steps = 60
		s.steady, s.steps, s.longStep, s.bytes = true, int64(steps), 0, 8<<20
		s.replicaTime, s.latency, s.faultCount = 5*ms, ms, min(s.faultCount, 2)
	}
	s.faultEvery = 1 + 3*steps*(crew+replicas)/(s.faultCount+1)
	switch flawed := 1 + random.Int64N(int64(steps)); random.IntN(16) {
	case 0, 1:
		s.killerStep, s.killer, s.steady = flawed, random.IntN(replicas), false
	case 2:
		// The audit takes samples, so this run lasts until one finds it out.
		s.impureFrom, s.steps, s.config.Audit = flawed, math.MaxInt64, true
		s.steady = false
		if crew > 8 {
			s.impureFrom = 1
		}
	}
	return s
}
