package simulator

import (
	"slices"

	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// exchange is a worker's side of a direct exchange. A share stands for a whole
// partial, so each owner's slice comes to the whole total.
type exchange struct {
	stamp    planner.Stamp
	owners   []planner.WorkerID
	partials []report // ours, kept for a Relay

	covered  int    // replicas whose shares we have
	sum      uint64 // of those
	slices   int    // owners whose slices we have
	reported bool   // the total, or trouble
	complete bool
}

// mail is a share, a slice, or the news that a peer cannot be reached.
type mail struct {
	stamp       planner.Stamp
	state       state      // that it was computed from
	node        tree.Range // empty for a slice
	sum         uint64
	unreachable *worker
}

func (k *worker) startTurn(stamp planner.Stamp, nodes []tree.Range, circle *planner.Circle) {
	if circle != nil && !k.isOver(k.state) {
		if k.exchange != nil || len(nodes) == 0 || !slices.Contains(circle.Workers, k.id) {
			fail("%s cannot take part in the exchange of turn %d", k.name(), stamp.Turn)
		}
		k.exchange = &exchange{stamp: stamp, owners: circle.Workers}
	}
	k.computeNodes(stamp, nodes)
}

func (k *worker) share(node tree.Range, partial report) {
	k.exchange.partials = append(k.exchange.partials, partial)
	share := mail{stamp: k.exchange.stamp, state: k.state, node: node, sum: partial.sum}
	k.broadcast(share)
	k.open(share)
}

func (k *worker) finishSharing() {
	if len(k.exchange.owners) > 1 {
		k.report(report{event: planner.Computed{Source: k.source(k.exchange.stamp)}})
	}
	early := k.early
	k.early = nil
	for _, m := range early {
		if m.stamp.Incarnation == k.exchange.stamp.Incarnation && m.stamp.Turn >= k.exchange.stamp.Turn {
			k.open(m)
		}
	}
}

func (k *worker) broadcast(m mail) {
	for _, id := range k.exchange.owners {
		if id != k.id {
			k.sendTo(k.everyone[id-1], m)
		}
	}
}

// sendTo loses mail on a bad link. The sender hears of a cut at once, and of a black hole much later.
func (k *worker) sendTo(peer *worker, m mail) {
	if until := max(k.cutUntil, peer.cutUntil); k.now < until || k.partitioned || peer.dead {
		delay := k.latency
		if k.now < until && (k.blackholed || peer.blackholed) {
			delay = min(silenceLimit, until-k.now)
		}
		k.after(delay, func() { k.post(mail{unreachable: peer}) })
		return
	}
	if k.links[peer.id] == nil {
		k.links[peer.id] = &stream{}
	}
	link := k.links[peer.id]
	link.lastArrival = max(link.lastArrival, k.slowUntil)
	k.send(link, func() {
		if !k.unsentLost {
			peer.post(m)
		}
	})
}

func (k *worker) post(m mail) {
	if k.mailbox = append(k.mailbox, m); !k.busy && !k.dead {
		k.next()
	}
}

func (k *worker) readMail() {
	for _, m := range k.mailbox {
		k.open(m)
	}
	k.mailbox = k.mailbox[:0]
	k.next()
}

func (k *worker) open(m mail) {
	switch x := k.exchange; {
	case m.unreachable != nil:
		if x != nil && !x.reported && slices.Contains(x.owners, m.unreachable.id) {
			x.reported = true
			k.tally["trouble"]++
			k.report(report{event: planner.Trouble{Source: k.source(x.stamp), Reason: "cannot reach " + m.unreachable.name()}})
		}
	case x == nil || m.stamp != x.stamp:
		k.early = append(k.early, m)
	case x.reported:
	case m.state != k.state:
		fail("a share of turn %d was computed from the wrong state", m.stamp.Turn)
	case m.node.Len() == 0:
		k.addSlice()
	default:
		x.sum += m.sum
		if x.covered += m.node.Len(); x.covered == k.replicas {
			k.broadcast(mail{stamp: x.stamp, state: k.state})
			k.addSlice()
		}
	}
}

func (k *worker) addSlice() {
	x := k.exchange
	if x.slices++; x.slices == len(x.owners) {
		x.reported, x.complete = true, true
		k.report(report{state: k.state, sum: x.sum, summaries: x.partials, event: planner.Exchanged{Source: k.source(x.stamp), Bytes: k.bytes}})
	}
}

func (k *worker) relay() {
	if k.exchange != nil && k.later == 0 {
		for _, partial := range k.exchange.partials {
			k.report(partial)
		}
	}
	k.exchange = nil
	k.next()
}

func (k *worker) holdsTotal(stamp planner.Stamp) bool {
	return k.exchange != nil && k.exchange.stamp == stamp && k.exchange.complete
}
