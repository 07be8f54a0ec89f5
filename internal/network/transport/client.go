package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
)

// connectTimeout moves on from a coordinator that drops packets, or accepts a connection and says nothing.
const connectTimeout = 5 * time.Second

// A Client is a worker's connection to the coordinator.
type Client struct {
	Link *Link
	conn *grpc.ClientConn
}

// Connect opens a stream to the coordinator at address, which lasts until ctx ends or Close is called.
func Connect(ctx context.Context, address string, c Credentials, buffers *pool.Buffers) (*Client, error) {
	dialer, received := dialersOf(ctx).Coordinator, new(atomic.Int64)
	conn, err := NewGRPCClient(address, c, func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := dialer.dial(ctx, address)
		return countedConn{conn, received}, err
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer time.AfterFunc(connectTimeout, func() { cancel(errors.New("no answer")) }).Stop()
	stream, err := pb.NewCoordinatorClient(conn).Attach(ctx)
	if err != nil {
		cancel(err)
		_ = conn.Close() // fails only if it is closed already
		return nil, context.Cause(ctx)
	}
	return &Client{Link: newLink(ctx, cancel, stream, received, buffers), conn: conn}, nil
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
