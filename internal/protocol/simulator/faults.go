package simulator

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/planner"
)

const (
	maxWorkers   = 256
	maxNodes     = 4
	silenceLimit = 5 * time.Second // after which a frozen worker's stream is closed
	byProgram    = -1              // the cause of a death that no fault brought about
)

// workerFaults is what has befallen one worker.
type workerFaults struct {
	dead        bool
	cause       int  // the fault that ended it, or byProgram
	unsentLost  bool // it took the messages that were under way with it
	frozenUntil time.Duration
	heldUntil   time.Duration // its messages to peers are held up
	cutUntil    time.Duration // no message of a peer comes or goes
	blackHole   bool          // and no error says so
}

type faults struct {
	count     int // so far; it also names the latest
	scheduled int // the world's, at the last
	commits   int // since the last
}

// maybeInjectFault follows each event, so that faults fall on every point of the protocol. Some come in bursts.
func (w *world) maybeInjectFault() {
	if w.faults.count < w.faultCount && w.oneIn(w.faultEvery) {
		w.after(w.upTo(w.latency), w.injectFault)
	}
}

func (w *world) injectFault() {
	if w.faults.count == w.faultCount || w.finished || len(w.nodes) == 0 || len(w.workers) == 0 {
		return
	}
	w.faults = faults{count: w.faults.count + 1, scheduled: w.scheduled}
	name := pick(w.random, "kill", "kill", "kill", "freeze", "freeze", "delay", "join", "join", "restart", "interrupt", "held link", "cut", "black hole", "broken copy", "frozen coordinator")
	if w.standbys > 0 && w.oneIn(2) {
		name = pick(w.random, "restart", "lost machine", "lost machine", "frozen coordinator", "partition", "partition", "new standby")
	}
	leader, wasSettled := pick(w.random, w.workers...).coordinator, w.isSettled()
	w.disturb(2 * w.latency)
	w.tally[name]++
	leader.calmRounds, w.noLossFrom = 0, 0
	w.trace("fault: %s", name)
	switch name {
	case "kill":
		for _, k := range w.victims() {
			w.kill(k, w.faults.count)
		}
	case "freeze":
		d := w.upTo(pick(w.random, 300*time.Millisecond, silenceLimit, 4*silenceLimit))
		for _, k := range w.victims() {
			w.freeze(k, d)
		}
	case "delay":
		k := pick(w.random, w.workers...)
		s := pick(w.random, &k.up, &k.down)
		s.lastArrival = max(s.lastArrival, w.now+w.upTo(3*time.Second))
		w.disturb(s.lastArrival - w.now)
	case "held link", "cut", "black hole":
		w.spoilLinks(name)
	case "broken copy":
		for _, s := range leader.copies {
			if w.oneIn(2) {
				leader.breakCopy(s)
			}
		}
	case "join":
		for range min(1+w.random.IntN(3), maxWorkers-len(w.processes)) {
			w.startWorker()
		}
	case "interrupt":
		leader.interrupted = true
		leader.handle(planner.Interrupt{})
	default:
		w.strikeNodes(name, wasSettled)
	}
	if w.oneIn(3) {
		w.after(w.upTo(pick(w.random, 4*w.latency, time.Second)), w.injectFault)
	}
}

// disturb notes that a fault will be felt for so long.
func (w *world) disturb(d time.Duration) { w.disturbedUntil = max(w.disturbedUntil, w.now+d+w.latency) }

// spoilLinks hits the links between workers, and spares those to the coordinator.
func (w *world) spoilLinks(how string) {
	d := w.upTo(pick(w.random, 100*time.Millisecond, time.Second, 4*silenceLimit))
	w.disturb(d)
	for _, k := range w.victims() {
		if how == "held link" {
			k.faults.heldUntil = w.now + d
		} else {
			k.faults.cutUntil, k.faults.blackHole = w.now+d, how == "black hole"
		}
	}
}

// victims are one worker, or some, or all.
func (w *world) victims() []*worker {
	all := slices.Clone(w.workers)
	w.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:pick(w.random, 1, 1, 1, 1+w.random.IntN(len(all)), len(all))]
}

func (w *world) kill(k *worker, cause int) {
	w.endSession(k, cause)
	if w.forget(k.process); cause == byProgram || len(w.processes) < max(w.config.MinWorkers, 1) || !w.oneIn(3) {
		w.after(w.upTo(pick(w.random, 10*time.Millisecond, 2*time.Second)), w.startWorker)
	}
}

func (w *world) freeze(k *worker, d time.Duration) {
	w.trace("%s freezes for %v", k.name, d)
	w.disturb(d)
	k.faults.frozenUntil = max(k.faults.frozenUntil, w.now+d)
	if cause := w.faults.count; d > silenceLimit {
		w.after(silenceLimit, func() {
			if !k.faults.dead {
				w.loseLink(k, cause)
			}
		})
	}
}

// endSession ends a worker's stream. The news does not wait behind reports that are held up.
func (w *world) endSession(k *worker, cause int) {
	w.trace("%s is cut off", k.name)
	k.faults.dead, k.faults.cause, k.faults.unsentLost = true, cause, w.oneIn(2)
	k.dropCopies()
	w.workers = slices.DeleteFunc(w.workers, func(other *worker) bool { return other == k })
	w.sever(0, func(c *connection) bool { return c.worker == k })
	w.after(w.latency+w.upTo(w.latency), func() { k.coordinator.leave(k) })
}
