package wire

import (
	"net"
	"slices"
	"sync"
)

// maxStrangers is far below any limit on open files, which the run's checkpoints need too.
const maxStrangers = 256

// A Lobby bounds the connections that anyone can open. The oldest makes way,
// so idle ones cannot keep a newcomer out. The zero value is empty and open.
type Lobby struct {
	mu        sync.Mutex
	strangers []net.Conn // the oldest first
	closed    bool
}

// Enter counts conn among the strangers, any of which the lobby may close.
func (l *Lobby) Enter(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.strangers = append(l.strangers, conn)
	if l.closed || len(l.strangers) > maxStrangers {
		_ = l.strangers[0].Close() // whoever reads it reports that
		l.strangers = slices.Delete(l.strangers, 0, 1)
	}
}

// Leave forgets conn, if it is there.
func (l *Lobby) Leave(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.strangers = slices.DeleteFunc(l.strangers, func(other net.Conn) bool { return other == conn })
}

func (l *Lobby) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.strangers {
		_ = conn.Close() // whoever reads it reports that
	}
	l.strangers, l.closed = nil, true
}
