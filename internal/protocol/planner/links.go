package planner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/cost"
)

const (
	// The coordinator's link carries little, so a rough figure will do. It is still four times a shaper's usual burst.
	minProbeBytes = 1 << 20
	maxProbeBytes = 16 << 20
	// Links are measured one at a time, or they would share the other end. One that takes longer than this is slow or far, and in nobody's way.
	probeTurn = 100 * time.Millisecond
	// A worker is on the coordinator's machine only if its link is this good, as a tunnel also begins there.
	localRoundTrip = 2 * time.Millisecond
	localRate      = 20e6
	// Without a tunnel, a round trip up to this long is only the wait for a busy machine's scheduler.
	busyRoundTrip = 20 * time.Millisecond
	// After so many peers could not be reached, the fault is the worker's own.
	maxUnreached = 2
)

// measuring is the next of a worker's links to be measured.
type measuring int

const (
	toCoordinator measuring = iota
	toPeer
	measured
)

// links is what is known of a worker's links. The old figures stand while they are measured again.
type links struct {
	// local workers were started to share the coordinator's machine, so they are judged by their speed alone.
	local                  bool
	direct                 bool // as in [Joined]
	toCoordinator, toPeers protocol.Link
	isolation              string // why it and other workers cannot reach each other, if they cannot

	next      measuring
	asked     bool
	partner   *worker // that it was asked to reach
	unreached []*worker
	failure   string // of its last try
}

func (w *worker) isMeasured() bool { return w.links.next == measured }
func (w *worker) isIsolated() bool { return w.links.isolation != "" }
func (w *worker) isRemote() bool   { return !w.links.local }

// hasKnownLink is true once its link to the coordinator is measured. Until then that link seems to cost nothing.
func (w *worker) hasKnownLink() bool { return w.links.next > toCoordinator }

func (w *worker) measureAgain() {
	if w.isRemote() && w.isMeasured() {
		w.links.next, w.links.unreached = toCoordinator, nil
	}
}

// better takes the best of each figure, since a measurement suffers from the worse end and from other traffic.
func better(a, b protocol.Link) protocol.Link {
	if a.Rate == 0 || b.Rate == 0 {
		return cmp.Or(a, b)
	}
	return protocol.Link{RoundTrip: min(a.RoundTrip, b.RoundTrip), Rate: max(a.Rate, b.Rate)}
}

// byLinkToCoordinator puts the best first. Rates within a factor of two or so are equal, so that the order is stable.
func byLinkToCoordinator(a, b *worker) int {
	class := func(w *worker) float64 {
		if w.links.local {
			return math.Inf(1)
		}
		return math.Round(math.Log2(max(w.links.toCoordinator.Rate, 1)))
	}
	return cmp.Compare(class(b), class(a))
}

// prober measures the links: each worker's to the coordinator, and then to the peer that is best connected.
// The second is needed where the coordinator's own link is the slow one.
type prober struct {
	due   bool // some link may be waiting for its turn
	turn  *worker
	until time.Duration
}

func (p *Planner) measureLinks() {
	if !p.prober.due || p.prober.turn != nil && p.now < p.prober.until {
		return
	}
	for _, next := range []measuring{toCoordinator, toPeer} {
		for _, w := range p.workers.all {
			if w.links.next == next && !w.links.asked && p.askToMeasure(w) {
				p.prober.turn, p.prober.until = w, p.now+probeTurn
				return
			}
		}
	}
	p.prober = prober{}
}

func (p *Planner) askToMeasure(w *worker) bool {
	order := protocol.MeasureLink{Bytes: minProbeBytes}
	if w.links.next == toPeer {
		if w.links.partner = p.partnerOf(w); w.links.partner == nil {
			return false
		}
		order = protocol.MeasureLink{Peer: w.links.partner.peerAddress, Bytes: min(max(p.stateBytes, minProbeBytes), maxProbeBytes)}
	}
	w.links.asked = true
	p.send(w, 0, order)
	return true
}

func (p *Planner) partnerOf(w *worker) *worker {
	others := p.workers.where(func(other *worker) bool {
		return other != w && other.hasKnownLink() && !slices.Contains(w.links.unreached, other)
	})
	if len(others) == 0 {
		return nil
	}
	return slices.MinFunc(others, func(a, b *worker) int {
		return cmp.Or(compareBools(a.isIsolated(), b.isIsolated()), byLinkToCoordinator(a, b))
	})
}

// isLocal forgives a low rate, which a busy machine has too, if the job's bytes would hardly notice it.
func (p *Planner) isLocal(link protocol.Link, direct bool) bool {
	isQuick := link.Rate > localRate || cost.Transfer(max(p.stateBytes, p.window.bytes), link) < localRoundTrip
	return link.SameHost && isQuick && (link.RoundTrip < localRoundTrip || direct && link.RoundTrip < busyRoundTrip)
}

func (p *Planner) linkMeasured(w *worker, report protocol.LinkMeasured) {
	l, link := &w.links, report.Link
	if !l.asked {
		return
	}
	failed := report.Failure != "" || !(link.Rate >= 1) || math.IsInf(link.Rate, 0) || link.RoundTrip < 0 || link.RoundTrip > maxSample
	switch l.asked = false; {
	case l.next == toCoordinator && failed: // the link then seems free, and the steps will tell
		l.next = toPeer
	case l.next == toCoordinator:
		l.toCoordinator, l.toPeers, l.next = link, protocol.Link{}, toPeer
		if l.local = p.isLocal(link, l.direct); l.local {
			l.next = measured
		}
	case !failed:
		for _, unreached := range l.unreached {
			unreached.links.isolation = l.failure
		}
		l.toPeers, l.isolation, l.next = better(l.toPeers, link), "", measured
		l.partner.links.toPeers = better(l.partner.links.toPeers, link)
	case p.workers.has(l.partner):
		l.failure = w.name + ": " + cmp.Or(report.Failure, "no link to "+l.partner.name)
		if l.unreached = append(l.unreached, l.partner); len(l.unreached) == maxUnreached || p.partnerOf(w) == nil {
			l.isolation, l.next = l.failure, measured
		}
	}
	if p.prober.due = true; p.prober.turn == w {
		p.prober.turn = nil
	}
	if w.isMeasured() {
		p.admissionDue, p.screeningDue = true, p.screeningDue || w.isMember()
	}
}

func compareBools(a, b bool) int {
	if a == b {
		return 0
	} else if a {
		return 1
	}
	return -1
}
