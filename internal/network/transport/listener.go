package transport

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxUnauthenticated is far below any limit on open files, which the run's checkpoints need too.
	maxUnauthenticated = 256
	// handshakeTimeout is how long a connection may stay without proving the secret.
	handshakeTimeout = 10 * time.Second
)

// LimitConnections bounds the connections that have not proved a secret. The listener closes the oldest of those to make
// room, so idle ones cannot keep a newcomer out. Its Close closes them all, so that no server waits for their handshakes.
func LimitConnections(listener net.Listener) net.Listener {
	return &connectionLimiter{Listener: listener}
}

type connectionLimiter struct {
	net.Listener
	mu      sync.Mutex
	pending []net.Conn // the oldest first
	closed  bool
}

func (l *connectionLimiter) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending = append(l.pending, conn); l.closed || len(l.pending) > maxUnauthenticated {
		_ = l.pending[0].Close() // whoever reads it reports that
		l.pending = slices.Delete(l.pending, 0, 1)
	}
	return &acceptedConn{countedConn{conn, new(atomic.Int64)}, l}, nil
}

func (l *connectionLimiter) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.pending {
		_ = conn.Close() // whoever reads it reports that
	}
	l.pending, l.closed = nil, true
	return l.Listener.Close()
}

type acceptedConn struct {
	countedConn
	limiter *connectionLimiter
}

// exempt takes the connection off the limit.
func (c *acceptedConn) exempt() {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	c.limiter.pending = slices.DeleteFunc(c.limiter.pending, func(other net.Conn) bool { return other == c.Conn })
}

func (c *acceptedConn) Close() error {
	c.exempt()
	return c.Conn.Close()
}

// RemoteAddr leads back to the connection, as the address is all of it that a gRPC call can see.
func (c *acceptedConn) RemoteAddr() net.Addr { return connAddr{c.Conn.RemoteAddr(), c} }

type connAddr struct {
	net.Addr
	conn *acceptedConn
}
