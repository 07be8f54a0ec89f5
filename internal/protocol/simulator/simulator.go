// Package simulator drives the real planner and the real workers' state machines through seeded
// faults, and checks all that they decide. It models the program, the disk, and links with latency and bandwidth.
//
// Time is simulated and one generator makes every choice, so a seed always
// gives the same run. "make simulate" runs 100,000 seeds, and this replays one:
//
//	go test ./internal/protocol/simulator -run TestSeeds -v -seed N
package simulator

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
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
	schedule  schedule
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
		next, _ := heap.Pop(&w.schedule).(*entry)
		w.now = next.at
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

func (w *world) after(delay time.Duration, do func()) {
	w.scheduled++
	heap.Push(&w.schedule, &entry{at: w.now + delay, order: w.scheduled, do: do})
}

type entry struct {
	at    time.Duration
	order int
	do    func()
}

// schedule is a heap of what is to happen, soonest first.
type schedule []*entry

func (a *schedule) Len() int      { return len(*a) }
func (a *schedule) Swap(i, j int) { (*a)[i], (*a)[j] = (*a)[j], (*a)[i] }

func (a *schedule) Less(i, j int) bool {
	x, y := (*a)[i], (*a)[j]
	return x.at < y.at || x.at == y.at && x.order < y.order
}

func (a *schedule) Push(x any) {
	next, _ := x.(*entry)
	*a = append(*a, next)
}

func (a *schedule) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
