package wire

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
)

const (
	// A fixed window turns gRPC's adaptation off, which starts too small for a
	// gradient. The stream's and the connection's must be set together.
	windowBytes = 16 << 20
	// socketBufferBytes trades system calls against staying in the CPU's cache.
	socketBufferBytes = 256 << 10
	// gRPC allows a connection any number of calls, each with a window and 16 MiB of
	// headers. A worker has one stream and a few fetches, and further ones only queue.
	maxCalls       = 32
	maxHeaderBytes = 8 << 10
)

// DialFunc opens a TCP connection to an address.
type DialFunc func(ctx context.Context, address string) (net.Conn, error)

// Dialers open a worker's connections, so that a fault can freeze or cut them. Nil is the usual way.
type Dialers struct{ Coordinator, Peer DialFunc }

type dialersKey struct{}

// WithDialers has a worker that runs under ctx use d.
func WithDialers(ctx context.Context, d Dialers) context.Context {
	return context.WithValue(ctx, dialersKey{}, d)
}

// DialersOf returns what [WithDialers] put in ctx, if anything.
func DialersOf(ctx context.Context) Dialers {
	d, _ := ctx.Value(dialersKey{}).(Dialers)
	return d
}

// NewServer returns a gRPC server that speaks this package's codec.
func NewServer(security Security) *grpc.Server {
	door := &doorman{TransportCredentials: security.credentials()}
	door.server = grpc.NewServer(
		grpc.Creds(door),
		grpc.InTapHandle(door.admit),
		grpc.MaxConcurrentStreams(maxCalls),
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.ForceServerCodecV2(codec{}),
		grpc.StaticStreamWindowSize(windowBytes),
		grpc.StaticConnWindowSize(windowBytes),
		grpc.ReadBufferSize(socketBufferBytes),
		grpc.WriteBufferSize(socketBufferBytes),
		grpc.WaitForHandlers(true),
		experimental.BufferPool(framePool{}),
	)
	return door.server
}

// NewClient returns a connection to a NewServer, which is made on first use. dial may be nil.
func NewClient(address string, security Security, dial DialFunc) (*grpc.ClientConn, error) {
	readBuffer := socketBufferBytes
	if security.config != nil {
		readBuffer = 0 // TLS has its own and yields one record a read, yet gRPC would keep this one for each connection
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(security.credentials()),
		grpc.WithNoProxy(), // HTTPS_PROXY is for the internet, not for a cluster
		grpc.WithDisableRetry(),
		experimental.WithBufferPool(framePool{}),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{}), grpc.MaxCallRecvMsgSize(maxReplyBytes)),
		grpc.WithStaticStreamWindowSize(windowBytes),
		grpc.WithStaticConnWindowSize(windowBytes),
		grpc.WithReadBufferSize(readBuffer),
		grpc.WithWriteBufferSize(socketBufferBytes),
	}
	if dial != nil {
		options = append(options, grpc.WithContextDialer(dial))
	}
	return grpc.NewClient("passthrough:///"+address, options...)
}

// NewSocketClient is [NewClient] for a Unix socket, which its folder protects.
func NewSocketClient(path string) (*grpc.ClientConn, error) {
	return NewClient("localhost", Security{}, func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	})
}
