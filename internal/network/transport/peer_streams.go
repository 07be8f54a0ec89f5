package transport

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
)

// OpenStream opens a stream to a peer, which lasts until ctx ends or it is closed. It adds the bytes that arrive to received.
func (p *Peers) OpenStream(ctx context.Context, address string, opening wire.Opening, received *atomic.Int64) (*Stream, error) {
	s := newStream(ctx)
	return s.open(opening, func() error {
		raw, local, err := p.dial(s.ctx, address)
		if err != nil {
			return err
		}
		closeWith(s.ctx, raw)
		conn := net.Conn(countedConn{raw, received})
		if config := p.config.Credentials.config; config != nil && !local {
			conn = tls.Client(conn, config)
		}
		s.ReadWriter, s.sameHost = conn, staysOnHost(raw)
		return nil
	})
}

// AcceptStream waits for the joiner that asks for a copy, or has asked already.
// The stream is only for writing, and lasts until ctx ends or it is closed.
func (p *Peers) AcceptStream(ctx context.Context, id protocol.CopyID) (*Stream, error) {
	for {
		stream, changed := p.joiners.take(id)
		if stream != nil {
			stop := context.AfterFunc(ctx, func() { stream.cancel(nil) })
			stream.release = func() { stop() }
			return stream, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// waitingJoiners have asked for a copy. A joiner may hear of its feed before the member that sends it does.
type waitingJoiners struct {
	mu      sync.Mutex
	all     []*waitingJoiner
	changed chan struct{} // closed when one arrives; nil if nobody waits for that
}

type waitingJoiner struct {
	id     protocol.CopyID
	stream *Stream
}

// offer returns when either end hangs up. This end does so by calling hangUp.
func (w *waitingJoiners) offer(ctx context.Context, id protocol.CopyID, conn io.ReadWriter, hangUp func()) {
	joiner := &waitingJoiner{id, newStream(ctx)}
	joiner.stream.ReadWriter = conn
	context.AfterFunc(joiner.stream.ctx, hangUp)
	w.mu.Lock()
	if w.all = append(w.all, joiner); w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
	w.mu.Unlock()

	_, _ = conn.Read(make([]byte, 1)) // a joiner sends nothing more
	w.mu.Lock()
	defer w.mu.Unlock()
	w.all = slices.DeleteFunc(w.all, func(other *waitingJoiner) bool { return other == joiner })
}

// take returns a joiner's stream, or else a channel that tells when to look again.
func (w *waitingJoiners) take(id protocol.CopyID) (*Stream, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, joiner := range w.all {
		if joiner.id == id {
			w.all = slices.Delete(w.all, i, i+1)
			return joiner.stream, nil
		}
	}
	if w.changed == nil {
		w.changed = make(chan struct{})
	}
	return nil, w.changed
}
