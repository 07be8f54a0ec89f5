package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
)

// errClosed is the end of a stream that the worker closed, or whose connection broke.
var errClosed = errors.New("its stream closed")

// ServerConfig configures [Serve].
type ServerConfig struct {
	Name        string // of the coordinator, as gossip knows it
	Credentials Credentials
	Inputs      *Inputs
	Mirror      func(io.ReadWriter) // serves a standby's stream, until that fails
	Readers     pb.ReaderServer
	Buffers     *pool.Buffers
}

// A Server is the coordinator's port. It turns each worker's stream into arrivals.
//
// A stream makes the coordinator allocate no more than wire.AllocationBound of the bytes that it has
// brought, but for a Concat's row splits, which take 8 bytes for each of the job's replicas.
type Server struct {
	pb.UnimplementedCoordinatorServer

	config   ServerConfig
	grpc     *grpc.Server
	serving  sync.WaitGroup
	arrivals chan Arrival
	copies   chan Copy
	stopped  chan struct{} // nobody takes arrivals any more
}

// An Arrival is a message from a worker, or else the end of its link. A link's first message is its only Hello.
type Arrival struct {
	Link    *Link
	Message protocol.Message
	Err     error
}

// Serve serves workers and readers on the listener until Stop.
func Serve(listener net.Listener, config ServerConfig) *Server {
	s := &Server{
		config: config, grpc: newGRPCServer(config.Credentials),
		arrivals: make(chan Arrival, 16), copies: make(chan Copy), stopped: make(chan struct{}),
	}
	pb.RegisterCoordinatorServer(s.grpc, s)
	pb.RegisterReaderServer(s.grpc, config.Readers)
	s.serving.Go(func() { _ = s.grpc.Serve(LimitConnections(listener)) }) // it ends with Stop
	return s
}

// Arrivals is what the workers send.
func (s *Server) Arrivals() <-chan Arrival { return s.arrivals }

// Stop closes the listener, and every link and stream.
func (s *Server) Stop() {
	close(s.stopped)
	s.grpc.Stop()
	s.serving.Wait()
}

// Attach serves one stream. A blocked read of the stream ends only when Attach returns, so another goroutine reads.
func (s *Server) Attach(stream pb.Coordinator_AttachServer) error {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(stream.Context()))
	defer cancel(nil)
	link := newLink(ctx, cancel, stream, connOf(ctx).received, s.config.Buffers)
	link.WorkerAddress = connOf(ctx).RemoteAddr().String()
	go s.read(link)
	select {
	case <-ctx.Done():
	case <-s.stopped:
		cancel(errors.New("the coordinator has stopped"))
	}
	return status.Error(codes.Unavailable, context.Cause(ctx).Error())
}

func (s *Server) read(link *Link) {
	for first := true; ; first = false {
		m, err := link.Receive()
		hello, isHello := m.Body.(protocol.Hello)
		if first && hello.Coordinator != s.config.Name {
			link.End(errors.New("another coordinator has this port now"))
			return
		} else if isHello && !first {
			continue
		}
		if code := status.Code(err); errors.Is(err, io.EOF) || code == codes.Canceled || code == codes.Unavailable {
			err = errClosed
		}
		select {
		case s.arrivals <- Arrival{Link: link, Message: m, Err: err}:
		case <-s.stopped:
			return
		}
		if err != nil {
			return
		}
	}
}
