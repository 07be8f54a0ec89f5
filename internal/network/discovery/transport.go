package discovery

import (
	"cmp"
	"context"
	"io"
	"log"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// memberlist serves any number of connections, and reads up to 20 MiB of each before it checks the secret.
const (
	// maxStreams bounds them. The oldest makes way, so idle ones cannot keep a worker out.
	maxStreams = 256
	// maxStreamBytes bounds what all of them together have brought, and the largest makes way. It is the state of 50,000 members.
	maxStreamBytes = 8 << 20
	// portAttempts are for any free port: the one that TCP gets may be taken for UDP.
	portAttempts = 10
)

// transport is memberlist's own, with bounds on incoming connections, and with no connection that outlives it.
type transport struct {
	*memberlist.NetTransport

	ctx      context.Context //nolint:containedctx // the transport's lifetime
	cancel   context.CancelFunc
	admitted chan net.Conn

	mu      sync.Mutex
	streams []*stream // incoming, the oldest first
	bytes   int       // that they have brought
}

func newTransport(listen netip.AddrPort) (*transport, error) {
	config := &memberlist.NetTransportConfig{BindAddrs: []string{listen.Addr().String()}, BindPort: int(listen.Port()), Logger: log.New(io.Discard, "", 0)}
	inner, err := memberlist.NewNetTransport(config)
	for attempt := 1; err != nil && listen.Port() == 0 && attempt < portAttempts; attempt++ {
		inner, err = memberlist.NewNetTransport(config)
	}
	if err != nil {
		return nil, err
	}
	t := &transport{NetTransport: inner, admitted: make(chan net.Conn)}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	go t.admit()
	return t, nil
}

func (t *transport) StreamCh() <-chan net.Conn { return t.admitted }

func (t *transport) admit() {
	for {
		select {
		case <-t.ctx.Done():
			return
		case conn := <-t.NetTransport.StreamCh():
			s := t.track(conn)
			t.mu.Lock()
			if t.streams = append(t.streams, s); len(t.streams) > maxStreams {
				_ = t.drop(t.streams[0])
			}
			t.mu.Unlock()
			select {
			case t.admitted <- s:
			case <-t.ctx.Done():
			}
		}
	}
}

func (t *transport) DialAddressTimeout(address memberlist.Address, timeout time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(t.ctx, "tcp", address.Addr)
	if err != nil {
		return nil, err
	}
	return t.track(conn), nil
}

// Shutdown stops admitting last, since the listener cannot end while it has a connection to hand over.
func (t *transport) Shutdown() error {
	defer t.cancel()
	return t.NetTransport.Shutdown()
}

type stream struct {
	net.Conn
	transport *transport
	untrack   func() bool
	bytes     int
}

func (t *transport) track(conn net.Conn) *stream {
	return &stream{Conn: conn, transport: t, untrack: context.AfterFunc(t.ctx, func() { _ = conn.Close() })}
}

// drop needs the lock.
func (t *transport) drop(s *stream) error {
	t.streams = slices.DeleteFunc(t.streams, func(other *stream) bool { return other == s })
	t.bytes, s.bytes = t.bytes-s.bytes, 0
	s.untrack()
	return s.Conn.Close()
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	t := s.transport
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.Contains(t.streams, s) {
		t.bytes, s.bytes = t.bytes+n, s.bytes+n
	}
	for t.bytes > maxStreamBytes {
		_ = t.drop(slices.MaxFunc(t.streams, func(a, b *stream) int { return cmp.Compare(a.bytes, b.bytes) }))
	}
	return n, err
}

func (s *stream) Close() error {
	s.transport.mu.Lock()
	defer s.transport.mu.Unlock()
	return s.transport.drop(s)
}
