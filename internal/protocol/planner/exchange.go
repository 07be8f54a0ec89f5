package planner

import (
	"fmt"
	"slices"
	"time"
)

// A direct exchange takes two more hops than the coordinator's path, and a
// message for each pair of workers, so it pays only above these sizes.
const (
	minDirectBytes = 128 << 10
	minSliceBytes  = 32 << 10
	// sizeMemory is the turns for which a total's size counts, so that a small validation round does not hide it.
	sizeMemory = 8
	// After trouble the direct exchange rests for a number of turns that doubles up to this.
	maxRest = 1024
)

// Circle is the workers of a direct exchange, in the order of their slices. The
// planner hands out the same one for as long as they stay the same.
type Circle struct{ Workers []WorkerID }

func (c *Circle) String() string { return fmt.Sprint(c.Workers) }

// direct decides which turns' totals the workers make among themselves.
type direct struct {
	circle   *Circle // the last
	bytes    int     // of the largest recent total; at first, of the state
	age      int     // turns since that one
	troubles int     // less the exchanges that have worked since
	rest     int     // turns until the next try
}

func (d *direct) observe(t turn) {
	if d.age++; t.bytes >= d.bytes || d.age > sizeMemory {
		d.bytes, d.age = t.bytes, 0
	}
	if d.rest = max(d.rest-1, 0); t.circle != nil {
		d.troubles = max(d.troubles-1, 0)
	}
}

// divide is a turn's first division of the replicas. It is direct only if every
// member takes part, since the coordinator then has no total to send to the others.
func (p *Planner) divide() {
	hosts, d := p.where((*worker).canHost), &p.direct
	p.deal(hosts, p.unowed(), nil)
	lone := len(hosts) == 1
	if len(hosts) == 0 || len(hosts) < len(p.where((*worker).isMember)) ||
		d.bytes < max(minDirectBytes, minSliceBytes*len(hosts)) || d.rest > 0 && !lone {
		return
	}
	if d.circle == nil || !slices.EqualFunc(d.circle.Workers, hosts, func(id WorkerID, w *worker) bool { return id == w.id }) {
		d.circle = &Circle{}
		for _, w := range hosts {
			d.circle.Workers = append(d.circle.Workers, w.id)
		}
	}
	p.turn.circle = d.circle
}

// isExchanging reports whether a report is about the direct exchange under way. All its workers owe their nodes until it ends.
func (p *Planner) isExchanging(w *worker, turn int64) bool {
	return p.turn.circle != nil && turn == p.committed+1 && len(w.owes) > 0 && w.applied == p.committed
}

func (p *Planner) computed(w *worker, e Computed) {
	if p.isExchanging(w, e.Turn) && w.exchange < sharesSent {
		w.exchange, p.turn.longest = sharesSent, max(p.now-p.turn.started, 1)
	}
}

func (p *Planner) exchanged(w *worker, e Exchanged) {
	if !p.isExchanging(w, e.Turn) || w.exchange == totalHeld {
		return
	}
	w.exchange, p.turn.longest, p.turn.bytes = totalHeld, max(p.now-p.turn.started, 1), e.Bytes
	p.do(KeepSummaries{})
	p.turn.holders++
	p.commitIfComplete()
}

func (p *Planner) troubled(w *worker, e Trouble) {
	if p.isExchanging(w, e.Turn) {
		p.backOff(fmt.Sprintf("%s: %s", w.name, e.Reason))
	}
}

// exchangeDeadline runs once some worker has computed, so that a turn that is long for all stays direct.
func (p *Planner) exchangeDeadline() time.Duration {
	if p.turn.longest == 0 || len(p.turn.circle.Workers) == 1 {
		return Never
	}
	return p.turn.started + p.patience() + transferTime(2*p.direct.bytes)
}

func (p *Planner) backOff(reason string) {
	d := &p.direct
	if d.rest = 2 << d.troubles; d.rest < maxRest {
		d.troubles++
	}
	p.relay(reason)
}

// relay sends the turn down the coordinator's path. The workers have kept their partials for that.
func (p *Planner) relay(reason string) {
	if p.turn.circle == nil {
		return
	}
	p.turn.circle, p.turn.assigned, p.turn.extended = nil, p.now, true
	relay := Relay{Stamp: p.stamp(p.committed + 1), Reason: reason, Troubles: p.direct.troubles}
	for _, w := range p.where((*worker).isMember) {
		relay.Workers = append(relay.Workers, w.id)
	}
	p.do(relay)
}

func (p *Planner) waitingForExchange() string {
	if computing := p.where(func(w *worker) bool { return w.isMember() && w.exchange < sharesSent }); len(computing) > 0 {
		return p.waitingForNodes(computing)
	}
	return names(p.where(func(w *worker) bool { return w.isMember() && w.exchange < totalHeld })) + " to finish the direct exchange"
}

// exchangeStage is how far a worker has said that it is in a direct exchange.
type exchangeStage int

const (
	nothingSent exchangeStage = iota
	sharesSent
	totalHeld
)
