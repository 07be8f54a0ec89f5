package simulator

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/succession"
)

// heartbeat is how far apart two sides may notice one silence.
const heartbeat = 500 * time.Millisecond

// A connection to a node is another node's watch, or a worker's call, which becomes its session once it is admitted.
type connection struct {
	node    *node
	from    *host
	watcher *node
	caller  *process
	worker  *worker

	id     succession.Caller
	stream stream // of standings
	closed bool
}

func (n *node) isOn(c *connection) bool { return c.node == n || c.watcher == n }

// connectAll makes the connections that are missing and possible. It follows whatever may have made one possible.
func (w *world) connectAll() {
	for _, n := range slices.Clone(w.nodes) {
		for _, watcher := range w.nodes {
			if watcher != n && w.now >= watcher.frozenUntil {
				w.connect(&connection{node: n, from: watcher.host, watcher: watcher})
			}
		}
		for _, p := range slices.Clone(w.searching) {
			if slices.Contains(w.searching, p) {
				w.connect(&connection{node: n, from: p.host, caller: p})
			}
		}
	}
}

func (w *world) connect(c *connection) {
	n := c.node
	isSame := func(other *connection) bool {
		return other.node == n && other.watcher == c.watcher && other.caller == c.caller
	}
	if w.now < n.frozenUntil || w.areCut(c.from, n.host) || slices.ContainsFunc(w.connections, isSame) {
		return
	}
	w.lastCaller++
	c.id, c.stream, w.connections = w.lastCaller, stream{from: n.host, to: c.from, meter: &meter{}}, append(w.connections, c)
	greet := func() {
		if c.watcher != nil {
			c.tell(n.machine.Standing())
		} else if !c.closed {
			n.handle(succession.Called{Caller: c.id, Term: c.caller.journal.Term()})
		}
	}
	if w.gossipTime == 0 {
		greet()
	} else {
		w.after(w.upTo(w.gossipTime), func() { n.whenAwake(greet) })
	}
}

func (c *connection) tell(standing protocol.Standing) {
	c.node.world.send(&c.stream, 0, func() {
		c.watcher.whenAwake(func() {
			if !c.closed {
				c.watcher.handle(succession.Heard{Standing: standing})
			}
		})
	})
}

// admit gives a worker its Welcome. It hangs up on the other nodes.
func (w *world) admit(n *node, id succession.Caller) {
	i := slices.IndexFunc(w.connections, func(c *connection) bool { return c.id == id })
	if i < 0 || w.areCut(n.host, w.connections[i].from) { // the worker has hung up, or will
		w.sever(0, func(c *connection) bool { return c.id == id })
		return
	}
	c, term := w.connections[i], n.machine.Standing().Term.Number
	p := c.caller
	if p.session != nil && p.session.coordinator == n.leading { // its end may be news to the planner, and may end the run
		if n.leading.lose(p.session); c.closed {
			return
		}
	}
	if term < p.obeyed {
		fail("the fence is broken: %s admits under term %d a worker that has obeyed term %d", n.name, term, p.obeyed)
	}
	survivor := p.journal.Term() > 0
	if p.obeyed, c.caller = term, nil; !p.journal.Obey(term) {
		fail("a worker refuses the term %d, which is as high as any that it has obeyed", term)
	}
	w.searching = slices.DeleteFunc(w.searching, func(other *process) bool { return other == p })
	w.sever(0, func(other *connection) bool { return other.caller == p })
	c.worker = w.startSession(p, n.leading, survivor)
}

// sever closes connections after a while. With a while, each closes at a time of its own, as after a silence.
func (w *world) sever(after time.Duration, matches func(*connection) bool) {
	for _, c := range slices.Clone(w.connections) {
		switch cause := w.faults.count; {
		case !matches(c):
		case after == 0:
			w.close(c, cause)
		default:
			w.after(after+w.upTo(heartbeat), func() { w.close(c, cause) })
		}
	}
}

func (w *world) close(c *connection, cause int) {
	if c.closed {
		return
	}
	c.closed, w.connections = true, slices.DeleteFunc(w.connections, func(other *connection) bool { return other == c })
	tell := func(n *node, event succession.Event) {
		w.after(w.latency, func() { n.whenAwake(func() { n.handle(event) }) })
	}
	switch {
	case c.watcher != nil:
		tell(c.watcher, succession.Unheard{Name: c.node.name})
	case c.caller != nil:
		tell(c.node, succession.HungUp{Caller: c.id})
	case !c.worker.faults.dead:
		w.loseLink(c.worker, cause)
	}
	if c.worker == nil {
		w.after(2*w.latency+1, w.connectAll)
	}
}
