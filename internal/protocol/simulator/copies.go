package simulator

import (
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
)

// copyPieces is how finely a copy takes turns with a step's traffic.
const copyPieces = 16

// A copyStream is one connection with a state on it, and in a feed the totals after that.
type copyStream struct {
	id             protocol.CopyID
	sender, reader *worker // nil for the coordinator, and until the worker has come
	direct         bool    // it does not pass the coordinator
	open           bool    // both ends have come

	unsent  []payload
	sending bool
	arrived []payload
	read    func(payload, bool) // the reader is waiting; false says that the stream has broken
	broken  bool
}

// copyOf returns the stream that both ends mean by an ID.
func (c *coordinator) copyOf(id protocol.CopyID) *copyStream {
	for _, s := range c.copies {
		if s.id == id {
			return s
		}
	}
	c.copies = append(c.copies, &copyStream{id: id})
	return c.copies[len(c.copies)-1]
}

func (c *coordinator) put(s *copyStream, p payload) {
	if s.broken {
		return
	}
	w := c.world
	if s.unsent = append(s.unsent, p); (len(s.unsent)-slackTotals)*w.bytes > max(maxLagBytes, w.stateBytes) {
		fail("the feed of %s is unbounded: it holds %d totals of %d bytes", s.sender.name, len(s.unsent), w.bytes)
	}
	c.pump(s)
}

// pump sends the next item. The reader pulls, so only one waits at its end.
func (c *coordinator) pump(s *copyStream) {
	if !s.open || s.broken || s.sending || len(s.unsent) == 0 || len(s.arrived) > 0 {
		return
	}
	s.sending = true
	c.sendPieces(s, c.route(s), copyPieces)
}

func (c *coordinator) route(s *copyStream) *stream {
	route := &stream{from: c.host, to: c.host, meter: &meter{onTick: func() {}}}
	if s.sender != nil {
		route.from = s.sender.host
	}
	if s.reader != nil {
		route.to, route.meter = s.reader.host, &s.reader.meter
	}
	return route
}

func (c *coordinator) sendPieces(s *copyStream, route *stream, left int) {
	w := c.world
	switch {
	case s.broken:
	case left == 0:
		s.sending, s.arrived, s.unsent = false, append(s.arrived, s.unsent[0]), s.unsent[1:]
		c.deliver(s)
	case s.sender != nil && w.now < s.sender.faults.frozenUntil:
		s.sender.unlessFrozen(func() { c.sendPieces(s, route, left) })
	case s.direct && w.areApart(s.sender, s.reader):
		if !s.sender.faults.blackHole && !s.reader.faults.blackHole {
			c.breakCopy(s)
		}
	default:
		bytes := s.unsent[0].bytes / copyPieces
		if !s.direct && s.sender != nil {
			c.stateBytesReceived += bytes
		}
		arrival := w.transfer(route, bytes)
		if left > 1 { // a window of bytes is under way at any time, so only the last piece waits for the latency
			arrival = route.sent
		}
		w.after(arrival-w.now, func() { c.sendPieces(s, route, left-1) })
	}
}

func (c *coordinator) deliver(s *copyStream) {
	read := s.read
	switch {
	case read != nil && len(s.arrived) > 0:
		next := s.arrived[0]
		s.read, s.arrived = nil, s.arrived[1:]
		read(next, true)
	case read != nil && s.broken:
		s.read = nil
		read(payload{}, false)
	}
	c.pump(s)
}

// breakCopy tells the reader, and a sender that has more to write.
func (c *coordinator) breakCopy(s *copyStream) {
	if s.broken {
		return
	}
	unsent := len(s.unsent) > 0
	s.broken, s.unsent = true, nil
	c.world.after(c.world.upTo(2*c.world.latency), func() { c.deliver(s) })
	if k := s.sender; k != nil && unsent {
		k.spend(c.world.upTo(2*c.world.latency), func() { k.report(protocol.Message{Body: protocol.CopyFailed{Copy: s.id, Reason: "it broke"}}) })
	}
}

// dropCopies breaks the streams of a worker that has died, or has given them up.
func (k *worker) dropCopies() {
	for _, s := range k.copies {
		k.coordinator.breakCopy(s)
	}
	k.copies, k.inbound = nil, nil
}

