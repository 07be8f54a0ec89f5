package simulator

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/succession"
)

// batchDelay is how long summaries wait for the disk, and a standby for its next update.
const batchDelay = 200 * time.Millisecond

// A node is a coordinator's process. It carries out the actions of a real succession: it leads with a new planner each time, or mirrors.
type node struct {
	world      *world
	name       string
	host       *host
	folder     *folder
	succession Succession
	machine    *succession.Machine // which that wraps
	alarm      time.Duration

	leading     *coordinator // nil while it stands by
	tookOver    bool
	hadWorkers  time.Duration // when it last thought that it had any
	flushing    bool
	trimmed     int64
	dead        bool
	finished    bool
	frozenUntil time.Duration
	unread      []func() // what has come while it was frozen

	leader     *node
	slowness   time.Duration // the most that an update takes
	heardSince time.Duration // by its leader; 0 if not yet
	caughtUp   bool
	updating   bool
	fetching   bool
}

func (w *world) startNode(h *host, f *folder, leads bool) {
	w.started++
	// The names sort in no particular order, as the real ones do.
	n := &node{world: w, name: fmt.Sprintf("%c%d", 'c'+w.chance.IntN(20), w.started), host: h, folder: f, alarm: succession.Never}
	n.slowness = pick(w.chance, batchDelay, batchDelay, 3*time.Second)
	w.trace("%s starts, with leads=%t: %+v", n.name, leads, w.scenario)
	n.machine = succession.New(protocol.Standing{Name: n.name, Leads: leads})
	if n.succession = n.machine; w.options.WrapSuccession != nil {
		n.succession = w.options.WrapSuccession(n.machine)
	}
	if w.nodes = append(w.nodes, n); leads {
		n.lead()
	}
	n.handle(succession.Tick{})
	w.connectAll()
}

func (w *world) startStandby() {
	w.startNode(&host{Link: w.link}, &folder{}, false)
}

// whenAwake goes on now, or once the node has thawed, or never if it is dead.
func (n *node) whenAwake(then func()) {
	if w := n.world; w.now < n.frozenUntil || len(n.unread) > 0 {
		n.unread = append(n.unread, then)
	} else if !n.dead && !w.over {
		then()
	}
}

func (n *node) thaw() {
	unread := n.unread
	n.unread = nil
	for _, then := range unread {
		n.whenAwake(then)
	}
	n.world.connectAll()
}

func (n *node) progress() succession.Progress {
	p := succession.Progress{Stored: n.folder.storedStep(), Checkpoint: n.folder.checkpoint.step, CaughtUp: n.caughtUp, CanLead: n.folder.hasInputs}
	if c := n.leading; c != nil {
		p.Step, p.Workers, p.CaughtUp = c.real.Furthest(), len(c.workers), false
	}
	if p.Workers > 0 {
		n.hadWorkers = n.world.now
	}
	return p
}

func (n *node) handle(event succession.Event) {
	w := n.world
	if w.options.Trace != nil {
		w.trace("%s: %T%+[2]v", n.name, event)
	}
	for _, action := range slices.Clone(n.succession.Handle(w.now, n.progress(), event)) {
		if w.options.Trace != nil {
			w.trace("    %s: %T%+[2]v", n.name, action)
		}
		n.perform(action)
	}
	if deadline := n.machine.Deadline(); deadline < n.alarm {
		n.alarm = deadline
		w.after(deadline-w.now, func() {
			n.whenAwake(func() {
				if n.alarm == deadline {
					n.alarm = succession.Never
					n.handle(succession.Tick{})
				}
			})
		})
	}
	if leader, _ := n.machine.Leader(); n.leader != nil && n.heardSince == 0 && slices.Contains(leader.Hears, n.name) {
		n.heardSince = max(w.now, 1)
		n.updateSoon()
	}
	n.trimJournals()
	n.exitIfDone()
}

func (n *node) perform(action succession.Action) {
	w := n.world
	switch a := action.(type) {
	case succession.Lead:
		if n.tookOver = true; n.leading != nil {
			w.tally["higher term"]++
			return
		}
		n.checkClaim()
		n.lead()
	case succession.Follow:
		n.follow(a.Leader)
	case succession.Admit:
		w.admit(n, a.Caller)
	case succession.Announce:
		for _, c := range w.connections {
			if c.node == n && c.watcher != nil {
				c.tell(a.Standing)
			}
		}
	}
}

