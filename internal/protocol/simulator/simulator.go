// Package simulator drives the real planner and the real workers' state machines through seeded
// faults, and checks all that they decide. It models the program, the disk, and links with latency and bandwidth.
//
// Time is simulated and one generator makes every choice, so a seed always
// gives the same run. "make simulate" runs 100,000 seeds, and this replays one:
//
//	go test ./internal/protocol/simulator -run TestSeeds -v -seed N
package simulator

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sort"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// A run that is still going so many events after its last fault never ends.
const maxCalmEvents = 2_000_000

// Planner is what the model coordinator asks of a planner.
type Planner interface {
	Handle(now time.Duration, event planner.Event) []planner.Action
	Deadline() time.Duration
}

// Machine is what the model worker asks of a state machine.
type Machine interface {
	Handle(event workerstate.Event) []workerstate.Action
}

// Options change how a seed is run. The zero value runs the real state machines in silence.
type Options struct {
	WrapPlanner func(Planner) Planner // stands between each coordinator and its planner
	WrapWorker  func(Machine) Machine
	Trace       func(line string)
}

// Tally counts what happened, by name.
type Tally map[string]int

// violation is a broken promise. It unwinds the simulation as a panic.
type violation string

// world is one simulated run.
type world struct {
	scenario
	options Options
	random  *rand.Rand
	tally   Tally

	now       time.Duration
	schedule  []entry // the soonest last
	scheduled int
	over      bool

	coordinator    *coordinator // nil while none is running
	disk           disk
	workers        []*worker          // the living
	byName         map[string]*worker // the dead too
	disturbedUntil time.Duration
	faults         faults
}

// Run simulates the run of one seed. Its error is the first promise that was broken.
func Run(seed uint64, options Options) (tally Tally, err error) {
	random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // runs must repeat
	w := &world{scenario: newScenario(random), options: options, random: random, tally: Tally{}, byName: map[string]*worker{}}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			tally, err = w.tally, fmt.Errorf("seed %d: %s", seed, cause)
		default:
			tally, err = w.tally, fmt.Errorf("seed %d: panic: %v\n%s", seed, cause, debug.Stack())
		}
	}()
	w.run()
	return w.tally, nil
}

func (w *world) run() {
	w.startCoordinator()
	for range w.startWorkers {
		w.after(w.upTo(w.startSpread), w.startWorker)
	}
	for !w.over {
		if len(w.schedule) == 0 || w.scheduled-w.faults.scheduled > maxCalmEvents {
			fail("the run does not end, though faults have stopped: it waits for %s", w.coordinator.waiting())
		}
		next := w.schedule[len(w.schedule)-1]
		w.now, w.schedule = next.at, w.schedule[:len(w.schedule)-1]
		next.do()
	}
}

func fail(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

func (w *world) trace(format string, args ...any) {
	if w.options.Trace != nil {
		w.options.Trace(fmt.Sprintf("%14v ", w.now) + fmt.Sprintf(format, args...))
	}
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(limit) + 1))
}

// after schedules something, behind all that is due at the same time.
func (w *world) after(delay time.Duration, do func()) {
	at := sort.Search(len(w.schedule), func(i int) bool { return w.schedule[i].at <= w.now+delay })
	w.schedule, w.scheduled = slices.Insert(w.schedule, at, entry{w.now + delay, do}), w.scheduled+1
}

type entry struct {
	at time.Duration
	do func()
}
