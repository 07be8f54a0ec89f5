// Package simulator drives real planners, successions and workers' state machines through seeded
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
	"github.com/lockstep/lockstep/internal/protocol/succession"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// A run that is still going so many events after its last fault never ends.
const maxCalmEvents = 2_000_000

// Planner is what the model coordinator asks of a planner.
type Planner interface {
	Handle(now time.Duration, event planner.Event) []planner.Action
	Deadline() time.Duration
}

// StateMachine is what the model worker asks of its state machine.
type StateMachine interface {
	Handle(event workerstate.Event) []workerstate.Action
}

// Succession is what the model of a coordinator's process asks of its state machine.
type Succession interface {
	Handle(now time.Duration, progress succession.Progress, event succession.Event) []succession.Action
}

// Options change how a seed is run. The zero value runs the real state machines in silence.
type Options struct {
	WrapPlanner    func(Planner) Planner // stands between each coordinator and its planner
	WrapWorker     func(StateMachine) StateMachine
	WrapSuccession func(Succession) Succession
	Trace          func(line string)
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
	chance  *rand.Rand // for the nodes, so that they leave the timings of a calm run alone
	tally   Tally
	history History

	now          time.Duration
	schedule     schedule
	scheduled    int
	peerMessages int // that a large cluster may need besides
	over         bool

	calm                     calmRun
	nodes                    []*node // the living
	started                  int
	firstHost                *host
	connections              []*connection
	lastCaller               succession.Caller
	cutUntil                 time.Duration // of a partition
	unsettledUntil           time.Duration
	noLossFrom               int64 // the step that the next incarnation must go on from, or 0
	finished, finishedCalmly bool  // some node has, and no fault was felt then

	processes, searching []*process         // the living, and those of them that look for a leader
	workers              []*worker          // the sessions that are open
	byName               map[string]*worker // the dead too
	disturbedUntil       time.Duration
	faults               faults
}

// Run simulates the run of one seed. Its error is the first promise that was broken.
func Run(seed uint64, options Options) (Tally, error) {
	random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // runs must repeat
	w := newWorld(newScenario(random), random, options)
	return w.tally, w.runToEnd(seed)
}

func newWorld(s scenario, random *rand.Rand, options Options) *world {
	return &world{
		scenario: s, options: options, random: random, chance: rand.New(rand.NewPCG(uint64(s.faultEvery), 1)), firstHost: &host{Link: s.link}, //nolint:gosec // runs must repeat
		tally: Tally{}, byName: map[string]*worker{},
	}
}

func (w *world) runToEnd(seed uint64) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			err = fmt.Errorf("seed %d: %s", seed, cause)
		default:
			err = fmt.Errorf("seed %d: panic: %v\n%s", seed, cause, debug.Stack())
		}
	}()
	w.startNode(w.firstHost, &folder{hasInputs: true}, true)
	for range w.standbys {
		w.unsettledUntil = time.Second + 2*w.diskTime
		w.after(w.upTo(w.startSpread), w.startStandby)
	}
	for _, m := range w.machines {
		w.after(m.JoinsAt+w.upTo(w.startSpread), func() { w.startOn(m) })
	}
	for !w.over {
		if len(w.schedule) == 0 && w.finished {
			w.checkEnd()
			break
		}
		if len(w.schedule) == 0 || w.scheduled-w.faults.scheduled > maxCalmEvents+w.peerMessages {
			fail("the run does not end, though faults have stopped: it waits for %s", w.waiting())
		}
		next := w.schedule[0]
		heap.Pop(&w.schedule)
		w.now = next.at
		next.do()
	}
	return nil
}

func (w *world) waiting() string {
	if leader := w.someLeader(); leader != nil {
		return leader.real.Waiting()
	}
	return "a leader"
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
	w.scheduled++
	heap.Push(&w.schedule, &entry{w.now + delay, w.scheduled, do})
}

type entry struct {
	at    time.Duration
	order int
	do    func()
}

// A schedule is a heap, with the soonest on top.
type schedule []*entry

func (s schedule) Len() int      { return len(s) }
func (s schedule) Swap(i, j int) { s[i], s[j] = s[j], s[i] }
func (s schedule) Less(i, j int) bool {
	return s[i].at < s[j].at || s[i].at == s[j].at && s[i].order < s[j].order
}

func (s *schedule) Push(e any) {
	added, _ := e.(*entry)
	*s = append(*s, added)
}

func (s *schedule) Pop() any {
	*s = (*s)[:len(*s)-1]
	return nil
}