func (n *node) follow(name string) {
	w := n.world
	n.leader, n.heardSince = nil, 0
	if i := slices.IndexFunc(w.connections, func(c *connection) bool { return c.watcher == n && c.node.name == name }); i >= 0 {
		n.leader, n.caughtUp = w.connections[i].node, false
		n.updateSoon()
	}
	if c := n.leading; c != nil {
		n.checkStepDown(name)
		n.stopLeading()
		n.folder.flush()
		w.sever(0, func(link *connection) bool { return link.worker != nil && link.worker.coordinator == c })
	}
}

func (n *node) stopLeading() {
	if f := n.folder; f.writing != nil && n.world.oneIn(2) { // the write may have landed unannounced
		f.checkpoint = *f.writing
		f.flush()
	}
	n.leading, n.folder.writing = nil, nil
}

// flushSoon stands for the batches of the store, and for the ticks of the leader's loop.
func (n *node) flushSoon() {
	if n.flushing {
		return
	}
	n.flushing = true
	n.world.after(batchDelay, func() {
		n.whenAwake(func() {
			n.flushing = false
			n.folder.flush()
			n.noteStored()
		})
	})
}

func (n *node) noteStored() {
	n.handle(succession.Tick{})
	for _, other := range n.world.nodes {
		if other.leader == n {
			other.updateSoon()
		}
	}
}

func (n *node) trimJournals() {
	if stored := n.machine.StoredEverywhere(); n.leading != nil && stored != n.trimmed {
		n.trimmed = stored
		for _, k := range n.world.workers {
			if k.coordinator == n.leading {
				k.order(protocol.Stored{Step: stored})
			}
		}
	}
}

// updateSoon has a standby copy what its leader has on the disk.
func (n *node) updateSoon() {
	if w := n.world; !n.updating {
		n.updating = true
		w.after(w.upTo(n.slowness), func() { n.whenAwake(n.update) })
	}
}

func (n *node) update() {
	w, from, own := n.world, n.leader, n.folder
	if n.updating = false; from == nil || from.dead || n.finished {
		return
	}
	if w.now < from.frozenUntil || w.areCut(n.host, from.host) {
		n.updateSoon()
		return
	}
	points := from.folder.points[:from.folder.flushed]
	own.append(points[len(upToStep(points, own.storedStep())):]...)
	own.flush()
	own.hasInputs, own.members = true, from.folder.members
	if saved := from.folder.checkpoint; saved.step > own.checkpoint.step && !n.fetching {
		n.fetch(from, saved)
	}
	n.caughtUp = n.caughtUp || n.heardSince > 0 && !n.fetching
	if n.handle(succession.Tick{}); from.finished && own.checkpoint == from.folder.checkpoint {
		w.tally["complete standby"]++
		n.finish()
	}
}

func (n *node) fetch(from *node, saved state) {
	w := n.world
	n.fetching = true
	w.after(w.upTo(w.diskTime), func() {
		n.whenAwake(func() {
			if n.fetching = false; n.leader == from {
				n.folder.checkpoint = saved
			}
			n.updateSoon()
		})
	})
}

func (n *node) finish() {
	w := n.world
	if !w.program.isOver(n.folder.checkpoint) {
		fail("%s has finished with a checkpoint of step %d, of %d", n.name, n.folder.checkpoint.step, w.program.steps)
	}
	w.checkFolder(n.folder, w.program.steps)
	if !w.finished {
		w.finished, w.finishedCalmly = true, w.isSettled()
	}
	n.finished = true
	n.handle(succession.Ended{})
	n.noteStored()
}

// exitIfDone has a leader wait for the coordinators that it hears. Its workers then exit too.
func (n *node) exitIfDone() {
	w := n.world
	if !n.finished || n.dead || n.leading != nil && slices.ContainsFunc(n.machine.Others(), func(other protocol.Standing) bool { return !other.Finished }) {
		return
	}
	for _, k := range slices.Clone(w.workers) {
		if k.coordinator == n.leading {
			w.endSession(k, byProgram)
		}
	}
	n.exit()
	w.over = len(w.nodes) == 0
}

func (n *node) exit() {
	w := n.world
	n.dead, w.nodes = true, slices.DeleteFunc(w.nodes, func(other *node) bool { return other == n })
	w.sever(0, n.isOn)
}
