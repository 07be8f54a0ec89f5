package wire

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/test/bufconn"
)

// linked returns a worker's link and the coordinator's bare end of its stream.
// gRPC runs over memory here, since a socket would keep synctest's clock still.
func linked(t *testing.T) (*Link, Stream) {
	t.Helper()
	listener := bufconn.Listen(socketBufferBytes)
	ctx, cancel := context.WithCancelCause(t.Context())
	client, server := connectOver(ctx, t, listener, func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) })
	link := NewLink(ctx, cancel, client, &pool.Buffers{})
	t.Cleanup(link.Wait)
	return link, server
}

func TestSilentPeerEndsTheLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, _ := linked(t)
		began := time.Now()
		_, err := link.Receive()
		assert.ErrorIs(t, err, ErrSilent)
		assert.Equal(t, (silentBeats+1)*heartbeatEvery, time.Since(began))
	})
}

func TestHeartbeatsKeepAnIdleLinkAliveUnseen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, server := linked(t)
		peer := NewLink(link.ctx, link.cancel, server, &pool.Buffers{})
		time.AfterFunc(time.Minute, func() { peer.Send(Packet{Message: message(3)}) })
		got, err := link.Receive()
		require.NoError(t, err)
		assert.Equal(t, int64(3), got.GetTurn())
	})
}

func TestSilenceCountsOnlyWhileListening(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, server := linked(t)
		<-time.After(time.Minute)
		require.NoError(t, write(server, Packet{Message: message(1)}))
		_, err := link.Receive()
		assert.NoError(t, err)
	})
}

func TestSlowChunksAreSignsOfLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const chunks = 4
		link, server := linked(t)
		header := message(1)
		header.Tensors = []*pb.Tensor{{Name: "x", Dtype: "uint8", Dims: []int64{chunks * chunkBytes}}}
		require.NoError(t, server.SendMsg(header))
		go func() {
			for range chunks {
				<-time.After((silentBeats - 1) * heartbeatEvery)
				assert.NoError(t, server.SendMsg(&chunk{data: make([]byte, chunkBytes)}))
			}
		}()
		got, err := link.Receive()
		require.NoError(t, err)
		assert.Equal(t, chunks*chunkBytes, got.Bytes())
	})
}

func TestSendKeepsOrderAndNeverBlocksOnAFrozenPeer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const packets = 2 * windowBytes / chunkBytes
		link, server := linked(t)
		tensors := map[string]tensor.Tensor{"x": noise(t, tensor.Uint8, chunkBytes)}
		for turn := range int64(packets) {
			link.Send(Packet{Message: message(turn), Tensors: tensors})
			synctest.Wait()
		}
		var buffers pool.Buffers
		for turn := range int64(packets) {
			got, err := read(server, &buffers)
			require.NoError(t, err)
			assert.Equal(t, turn, got.GetTurn())
			got.Lease.Release()
		}
	})
}

func TestAPacketThatCanNeverBeSentArrivesAsItsCause(t *testing.T) {
	many := map[string]float64{}
	for i := range 50_000 {
		many[fmt.Sprint(i)] = 1
	}
	state := func(s *pb.State) *pb.Message { return &pb.Message{Body: &pb.Message_State{State: s}} }
	for want, p := range map[string]Packet{
		`the message State cannot be sent: .*UTF-8`:                {Message: state(&pb.State{Metrics: map[string]float64{"\xff": 1}})},
		`State with 50000 metrics cannot be sent: .*131072 fields`: {Message: state(&pb.State{Metrics: many})},
		`State with 2 weights cannot be sent: .* may have 4194304`: {Message: state(&pb.State{Weights: []string{"a", strings.Repeat("b", maxRequestBytes)}})},
		`the message State cannot be sent: .*tag`:                  {Message: state(&pb.State{}), Summaries: []summary.Record{{}}},
	} {
		synctest.Test(t, func(t *testing.T) {
			link, server := linked(t)
			p.Incarnation, p.Turn = 5, 6
			link.Send(p)
			link.Send(Packet{Message: message(7)})
			got, err := read(server, &pool.Buffers{})
			require.NoError(t, err)
			assert.Regexp(t, want, got.GetFailed().GetReason())
			assert.Equal(t, []int64{5, 6}, []int64{int64(got.GetIncarnation()), got.GetTurn()})
			got, err = read(server, &pool.Buffers{})
			require.NoError(t, err, "the stream stays whole")
			assert.EqualValues(t, 7, got.GetTurn())
		})
	}
}

func TestAReplyMayBeLargerThanARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, server := linked(t)
		job := make([]byte, 2*maxRequestBytes)
		require.NoError(t, write(server, Packet{Message: &pb.Message{Body: &pb.Message_Welcome{Welcome: &pb.Welcome{Job: job}}}}))
		got, err := link.Receive()
		require.NoError(t, err)
		assert.Len(t, got.GetWelcome().GetJob(), len(job))
	})
}
