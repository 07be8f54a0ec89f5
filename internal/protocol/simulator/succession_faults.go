package simulator

import (
	"slices"
	"time"
)

// settlingTime is how long the coordinators may take to sort themselves out after a fault is over.
const settlingTime = 15 * time.Second

// A partition has the hosts that are apart on one side, and the rest on the other.
func (w *world) areCut(a, b *host) bool { return w.now < w.cutUntil && a.apart != b.apart }

func (w *world) isSettled() bool { return w.now > max(w.disturbedUntil, w.unsettledUntil) }

func (w *world) unsettle(d time.Duration) {
	w.disturb(d + 2*time.Second)
	w.unsettledUntil = max(w.unsettledUntil, w.now+d+settlingTime)
}

// someNode is mostly a leader.
func (w *world) someNode() *node {
	if leader := w.someLeader(); leader != nil && !w.oneIn(4) {
		return leader.node
	}
	return pick(w.random, w.nodes...)
}

func (w *world) someLeader() *coordinator {
	var leaders []*coordinator
	for _, n := range w.nodes {
		if n.leading != nil {
			leaders = append(leaders, n.leading)
		}
	}
	if len(leaders) == 0 {
		return nil
	}
	return pick(w.random, leaders...)
}

func (w *world) strikeNodes(fault string, wasSettled bool) {
	n, d := w.someNode(), w.upTo(pick(w.random, time.Second, silenceLimit+time.Second, 8*silenceLimit))
	switch fault {
	case "restart":
		w.expectNoLoss(n, wasSettled, true)
		w.restart(n)
		if w.oneIn(3) { // as under a launcher
			w.noLossFrom = 0
			for _, p := range w.processes {
				p.exit()
			}
		}
	case "lost machine":
		if slices.ContainsFunc(w.nodes, func(other *node) bool { return other != n && other.folder.hasInputs }) {
			w.expectNoLoss(n, wasSettled, false)
			w.loseMachine(n)
		}
	case "frozen coordinator":
		w.expectNoLoss(n, wasSettled, true)
		w.freezeNode(n, d)
	case "partition":
		w.partition(d)
	case "new standby":
		if w.unsettle(0); len(w.nodes) < maxNodes {
			w.startStandby()
		}
	}
}

// restart kills a node, and starts it again on its folder, with its job or as a standby.
func (w *world) restart(n *node) {
	w.trace("%s is killed", n.name)
	n.stopLeading()
	n.folder.points = n.folder.points[:n.folder.flushed]
	w.checkFolder(n.folder, n.folder.checkpoint.step)
	n.exit()
	downtime := w.upTo(pick(w.random, time.Second, 10*time.Second))
	w.unsettle(downtime)
	w.after(downtime, func() { w.startNode(n.host, n.folder, n.folder.hasInputs && (w.standbys == 0 || w.oneIn(2))) })
}

// loseMachine kills a node and deletes its folder.
func (w *world) loseMachine(n *node) {
	w.trace("%s is lost with its folder", n.name)
	w.unsettle(0)
	n.stopLeading()
	if n.exit(); w.oneIn(2) {
		w.after(w.upTo(time.Second), w.startStandby)
	}
}

func (w *world) freezeNode(n *node, d time.Duration) {
	w.trace("%s freezes for %v", n.name, d)
	w.unsettle(d)
	if n.frozenUntil = max(n.frozenUntil, w.now+d); d > silenceLimit+heartbeat {
		w.sever(silenceLimit, n.isOn)
	}
	w.after(d, n.thaw)
}

func (w *world) partition(d time.Duration) {
	if w.now < w.cutUntil {
		return
	}
	w.unsettle(d)
	w.cutUntil = w.now + d
	for _, p := range w.processes {
		p.host.apart = w.oneIn(2)
	}
	for _, n := range w.nodes {
		n.host.apart = w.oneIn(2)
		w.trace("%s is on side %t for %v", n.name, n.host.apart, d)
	}
	if d > silenceLimit+heartbeat {
		w.sever(silenceLimit, func(c *connection) bool { return w.areCut(c.from, c.node.host) })
	}
	w.after(d, w.connectAll)
}
