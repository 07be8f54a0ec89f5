package cluster

import (
	"context"
	"errors"
	"net"

	"github.com/lockstep/lockstep/internal/network/transport"
)

var errSeparated = errors.New("the workers are separated")

func dial(check func() error) transport.DialFunc {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		return checkedConn{conn, check}, nil
	}
}

// coordinatorNetwork is network for a coordinator.
func (c *cluster) coordinatorNetwork(n *node) context.Context {
	return transport.WithDialers(n.ctx, transport.Dialers{Coordinator: dial(n.proceed), Accepted: func(conn net.Conn) net.Conn { return &checkedConn{conn, n.proceed} }})
}

// network returns a worker's context, with the connections that faults act on.
func (c *cluster) network(w *worker) context.Context {
	// A worker that is frozen or dead sends nothing, not even heartbeats or last words.
	return transport.WithDialers(w.ctx, transport.Dialers{Coordinator: dial(w.proceed), Peer: dial(func() error {
		if c.separated.Load() {
			return errSeparated
		}
		return w.proceed()
	})})
}

type checkedConn struct {
	net.Conn
	check func() error
}

func (c checkedConn) Read(p []byte) (int, error) {
	if err := c.check(); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c checkedConn) Write(p []byte) (int, error) {
	if err := c.check(); err != nil {
		return 0, errors.Join(err, c.Close()) // gRPC learns of a broken connection from its reader, which may be waiting
	}
	return c.Conn.Write(p)
}
