package transport

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/tap"
)

// handshakeTimeout is how long a connection may stay without proving the secret.
const handshakeTimeout = 10 * time.Second

// serverHandshake is a gRPC server's credentials. gRPC accepts any number of connections, so
// each counts against a limit until its first call, which it cannot make without the secret.
type serverHandshake struct {
	credentials.TransportCredentials

	server   *grpc.Server
	limiter  ConnectionLimiter
	watching sync.Once
}

// connInfo leads from a call back to its connection.
type connInfo struct {
	credentials.AuthInfo

	conn countedConn
}

func connOf(call context.Context) countedConn {
	from, _ := peer.FromContext(call)
	info, _ := from.AuthInfo.(connInfo)
	return info.conn
}

func (h *serverHandshake) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	// This cannot start sooner, as a server that serves takes no more services.
	h.watching.Do(func() { go func() { _ = h.server.Serve(newStopWatcher(h.limiter.close)) }() })
	h.limiter.Add(raw)
	counted := countedConn{raw, new(atomic.Int64)}
	conn, info, err := h.TransportCredentials.ServerHandshake(counted)
	if err != nil {
		h.limiter.Remove(raw)
		return nil, nil, err
	}
	return conn, connInfo{info, counted}, nil
}

// admit sees the beginning of every call.
func (h *serverHandshake) admit(call context.Context, _ *tap.Info) (context.Context, error) {
	h.limiter.Remove(connOf(call).Conn)
	return call, nil
}

// stopWatcher is a listener that nobody can dial. A server's Stop closes its listeners and then waits for
// every handshake, so without this hook one idle connection would hold up a run's end for handshakeTimeout.
type stopWatcher struct {
	stop    func()
	stopped chan struct{}
}

func newStopWatcher(onStop func()) *stopWatcher {
	stopped := make(chan struct{})
	return &stopWatcher{stopped: stopped, stop: sync.OnceFunc(func() {
		onStop()
		close(stopped)
	})}
}

func (w *stopWatcher) Accept() (net.Conn, error) {
	<-w.stopped
	return nil, net.ErrClosed
}

func (w *stopWatcher) Close() error {
	w.stop()
	return nil
}

func (*stopWatcher) Addr() net.Addr { return &net.UnixAddr{} }
