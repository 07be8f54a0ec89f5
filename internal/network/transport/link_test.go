package transport

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/tensor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/test/bufconn"
)

// slowConn moves so many bytes a second each way, in packets.
type slowConn struct {
	net.Conn
	rate int
}

const packetBytes = 1500

func (c slowConn) pace(n int) { <-time.After(time.Duration(n) * time.Second / time.Duration(c.rate)) }

func (c slowConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p[:min(len(p), packetBytes)])
	c.pace(n)
	return n, err
}

func (c slowConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = c.Conn.Write(p[written:min(len(p), written+packetBytes)])
		written += n
		c.pace(n)
	}
	return written, err
}

// dialOver connects over memory, since a socket would keep synctest's clock still. A rate of 0 is unlimited.
func dialOver(t *testing.T, listener *bufconn.Listener, c Credentials, rate int) *Client {
	t.Helper()
	ctx := WithDialers(t.Context(), Dialers{Coordinator: func(ctx context.Context, _ string) (net.Conn, error) {
		conn, err := listener.DialContext(ctx)
		if rate > 0 {
			conn = slowConn{conn, rate}
		}
		return conn, err
	}})
	client, err := Connect(ctx, "memory", c, &pool.Buffers{})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

type acceptor struct {
	pb.UnimplementedCoordinatorServer
	streams chan wire.Stream
}

func (a acceptor) Attach(stream pb.Coordinator_AttachServer) error {
	a.streams <- stream
	<-stream.Context().Done()
	return nil
}

// linkToBareStream returns a worker's link, and its other end, which sends no heartbeats.
func linkToBareStream(t *testing.T) (*Link, wire.Stream) {
	t.Helper()
	listener, server, streams := bufconn.Listen(socketBufferBytes), newGRPCServer(Credentials{}), make(chan wire.Stream, 1)
	pb.RegisterCoordinatorServer(server, acceptor{streams: streams})
	go server.Serve(LimitConnections(listener)) //nolint:errcheck // a failure shows in Connect
	t.Cleanup(server.Stop)
	return dialOver(t, listener, Credentials{}, 0).Link, <-streams
}

// linkToServer returns a worker's link, the server, and the server's link to that worker.
func linkToServer(t *testing.T, rate int) (*Link, *Server, *Link) {
	t.Helper()
	listener := bufconn.Listen(packetBytes)
	server := Serve(listener, ServerConfig{Name: "c", Readers: pb.UnimplementedReaderServer{}, Buffers: &pool.Buffers{}})
	t.Cleanup(server.Stop)
	link := dialOver(t, listener, Credentials{}, rate).Link
	link.Send(protocol.Message{Body: protocol.Hello{Coordinator: "c"}})
	return link, server, (<-server.Arrivals()).Link
}

func message(t *testing.T, round int64, bytes int) protocol.Message {
	t.Helper()
	x, err := tensor.Zeros(tensor.Uint8, bytes)
	require.NoError(t, err)
	return protocol.Message{Stamp: protocol.Stamp{Round: round}, Body: protocol.Commit{}, Payload: wire.Payload{Tensors: map[string]tensor.Tensor{"x": x}}}
}

func TestSilenceEndsTheLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, _ := linkToBareStream(t)
		began := time.Now()
		_, err := link.Receive()
		assert.ErrorIs(t, err, ErrSilent)
		assert.Equal(t, (silentBeats+1)*heartbeatEvery, time.Since(began))
	})
}

func TestHeartbeatsKeepAnIdleLinkAliveAndAreNoProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, _, far := linkToServer(t, 0)
		order := message(t, 3, 0)
		go func() {
			for range 1000 {
				<-time.After(protocol.ProgressEvery + time.Microsecond)
				assert.False(t, far.Receiving())
			}
			far.Send(order)
		}()
		got, err := link.Receive()
		require.NoError(t, err)
		assert.Equal(t, int64(3), got.Stamp.Round)
	})
}

func TestSilenceCountsOnlyWhileListening(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, server := linkToBareStream(t)
		<-time.After(time.Minute)
		require.NoError(t, wire.Write(server, message(t, 1, 0)))
		_, err := link.Receive()
		assert.NoError(t, err)
	})
}

// At the lower rate even one of gRPC's frames takes longer than the limit on silence.
func TestASlowLinkStaysAliveAndShowsItsProgress(t *testing.T) {
	for _, c := range []struct{ rate, bytes int }{{150_000, 3 << 20}, {2000, 100 << 10}} {
		synctest.Test(t, func(t *testing.T) {
			link, server, far := linkToServer(t, c.rate)
			received := make(chan error)
			go func() {
				_, err := link.Receive()
				received <- err
			}()
			link.Send(message(t, 1, c.bytes))
			far.Send(message(t, 2, c.bytes))
			for second := range 15 {
				<-time.After(time.Second)
				up, down := far.Receiving(), link.Receiving()
				assert.True(t, second == 0 || up && down, "in second %d", second)
			}
			require.NoError(t, <-received)
			arrival := <-server.Arrivals()
			require.NoError(t, arrival.Err)
			assert.Equal(t, c.bytes, arrival.Message.Payload.Bytes())
			link.End(nil)
			<-time.After(time.Minute) // for the connection's last packets
		})
	}
}

func TestSendKeepsOrderAndNeverBlocksOnAFrozenPeer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const messages, bytes = 8, windowBytes / 4
		link, server := linkToBareStream(t)
		for round := range int64(messages) {
			link.Send(message(t, round, bytes))
			synctest.Wait()
		}
		for round := range int64(messages) {
			got, err := wire.Read(server, &pool.Buffers{})
			require.NoError(t, err)
			assert.Equal(t, round, got.Stamp.Round)
		}
	})
}

func TestAReplyMayBeLargerThanARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, server := linkToBareStream(t)
		job := make([]byte, 2*wire.MaxRequestBytes)
		require.NoError(t, wire.Write(server, protocol.Message{Body: protocol.Welcome{Job: job}}))
		got, err := link.Receive()
		require.NoError(t, err)
		assert.Len(t, got.Body.(protocol.Welcome).Job, len(job))
	})
}
