package simulator

import (
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
)

// A port is one direction of a host's link. Transfers through it share its bandwidth.
type port struct{ busyUntil time.Duration }

// A stream is one direction of a connection. Its messages may be late, but they keep their order.
type stream struct {
	from, to    *port
	meter       *meter
	lastArrival time.Duration
}

// A meter stands for the ticker with which a receiver looks whether bytes are arriving.
type meter struct {
	receivingUntil time.Duration
	ticking        bool
	onTick         func()
}

// send delivers a message after the latency, and after its bytes have passed both ports.
func (w *world) send(s *stream, bytes int, arrive func()) {
	sent := w.now
	if bytes > 0 {
		for _, p := range []*port{s.from, s.to} {
			p.busyUntil = max(p.busyUntil, w.now) + time.Duration(float64(bytes)/w.bandwidth*float64(time.Second))
			sent = max(sent, p.busyUntil)
		}
		s.meter.receivingUntil = max(s.meter.receivingUntil, sent)
		w.keepTicking(s.meter)
	}
	s.lastArrival = max(s.lastArrival, sent+w.latency/2+w.upTo(w.latency/2))
	w.after(s.lastArrival-w.now, arrive)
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
	bytes    int
	state    state  // that it was computed from, or applied to; or the state itself
	sum      uint64 // of replicas' results
	replicas []int  // whose summaries it has
}

func (p payload) Bytes() int { return p.bytes }

func payloadOf(handle protocol.Payload) payload {
	p, _ := handle.(payload)
	return p
}
