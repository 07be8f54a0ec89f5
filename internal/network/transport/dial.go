// Package transport carries messages between processes: over gRPC between a worker and
// the coordinator, and over plain connections between workers. A secret puts TLS on both.
package transport

import (
	"context"
	"net"
	"sync/atomic"
)

// DialFunc opens a TCP connection to an address. Nil is the usual way.
type DialFunc func(ctx context.Context, address string) (net.Conn, error)

func (d DialFunc) dial(ctx context.Context, address string) (net.Conn, error) {
	if d == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	return d(ctx, address)
}

// Dialers open a process's connections, so that a test's fault can freeze or cut them.
type Dialers struct {
	Coordinator, Peer DialFunc
	// Accepted wraps each connection that comes to a coordinator, in a value that can be compared.
	Accepted func(net.Conn) net.Conn
}

// WrapListener applies the context's Accepted, if it has one.
func WrapListener(ctx context.Context, listener net.Listener) net.Listener {
	if wrap := dialersOf(ctx).Accepted; wrap != nil {
		return wrappingListener{listener, wrap}
	}
	return listener
}

type wrappingListener struct {
	net.Listener
	wrap func(net.Conn) net.Conn
}

func (l wrappingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.wrap(conn), nil
}

type dialersKey struct{}

// WithDialers has a worker or a coordinator that runs under ctx use d.
func WithDialers(ctx context.Context, d Dialers) context.Context {
	return context.WithValue(ctx, dialersKey{}, d)
}

func dialersOf(ctx context.Context) Dialers {
	d, _ := ctx.Value(dialersKey{}).(Dialers)
	return d
}

// watchedDialer tells of the connection that gRPC makes with it, which gRPC keeps to itself.
type watchedDialer struct {
	usual    DialFunc
	received *atomic.Int64
	sameHost atomic.Bool
	from     atomic.Pointer[string]
}

func (d *watchedDialer) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := d.usual.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	d.sameHost.Store(staysOnHost(conn))
	d.from.Store(new(conn.LocalAddr().String()))
	return countedConn{conn, d.received}, nil
}

func staysOnHost(conn net.Conn) bool {
	local, _ := conn.LocalAddr().(*net.TCPAddr)
	remote, _ := conn.RemoteAddr().(*net.TCPAddr)
	if local == nil || remote == nil {
		return conn.RemoteAddr().Network() == "unix"
	}
	return remote.IP.IsLoopback() || remote.IP.Equal(local.IP)
}

// countedConn counts the bytes that arrive. It sits below TLS and gRPC, which hand over nothing until a whole piece is there.
type countedConn struct {
	net.Conn
	received *atomic.Int64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	return n, err
}
