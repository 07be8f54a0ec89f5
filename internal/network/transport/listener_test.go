package transport

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/lockstep/lockstep/internal/network/wire/pb"
)

// echo answers each message with itself, and a fetch with as many bytes as the block's number.
type echo struct {
	pb.UnimplementedCoordinatorServer
}

func (echo) Attach(stream pb.Coordinator_AttachServer) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		if err := stream.Send(message); err != nil {
			return err
		}
	}
}

func (echo) Fetch(_ context.Context, request *pb.FetchRequest) (*pb.Block, error) {
	return &pb.Block{Data: make([]byte, request.GetBlock())}, nil
}

type echoServer struct {
	*grpc.Server
	address     string
	credentials Credentials
}

func serveEcho(t *testing.T, secret string) echoServer {
	t.Helper()
	credentials, err := NewCredentials([]byte(secret))
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := echoServer{newGRPCServer(credentials), listener.Addr().String(), credentials}
	pb.RegisterCoordinatorServer(s, echo{})
	go func() { _ = s.Serve(LimitConnections(listener)) }()
	t.Cleanup(s.Stop)
	return s
}

func (s echoServer) client(t *testing.T) pb.CoordinatorClient {
	t.Helper()
	conn, err := NewGRPCClient(s.address, s.credentials, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return pb.NewCoordinatorClient(conn)
}

// idle opens a connection whose reads give up before the server would time it out.
func (s echoServer) idle(t *testing.T) net.Conn {
	t.Helper()
	deadline := time.Now().Add(handshakeTimeout * 9 / 10)
	conn, err := net.Dial("tcp", s.address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetReadDeadline(deadline))
	return conn
}

func requireClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	_, err := io.Copy(io.Discard, conn)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func requireEcho(t *testing.T, stream pb.Coordinator_AttachClient) {
	t.Helper()
	require.NoError(t, stream.Send(&pb.Message{Frame: []byte{7}}))
	answer, err := stream.Recv()
	require.NoError(t, err)
	require.Equal(t, []byte{7}, answer.GetFrame())
}

var secrets = map[string]string{"with a secret": "the secret of this test", "with none": ""}

func TestStrangersMakeWayForEachOtherButNoCallerDoes(t *testing.T) {
	for name, secret := range secrets {
		t.Run(name, func(t *testing.T) {
			s := serveEcho(t, secret)
			early, err := s.client(t).Attach(t.Context())
			require.NoError(t, err)
			requireEcho(t, early)

			const strangers = 1000
			closed, noise := make(chan error, strangers), rand.NewChaCha8([32]byte{})
			for range strangers {
				conn := s.idle(t)
				go func() {
					_, err := io.Copy(io.Discard, conn)
					closed <- err
				}()
			}
			for range strangers - maxUnauthenticated {
				require.NotErrorIs(t, <-closed, os.ErrDeadlineExceeded)
			}
			noisy := s.idle(t)
			_, _ = io.CopyN(noisy, noise, 2000) // it may hang up at any point
			requireClosed(t, noisy)

			requireEcho(t, early)
			late, err := s.client(t).Attach(t.Context())
			require.NoError(t, err)
			requireEcho(t, late)
		})
	}
}

func TestStopDoesNotWaitForAnIdleConnection(t *testing.T) {
	for name, secret := range secrets {
		t.Run(name, func(t *testing.T) {
			s := serveEcho(t, secret)
			conn := s.idle(t)
			_, err := s.client(t).Fetch(t.Context(), &pb.FetchRequest{}) // so the idle one has been accepted
			require.NoError(t, err)
			go s.Stop()
			requireClosed(t, conn)
		})
	}
}

func TestAReplyMayExceedFourMiB(t *testing.T) {
	block, err := serveEcho(t, "").client(t).Fetch(t.Context(), &pb.FetchRequest{Block: 5 << 20})
	require.NoError(t, err)
	assert.Len(t, block.GetData(), 5<<20)
}
