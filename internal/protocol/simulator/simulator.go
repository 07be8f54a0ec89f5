// Package simulator drives the real planner through seeded faults, with models
// of the workers, the coordinator and the disk, and checks all that it decides.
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
)

// A run that is still going so many events after its last fault never ends.
const maxCalmEvents = 2_000_000

// Planner is what the model coordinator asks of a planner.
type Planner interface {
	Handle(now time.Duration, event planner.Event) []planner.Action
	Deadline() time.Duration
}

// Options change how a seed is run. The zero value runs the real planner in silence.
type Options struct {
	Wrap  func(Planner) Planner // stands between each coordinator and its planner
	Trace func(line string)
}

// Tally counts what happened, by name.
type Tally map[string]int

// violation is a broken promise. It unwinds the simulation as a panic.
type violation string

type world struct {
	scenario
	options Options
	random  *rand.Rand
	tally   Tally

	now       time.Duration
	agenda    agenda
	scheduled int
	over      bool

	coordinator    *coordinator // nil while none is running
	disk           disk
	workers        []*worker // the living
	everyone       []*worker // by ID, from 1
	disturbedUntil time.Duration
	lastID         planner.WorkerID
	faults         faults
}

// Run simulates the run of one seed. Its error is the first promise that was broken.
func Run(seed uint64, options Options) (tally Tally, err error) {
	random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // runs must repeat
	w := &world{scenario: newScenario(random), options: options, random: random, tally: Tally{}}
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
	for range w.crew {
		w.after(w.upTo(w.startSpread), w.startWorker)
	}
	for !w.over {
		if len(w.agenda) == 0 || w.scheduled-w.faults.scheduled > maxCalmEvents {
			fail("the run does not end, though faults have stopped: it waits for %s", w.coordinator.waiting())
		}
		next, _ := heap.Pop(&w.agenda).(*appointment)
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
	heap.Push(&w.agenda, &appointment{at: w.now + delay, order: w.scheduled, do: do})
}

// stream is one direction of a connection: its messages may be late, but keep their order.
type stream struct{ lastArrival time.Duration }

func (w *world) send(s *stream, arrive func()) {
	s.lastArrival = max(s.lastArrival, w.now+w.latency/2+w.upTo(w.latency/2))
	w.after(s.lastArrival-w.now, arrive)
}

type appointment struct {
	at    time.Duration
	order int
	do    func()
}

// agenda is a heap of what is to happen, soonest first.
type agenda []*appointment

func (a *agenda) Len() int      { return len(*a) }
func (a *agenda) Swap(i, j int) { (*a)[i], (*a)[j] = (*a)[j], (*a)[i] }

func (a *agenda) Less(i, j int) bool {
	x, y := (*a)[i], (*a)[j]
	return x.at < y.at || x.at == y.at && x.order < y.order
}

func (a *agenda) Push(x any) {
	next, _ := x.(*appointment)
	*a = append(*a, next)
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
