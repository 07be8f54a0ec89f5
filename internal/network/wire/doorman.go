package wire

import (
	"context"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/tap"
)

// handshakeTimeout is how long a connection may stay without proving the secret.
const handshakeTimeout = 10 * time.Second

// doorman is a server's credentials. gRPC accepts any number of connections,
// so each waits in a lobby until its first call, which it cannot make without the secret.
type doorman struct {
	credentials.TransportCredentials

	server   *grpc.Server
	lobby    Lobby
	watching sync.Once
}

// badge leads from a call back to its connection.
type badge struct {
	credentials.AuthInfo

	conn net.Conn
}

func (d *doorman) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	// Not before now, as a server that serves takes no more services.
	d.watching.Do(func() { go func() { _ = d.server.Serve(newStopWatcher(d.lobby.close)) }() })
	security := d.TransportCredentials
	if _, local := raw.(*net.UnixConn); local { // its folder's permissions have let it in
		security = insecure.NewCredentials()
	}
	d.lobby.Enter(raw)
	conn, info, err := security.ServerHandshake(raw)
	if err != nil {
		d.lobby.Leave(raw)
		return nil, nil, err
	}
	return conn, badge{info, raw}, nil
}

// admit sees the beginning of every call.
func (d *doorman) admit(ctx context.Context, _ *tap.Info) (context.Context, error) {
	if from, ok := peer.FromContext(ctx); ok {
		shown, _ := from.AuthInfo.(badge)
		d.lobby.Leave(shown.conn)
	}
	return ctx, nil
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
