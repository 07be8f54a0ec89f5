package simulator

import (
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
)

// A host is a machine on the network. Transfers share the bandwidth of each direction of its link.
type host struct {
	Link
	sendingUntil, receivingUntil time.Duration
	apart                        bool // its side in a partition
}

// loopbackLatency and loopbackRate are those within a host.
const loopbackLatency, loopbackRate = 25 * time.Microsecond, 2e9

func latencyBetween(a, b *host) time.Duration {
	if a == b {
		return loopbackLatency
	}
	return a.Latency + b.Latency
}

// A stream is one direction of a connection. Its messages may be late, but they keep their order.
type stream struct {
	from, to          *host
	meter             *meter
	sent, lastArrival time.Duration // of the last message
}

// A meter stands for the ticker with which a receiver looks whether bytes are arriving.
type meter struct {
	receivingUntil time.Duration
	ticking        bool
	onTick         func()
}

func (w *world) send(s *stream, bytes int, arrive func()) {
	w.after(w.transfer(s, bytes)-w.now, arrive)
}

// transfer returns when a message arrives: after the latency, and after its bytes have passed both links.
func (w *world) transfer(s *stream, bytes int) time.Duration {
	occupy := func(until *time.Duration, rate float64) time.Duration {
		*until = max(*until, w.now) + time.Duration(float64(bytes)/rate*float64(time.Second))
		return *until
	}
	switch {
	case bytes == 0:
		s.sent = w.now
	case s.from == s.to:
		occupy(&s.sent, loopbackRate)
	default:
		s.sent = max(occupy(&s.from.sendingUntil, s.from.Rate), occupy(&s.to.receivingUntil, s.to.Rate))
	}
	s.meter.receivingUntil = max(s.meter.receivingUntil, s.sent)
	w.keepTicking(s.meter)
	latency := latencyBetween(s.from, s.to)
	if s.lastArrival = max(s.lastArrival, s.sent+latency+w.upTo(latency/2)); w.areCut(s.from, s.to) {
		s.lastArrival = max(s.lastArrival, w.cutUntil)
	}
	return s.lastArrival
}

// areApart reports whether two workers cannot reach each other just now.
func (w *world) areApart(a, b *worker) bool {
	return w.partitioned || w.areCut(a.host, b.host) || w.now < max(a.faults.cutUntil, b.faults.cutUntil)
}

func (w *world) keepTicking(m *meter) {
	if m.ticking || m.receivingUntil <= w.now {
		return
	}
	m.ticking = true
	w.after(protocol.ProgressEvery, func() {
		m.ticking = false
		m.onTick()
		w.keepTicking(m)
	})
}

// A payload stands for tensors and summaries.
type payload struct {
	bytes     int
	state     state  // that it was computed from, or applied to; or the state itself
	sum       uint64 // of replicas' results
	replicas  []int  // whose summaries it has
	summaries []byte // of a journal
}

func (p payload) Bytes() int { return p.bytes }

func payloadOf(handle protocol.Payload) payload {
	p, _ := handle.(payload)
	return p
}
