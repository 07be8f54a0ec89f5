package transport

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/test/bufconn"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
)

var copied = bytes.Repeat([]byte("state"), 200_000)

func connectToServer(t *testing.T, secret string) (*Client, *Server) {
	t.Helper()
	credentials, err := NewCredentials([]byte(secret))
	require.NoError(t, err)
	listener := listen(t)
	server := Serve(listener, ServerConfig{Credentials: credentials, Readers: pb.UnimplementedReaderServer{}, Buffers: &pool.Buffers{}})
	t.Cleanup(server.Stop)
	client, err := Connect(t.Context(), listener.Addr().String(), credentials, &pool.Buffers{})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client, server
}

func requireCopied(t *testing.T, r io.Reader) {
	t.Helper()
	got, err := io.ReadAll(r)
	require.NoError(t, err)
	require.True(t, bytes.Equal(copied, got))
}

func TestCopiesGoToAndFromTheCoordinator(t *testing.T) {
	for _, secret := range secrets {
		client, server := connectToServer(t, secret)
		assert.True(t, client.SameHost)
		up, err := client.OpenStream(t.Context(), wire.Opening{Purpose: wire.SendCopy, Copy: 7}, new(atomic.Int64))
		require.NoError(t, err)
		finished := make(chan error)
		go func() {
			defer up.Close()
			_, err := up.Write(copied)
			up.Finish()
			finished <- err
		}()
		sent := <-server.Copies()
		assert.Equal(t, Copy{ID: 7, Stream: sent.Stream}, sent)
		requireCopied(t, sent.Stream)
		sent.Stream.Close()
		require.NoError(t, <-finished)

		var received atomic.Int64
		down, err := client.OpenStream(t.Context(), wire.Opening{Purpose: wire.FetchCopy, Copy: 8}, &received)
		require.NoError(t, err)
		fetched := <-server.Copies()
		assert.Equal(t, Copy{ID: 8, Fetches: true, Stream: fetched.Stream}, fetched)
		_, err = fetched.Stream.Write(copied)
		require.NoError(t, err)
		fetched.Stream.Close()
		requireCopied(t, down)
		down.Close()
		assert.Greater(t, received.Load(), int64(len(copied)))
	}
}

func TestAJoinerAndItsFeederMeetWhicheverIsFirst(t *testing.T) {
	for _, secret := range secrets {
		for _, joinerIsFirst := range []bool{true, false} {
			feeder, joiner := startPeer(t, secret, ""), startPeer(t, secret, "")
			other, err := joiner.OpenStream(t.Context(), feeder.Address(), wire.Opening{Purpose: wire.FetchCopy, Copy: 6}, new(atomic.Int64))
			require.NoError(t, err)
			fed := make(chan error, 1)
			feed := func() {
				stream, err := feeder.AcceptStream(t.Context(), 7)
				if err == nil {
					defer stream.Close()
					_, err = stream.Write(copied)
					stream.Finish()
				}
				fed <- err
			}
			if !joinerIsFirst {
				go feed()
			}
			stream, err := joiner.OpenStream(t.Context(), feeder.Address(), wire.Opening{Purpose: wire.FetchCopy, Copy: 7}, new(atomic.Int64))
			require.NoError(t, err)
			if joinerIsFirst {
				go feed()
			}
			requireCopied(t, io.LimitReader(stream, int64(len(copied))))
			stream.Close()
			require.NoError(t, <-fed)
			other.Close()
		}
	}
}

func TestOnlyTheSecretOpensAStream(t *testing.T) {
	feeder := startPeer(t, "the secret of this test", "")
	for _, secret := range []string{"the secret of a stranger", ""} {
		_, err := startPeer(t, secret, "").OpenStream(t.Context(), feeder.Address(), wire.Opening{Purpose: wire.FetchCopy, Copy: 7}, new(atomic.Int64))
		assert.Error(t, err)
	}
}

// peerOverMemory is reached at so many bytes a second each way. Memory lets synctest's clock run.
func peerOverMemory(t *testing.T, rate int) (context.Context, *Peers) {
	t.Helper()
	listener := bufconn.Listen(packetBytes)
	p := ListenForPeers(t.Context(), listener, PeersConfig{Buffers: &pool.Buffers{}})
	t.Cleanup(p.Close)
	return WithDialers(t.Context(), Dialers{Peer: func(ctx context.Context, _ string) (net.Conn, error) {
		conn, err := listener.DialContext(ctx)
		return slowConn{conn, rate}, err
	}}), p
}

func TestALinksRateIsMeasuredWithinABoundedTime(t *testing.T) {
	for rate, within := range map[int]time.Duration{125_000: 1100 * time.Millisecond, 1_250_000: 600 * time.Millisecond, 125_000_000: 100 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			ctx, p := peerOverMemory(t, rate)
			began := time.Now()
			stream, err := p.OpenStream(ctx, "memory", wire.Opening{Purpose: wire.Echo}, new(atomic.Int64))
			require.NoError(t, err)
			link, err := stream.Measure(16 << 20)
			require.NoError(t, err)
			assert.InEpsilon(t, rate, link.Rate, 0.1)
			assert.Less(t, time.Since(began), within)
			assert.False(t, link.SameHost)
			<-time.After(time.Minute) // for the connection's last packets
		})
	}
}

func TestTheCoordinatorEchoes(t *testing.T) {
	client, _ := connectToServer(t, "the secret of this test")
	for _, size := range []int{-1, 1 << 20} {
		stream, err := client.OpenStream(t.Context(), wire.Opening{Purpose: wire.Echo}, new(atomic.Int64))
		require.NoError(t, err)
		link, err := stream.Measure(size)
		require.NoError(t, err)
		assert.True(t, link.SameHost)
		assert.Positive(t, link.Rate)
	}
}

func TestAPeerThatSaysNothingIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, p := peerOverMemory(t, 1)
		ctx := WithDialers(t.Context(), Dialers{Peer: func(context.Context, string) (net.Conn, error) {
			conn, _ := net.Pipe()
			return conn, nil
		}})
		_, err := p.OpenStream(ctx, "memory", wire.Opening{Purpose: wire.Echo}, new(atomic.Int64))
		assert.ErrorIs(t, err, errNoAnswer)
	})
}

func TestABurstDoesNotMakeALinkSeemFast(t *testing.T) {
	const rate, piece = 12.5e6, 16 << 10
	for _, pausesAt := range []int{0, 600 << 10} {
		samples := []echoSample{{}}
		for bytes := piece; bytes <= 1500<<10; bytes += piece {
			due := bytes - shaperBurst
			if bytes > pausesAt && pausesAt > 0 { // the shaper makes up for the pause
				due = max(due, pausesAt)
			}
			samples = append(samples, echoSample{time.Duration(float64(max(due, 1)) / rate * float64(time.Second)), bytes})
		}
		assert.InEpsilon(t, rate, laterRate(samples), 0.05)
	}
}

func TestBothSidesOfADirectLinkSeeOneAddressOfTheWorker(t *testing.T) {
	client, server := connectToServer(t, "")
	client.Link.Send(protocol.Message{Body: protocol.Hello{}})
	assert.Contains(t, client.Link.WorkerAddress, "127.0.0.1:")
	assert.Equal(t, client.Link.WorkerAddress, (<-server.Arrivals()).Link.WorkerAddress)
}
