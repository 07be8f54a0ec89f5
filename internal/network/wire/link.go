package wire

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
)

// Each side sends a heartbeat every heartbeatEvery, whatever it is computing,
// and gives up on a peer that says nothing for silentBeats of its own beats.
// Counting beats rather than seconds means that a process which was itself
// frozen does not wake up to find everyone else silent.
const (
	heartbeatEvery = 500 * time.Millisecond
	silentBeats    = 10
)

// ErrSilent is the end of a link whose peer has stopped sending heartbeats.
var ErrSilent = errors.New("no heartbeat for 5 s")

// Link is one side of a stream. Sending never blocks, since gRPC's SendMsg to
// a frozen peer does so without limit; the planner bounds what is queued.
type Link struct {
	stream  Stream
	buffers *pool.Buffers
	ctx     context.Context //nolint:containedctx // the link's lifetime
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	silence atomic.Int32 // beats since the peer was last heard
	reading atomic.Bool  // silence counts only while we are listening

	mu     sync.Mutex
	queue  []Packet
	queued chan struct{}
}

// NewLink starts sending on stream. The link calls cancel when it fails, and
// stops once ctx ends, which must also make the stream's calls return.
func NewLink(ctx context.Context, cancel context.CancelCauseFunc, stream Stream, buffers *pool.Buffers) *Link {
	l := &Link{stream: stream, buffers: buffers, ctx: ctx, cancel: cancel, queued: make(chan struct{}, 1)}
	l.running.Go(l.sendQueued)
	l.running.Go(l.beat)
	return l
}

// Send queues p, whose message belongs to the link from now on.
func (l *Link) Send(p Packet) {
	l.mu.Lock()
	l.queue = append(l.queue, p)
	l.mu.Unlock()
	select {
	case l.queued <- struct{}{}:
	default:
	}
}

// Receive returns the next packet that is no heartbeat. One goroutine calls it.
// Its error is the first thing that went wrong with the link.
func (l *Link) Receive() (Packet, error) {
	l.reading.Store(true)
	defer l.reading.Store(false)
	for {
		p, err := read(listener{l}, l.buffers)
		if err != nil {
			l.cancel(err)
			return Packet{}, context.Cause(l.ctx)
		}
		if p.GetBody() != nil {
			return p, nil
		}
	}
}

// Wait returns once the link has stopped and left no goroutine.
func (l *Link) Wait() { l.running.Wait() }

func (l *Link) sendQueued() {
	var batch []Packet
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-l.queued:
		}
		l.mu.Lock()
		batch, l.queue = l.queue, batch[:0]
		l.mu.Unlock()
		for _, p := range batch {
			// A failed send breaks the stream, and Receive learns why, after what the peer said last.
			if write(l.stream, p) != nil {
				return
			}
		}
		clear(batch)
	}
}

func (l *Link) beat() {
	ticker := time.NewTicker(heartbeatEvery)
	defer ticker.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
		}
		if l.reading.Load() && l.silence.Add(1) > silentBeats {
			l.cancel(ErrSilent)
			return
		}
		if len(l.queued) == 0 {
			l.Send(Packet{Message: &pb.Message{}})
		}
	}
}

// listener counts each chunk as a sign of life, since heartbeats queue behind a large tensor.
type listener struct{ *Link }

func (l listener) SendMsg(m any) error { return l.stream.SendMsg(m) }

func (l listener) RecvMsg(m any) error {
	defer l.silence.Store(0)
	return l.stream.RecvMsg(m)
}
