package simulator

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// A process is what a worker keeps from one session to the next.
type process struct {
	world    *world
	host     *host
	slowness float64 // a factor
	state    state
	journal  workerstate.Journal
	applying func()  // ends the Apply under way, which a lost link does not stop
	session  *worker // the latest
	exited   bool

	// The checks keep these, so as not to rely on the journal.
	obeyed      int64
	hosted      bool
	loadedAfter int64
}

func (w *world) startWorker() { w.startOn(pick(w.random, w.machines...)) }

func (w *world) startOn(m Machine) {
	if w.finished {
		return
	}
	p := &process{world: w, slowness: m.Slowness, host: &host{Link: m.Link}}
	if m.Local {
		p.host = w.firstHost
	}
	for now := m; now.Later != nil; now = *now.Later {
		w.after(max(now.ChangesAt-w.now, 0), func() { p.host.Link, p.slowness = now.Later.Link, now.Later.Slowness })
	}
	w.processes = append(w.processes, p)
	p.search()
}

func (p *process) search() {
	if w := p.world; !p.exited {
		w.searching = append(w.searching, p)
		w.connectAll()
	}
}

// loseLink ends a worker's session. The worker keeps its state, and looks for a coordinator.
func (w *world) loseLink(k *worker, cause int) {
	if w.endSession(k, cause); k.applying != nil {
		k.applying()
	}
	w.after(max(k.faults.frozenUntil-w.now, 0)+w.upTo(min(w.startSpread, 50*time.Millisecond)), k.search)
}

// exit ends a process, in a session or not, and starts another.
func (p *process) exit() {
	w := p.world
	if p.session != nil && !p.session.faults.dead {
		w.endSession(p.session, w.faults.count)
	}
	w.forget(p)
	w.after(w.upTo(time.Second+w.startSpread), w.startWorker)
}

func (w *world) forget(p *process) {
	isIt := func(other *process) bool { return other == p }
	p.exited, w.processes, w.searching = true, slices.DeleteFunc(slices.Clone(w.processes), isIt), slices.DeleteFunc(w.searching, isIt)
	w.sever(0, func(c *connection) bool { return c.caller == p })
}
