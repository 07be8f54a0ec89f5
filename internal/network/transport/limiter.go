package transport

import (
	"net"
	"slices"
	"sync"
)

// maxUnauthenticated is far below any limit on open files, which the run's checkpoints need too.
const maxUnauthenticated = 256

// A ConnectionLimiter bounds the connections that anyone can open. It closes the oldest,
// so idle connections cannot keep a newcomer out. The zero value is ready.
type ConnectionLimiter struct {
	mu     sync.Mutex
	conns  []net.Conn // the oldest first
	closed bool
}

// Add counts a connection that has not proved the secret.
func (l *ConnectionLimiter) Add(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns = append(l.conns, conn)
	if l.closed || len(l.conns) > maxUnauthenticated {
		_ = l.conns[0].Close() // whoever reads it reports that
		l.conns = slices.Delete(l.conns, 0, 1)
	}
}

// Remove forgets conn, if it is there.
func (l *ConnectionLimiter) Remove(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns = slices.DeleteFunc(l.conns, func(other net.Conn) bool { return other == conn })
}

func (l *ConnectionLimiter) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		_ = conn.Close() // whoever reads it reports that
	}
	l.conns, l.closed = nil, true
}
