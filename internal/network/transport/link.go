package transport

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
)

// Each side sends a heartbeat every heartbeatEvery, whatever it is computing. It gives up
// when not one byte has arrived for silentBeats of its own beats. Counting beats rather than
// seconds means that a process which was itself frozen does not wake to find everyone silent.
const (
	heartbeatEvery = 500 * time.Millisecond
	silentBeats    = 10
)

// ErrSilent is the end of a link on which nothing arrives.
var ErrSilent = errors.New("no heartbeat for 5 s")

// A Link is one side of the stream between a worker and the coordinator.
type Link struct {
	// WorkerAddress is that of the worker's end, as this side sees it. The two sides differ if there is a tunnel between them.
	WorkerAddress string

	stream  wire.Stream
	buffers *pool.Buffers
	outbox  *Outbox[protocol.Message]
	ctx     context.Context //nolint:containedctx // the link's lifetime
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	reading  atomic.Bool   // silence counts only while Receive is waiting
	bytes    *atomic.Int64 // that the stream's connection has received
	messages atomic.Int64  // that have arrived whole, heartbeats too

	lastBytes, lastMessages int64 // as of the last call of Receiving
}

// newLink starts sending on stream. The link stops once ctx ends, which must also make the stream's calls return.
func newLink(ctx context.Context, cancel context.CancelCauseFunc, stream wire.Stream, bytes *atomic.Int64, buffers *pool.Buffers) *Link {
	l := &Link{stream: stream, buffers: buffers, outbox: NewOutbox[protocol.Message](), ctx: ctx, cancel: cancel, bytes: bytes}
	// A failed write breaks the stream. Receive learns why, after what the other side said last.
	l.running.Go(func() { _ = l.outbox.Drain(ctx, l.write) })
	l.running.Go(l.beat)
	return l
}

// Send queues a message, and never blocks.
func (l *Link) Send(m protocol.Message) { l.outbox.Put(m) }

func (l *Link) write(batch []protocol.Message) error {
	for _, m := range batch {
		if err := wire.Write(l.stream, m); err != nil {
			return err
		}
	}
	return nil
}

// Receive returns the next message that is no heartbeat. One goroutine calls it.
// Its error is the first thing that went wrong with the link.
func (l *Link) Receive() (protocol.Message, error) {
	l.reading.Store(true)
	defer l.reading.Store(false)
	for {
		m, err := wire.Read(l.stream, l.buffers)
		if err != nil {
			l.cancel(err)
			return protocol.Message{}, context.Cause(l.ctx)
		}
		if l.messages.Add(1); m.Body != nil {
			return m, nil
		}
	}
}

// Receiving reports whether a long message has moved since the last call: bytes have arrived, but no message is whole.
// One goroutine calls it.
func (l *Link) Receiving() bool {
	bytes, messages := l.bytes.Load(), l.messages.Load()
	moved := bytes != l.lastBytes && messages == l.lastMessages
	l.lastBytes, l.lastMessages = bytes, messages
	return moved
}

// End stops the link, unless it has stopped already.
func (l *Link) End(cause error) { l.cancel(cause) }

// Context ends when the link does, with the cause.
func (l *Link) Context() context.Context { return l.ctx }

func (l *Link) beat() {
	beats := time.Tick(heartbeatEvery)
	for silence, heard := 0, l.bytes.Load(); ; {
		select {
		case <-l.ctx.Done():
			return
		case <-beats:
		}
		if bytes := l.bytes.Load(); bytes != heard || !l.reading.Load() {
			silence, heard = 0, bytes
		}
		if silence++; silence > silentBeats {
			l.cancel(ErrSilent)
			return
		}
		if len(l.outbox.filled) == 0 {
			l.Send(protocol.Message{})
		}
	}
}