// sendState begins an upload or a feed with a snapshot.
func (k *worker) sendState(id protocol.CopyID) {
	c := k.coordinator
	s := c.copyOf(id)
	s.sender, k.copies = k, append(k.copies, s)
	s.open = s.read != nil
	c.put(s, payload{bytes: k.world.stateBytes, state: k.state})
}

// openCopy asks for the checkpoint or for a feed.
func (k *worker) openCopy(order protocol.Load) {
	w, c := k.world, k.coordinator
	s := &copyStream{id: order.Copy, open: true, unsent: []payload{{bytes: w.stateBytes, state: c.restored[order.Copy]}}}
	if _, isCheckpoint := c.restored[order.Copy]; isCheckpoint {
		c.copies = append(c.copies, s)
	} else {
		s = c.copyOf(order.Copy)
		s.direct, s.open = order.From != "", s.sender != nil
		if s.direct == c.relays[s.id] {
			fail("%s and the coordinator disagree on the way of a feed", k.name)
		}
		if source := w.byName[order.From]; s.direct && (source.faults.dead || w.partitioned) {
			c.breakCopy(s)
		}
	}
	s.reader, k.inbound, k.copies = k, s, append(k.copies, s)
}

func (k *worker) readCopy(then func(payload, bool)) {
	if k.inbound == nil {
		then(payload{}, false)
		return
	}
	k.inbound.read = func(p payload, ok bool) { k.unlessFrozen(func() { then(p, ok) }) }
	k.coordinator.deliver(k.inbound)
}

func (c *coordinator) expectUpload(a planner.ExpectUpload) {
	w, s := c.world, c.copyOf(a.Copy)
	if c.upload != nil {
		fail("two uploads are under way at once")
	}
	c.upload = s
	s.read = func(p payload, ok bool) {
		switch {
		case c.upload != s:
		case !ok:
			c.handle(planner.UploadFailed{Copy: s.id})
		case p.state.step != a.Step || p.state.round != 0:
			fail("the upload for step %d has the state %+v", a.Step, p.state)
		default:
			w.after(w.upTo(w.diskTime), func() {
				c.whenRunning(func() {
					if c.upload == s {
						c.staged = &p.state
						c.handle(planner.Uploaded{Copy: s.id, Digest: digest(p.state.bits)})
					}
				})
			})
		}
	}
}

func (c *coordinator) dropCopy(id protocol.CopyID) {
	s := c.copyOf(id)
	if c.breakCopy(s); s == c.upload {
		c.upload, c.staged = nil, nil
		c.world.tally["dropped upload"]++
	}
}

func (c *coordinator) save(a planner.Save) {
	w, d := c.world, c.node.folder
	if c.staged == nil || *c.staged != c.afterStep[c.staged.step] || a.State.Step != c.staged.step || d.writing != nil {
		fail("the wrong state is saved: %+v, where the run is at %+v", c.staged, c.expected)
	}
	saved := *c.staged
	if w.program.isOver(saved) != a.Final {
		fail("the checkpoint of step %d of %d has final=%t", saved.step, w.program.steps, a.Final)
	}
	w.checkFolder(d, saved.step)
	if saved.step < c.expected.step {
		w.tally["checkpoint behind steps"]++
	}
	d.writing = &saved
	w.after(w.upTo(w.diskTime), func() {
		c.whenRunning(func() {
			d.checkpoint, d.writing, c.upload, c.staged = saved, nil, nil, nil
			w.history.Checkpoints++
			d.flush()
			c.node.flushSoon()
			c.handle(planner.Saved{})
		})
	})
}

// measureLink reports the truth, give or take a fifth.
func (k *worker) measureLink(order protocol.MeasureLink) {
	w, other := k.world, k.coordinator.host
	var report protocol.LinkMeasured
	if peer := w.byName[order.Peer]; peer != nil {
		if other = peer.host; peer.faults.dead || w.areApart(k, peer) {
			report.Failure = "no answer"
		}
	}
	report.Link = protocol.Link{RoundTrip: 2 * latencyBetween(k.host, other), Rate: min(k.host.Rate, other.Rate) * (0.8 + float64(0.4*w.random.Float64()))}
	if k.host == other {
		report.Link = protocol.Link{RoundTrip: 50 * time.Microsecond, Rate: 1e9, SameHost: true}
	}
	k.spend(14*report.Link.RoundTrip+40*time.Millisecond, func() { k.report(protocol.Message{Body: report}) })
}
