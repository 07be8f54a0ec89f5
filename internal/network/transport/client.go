package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
)

// connectTimeout moves on from a coordinator that drops packets, or accepts a connection and says nothing.
const connectTimeout = 5 * time.Second

var errNoAnswer = errors.New("no answer")

// A Client is a worker's connection to the coordinator.
type Client struct {
	Link *Link
	// SameHost is set if the connection has not left the machine.
	SameHost bool

	conn        *grpc.ClientConn
	address     string
	credentials Credentials
}

// Connect opens a stream to the coordinator at address, which lasts until ctx ends or Close is called.
func Connect(ctx context.Context, address string, c Credentials, buffers *pool.Buffers) (*Client, error) {
	dialer := &watchedDialer{usual: dialersOf(ctx).Coordinator, received: new(atomic.Int64)}
	conn, err := NewGRPCClient(address, c, dialer.dial)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer time.AfterFunc(connectTimeout, func() { cancel(errNoAnswer) }).Stop()
	stream, err := pb.NewCoordinatorClient(conn).Attach(ctx)
	if err != nil {
		cancel(err)
		_ = conn.Close() // fails only if it is closed already
		return nil, context.Cause(ctx)
	}
	link := newLink(ctx, cancel, stream, dialer.received, buffers)
	link.WorkerAddress = *dialer.from.Load()
	return &Client{Link: link, SameHost: dialer.sameHost.Load(), conn: conn, address: address, credentials: c}, nil
}

// OpenStream opens a stream to the coordinator, which lasts until ctx ends or it is closed. It adds the bytes that arrive to received.
func (c *Client) OpenStream(ctx context.Context, opening wire.Opening, received *atomic.Int64) (*Stream, error) {
	return OpenStream(ctx, c.address, c.credentials, opening, received)
}

// OpenStream is the method of that name, for one who has no link to the coordinator at address.
func OpenStream(ctx context.Context, address string, c Credentials, opening wire.Opening, received *atomic.Int64) (*Stream, error) {
	dialer := &watchedDialer{usual: dialersOf(ctx).Coordinator, received: received}
	conn, err := NewGRPCClient(address, c, dialer.dial)
	if err != nil {
		return nil, err
	}
	s := newStream(ctx)
	s.release = func() { _ = conn.Close() } // fails only if it is closed already
	return s.open(opening, func() error {
		call, err := pb.NewCoordinatorClient(conn).Open(s.ctx, grpc.MaxCallRecvMsgSize(wire.MaxRequestBytes))
		if err == nil {
			s.ReadWriter, s.closeWrite, s.sameHost = wire.AsBytes(call), call.CloseSend, dialer.sameHost.Load()
		}
		return err
	})
}

// Fetch returns one block of one of the job's inputs. If the network fails, Fetch ends
// the link, so that the program's error is not taken for a fault of the program.
func (c *Client) Fetch(sha256 string, block int64) ([]byte, error) {
	reply, err := pb.NewCoordinatorClient(c.conn).Fetch(c.Link.ctx, &pb.FetchRequest{Sha256: sha256, Block: block})
	switch answer := status.Convert(err); answer.Code() {
	case codes.OK:
		return reply.GetData(), nil
	case codes.NotFound, codes.DataLoss:
		return nil, fmt.Errorf("the coordinator says: %s", answer.Message())
	default:
		c.Link.End(err)
		return nil, err
	}
}

// Close ends the connection, and leaves no goroutine.
func (c *Client) Close() {
	c.Link.End(io.EOF)
	_ = c.conn.Close() // fails only if it is closed already
	c.Link.running.Wait()
}
