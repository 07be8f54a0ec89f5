package transport

import (
	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"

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

func newGRPCServer(c Credentials) *grpc.Server {
	handshake := &serverHandshake{TransportCredentials: c.forGRPC()}
	handshake.server = grpc.NewServer(
		grpc.Creds(handshake),
		grpc.InTapHandle(handshake.admit),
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
		experimental.BufferPool(framePool{}),
	)
	return handshake.server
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
		experimental.WithBufferPool(framePool{}),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(wire.Codec{}), grpc.MaxCallRecvMsgSize(wire.MaxReplyBytes)),
		grpc.WithStaticStreamWindowSize(windowBytes),
		grpc.WithStaticConnWindowSize(windowBytes),
		grpc.WithReadBufferSize(readBuffer),
		grpc.WithWriteBufferSize(socketBufferBytes),
	)
}
