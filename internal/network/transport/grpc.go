package transport

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/tap"

	"github.com/lockstep/lockstep/internal/network/wire"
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

// newGRPCServer returns a server for a listener from LimitConnections.
func newGRPCServer(c Credentials) *grpc.Server {
	return grpc.NewServer(
		grpc.Creds(c.forGRPC()),
		grpc.InTapHandle(func(call context.Context, _ *tap.Info) (context.Context, error) {
			connOf(call).exempt() // nobody can make a call without the secret
			return call, nil
		}),
		grpc.MaxConcurrentStreams(maxCalls),
		grpc.MaxRecvMsgSize(wire.MaxRequestBytes),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.ForceServerCodecV2(wire.Codec{}),
		grpc.StaticStreamWindowSize(windowBytes),
		grpc.StaticConnWindowSize(windowBytes),
		grpc.ReadBufferSize(socketBufferBytes),
		grpc.WriteBufferSize(socketBufferBytes),
		grpc.WaitForHandlers(true),
	)
}

func connOf(call context.Context) *acceptedConn {
	from, _ := peer.FromContext(call)
	address, _ := from.Addr.(connAddr)
	return address.conn
}

// NewGRPCClient returns a connection to a coordinator, which is made on first use.
func NewGRPCClient(address string, c Credentials, dial DialFunc) (*grpc.ClientConn, error) {
	readBuffer := socketBufferBytes
	if c.config != nil {
		readBuffer = 0 // TLS has its own and yields one record a read, yet gRPC would keep this one for each connection
	}
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithContextDialer(dial.dial),
		grpc.WithTransportCredentials(c.forGRPC()),
		grpc.WithNoProxy(), // HTTPS_PROXY is for the internet, not for a cluster
		grpc.WithDisableRetry(),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(wire.Codec{}), grpc.MaxCallRecvMsgSize(wire.MaxReplyBytes)),
		grpc.WithStaticStreamWindowSize(windowBytes),
		grpc.WithStaticConnWindowSize(windowBytes),
		grpc.WithReadBufferSize(readBuffer),
		grpc.WithWriteBufferSize(socketBufferBytes),
	)
}
