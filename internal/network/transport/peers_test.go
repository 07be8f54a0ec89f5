package transport

import (
	"bytes"
	"io"
	"net"
	"testing"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/sharedmem"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
	"github.com/lockstep/lockstep/tensor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

func startPeer(t *testing.T, secret, socketDir string) *Peers {
	t.Helper()
	credentials, err := NewCredentials([]byte(secret))
	require.NoError(t, err)
	listener := listen(t)
	p := ListenForPeers(t.Context(), listener, PeersConfig{
		Address: listener.Addr().String(), SocketDir: socketDir, Credentials: credentials, Buffers: &pool.Buffers{},
	})
	t.Cleanup(p.Close)
	return p
}

func shard(sequence int, data []byte) protocol.PeerMessage {
	return protocol.PeerMessage{
		Sequence: sequence, Kind: protocol.Gather, Shard: protocol.Shard{Key: "+x", To: len(data)},
		Payload: wire.Span{DType: tensor.Uint8, Dims: []int{len(data)}, Data: data},
	}
}

func TestShardsArriveInOrder(t *testing.T) {
	data := bytes.Repeat([]byte("shard"), tlsWriteBytes)
	for name, secret := range secrets {
		from, to := startPeer(t, secret, ""), startPeer(t, secret, "")
		sizes := []int{0, 1, len(data), 7, tlsWriteBytes, len(data)}
		for i, size := range sizes {
			require.Nil(t, from.Send(to.Address(), shard(i, data[:size])))
		}
		for i, size := range sizes {
			got := (<-to.Arrivals()).(workerstate.FromPeer).Message
			assert.Equal(t, i, got.Sequence, name)
			assert.True(t, bytes.Equal(data[:size], wire.SpanOf(got).Data), name)
		}
		assert.True(t, to.Receiving(), name)
		assert.False(t, to.Receiving(), name)
	}
}

func TestOnlyTheSecretOpensAWorkersPort(t *testing.T) {
	to := startPeer(t, "the secret of this test", "")
	for _, secret := range []string{"the secret of a stranger", ""} {
		from := startPeer(t, secret, "")
		require.Nil(t, from.Send(to.Address(), shard(0, []byte("x"))))
		failure := (<-from.Arrivals()).(workerstate.Trouble)
		assert.Contains(t, failure.Reason, "cannot reach")
		assert.Equal(t, to.Address(), failure.Address)
	}
	assert.False(t, to.Reached())
}

func TestIdleConnectionsMakeWayForAPeer(t *testing.T) {
	const secret = "the secret of this test"
	from, to := startPeer(t, secret, ""), startPeer(t, secret, "")
	oldest := echoServer{address: to.Address()}.idle(t)
	for range maxUnauthenticated {
		echoServer{address: to.Address()}.idle(t)
	}
	requireClosed(t, oldest)
	require.Nil(t, from.Send(to.Address(), shard(5, []byte("x"))))
	assert.Equal(t, 5, (<-to.Arrivals()).(workerstate.FromPeer).Message.Sequence)
}

func TestNoAllReduceWaitsTwiceForAPeerThatDoesNotAnswer(t *testing.T) {
	from, mute := startPeer(t, "", ""), listen(t)
	defer func() { assert.NoError(t, mute.Close()) }()
	require.Nil(t, from.Send(mute.Addr().String(), shard(0, nil)))
	from.EndAllReduce(true)
	assert.Contains(t, from.Send(mute.Addr().String(), shard(0, nil)).(workerstate.Trouble).Reason, "no answer")
}

func TestAPeerOverTCPCannotHaveMemoryRead(t *testing.T) {
	to, guard, data := startPeer(t, "", ""), sharedmem.NewGuard(), []byte("private")
	conn := echoServer{address: to.Address()}.idle(t)
	write := func(m protocol.PeerMessage, shared sharedmem.Ref) {
		out, err := wire.AppendPeer(nil, m, shared)
		require.NoError(t, err)
		_, err = out.WriteTo(conn)
		require.NoError(t, err)
	}
	require.NoError(t, wire.WriteOpening(conn, wire.Opening{Purpose: wire.Shards, Shared: guard.Share(nil)}))
	answer := make([]byte, 1)
	_, err := io.ReadFull(conn, answer)
	require.NoError(t, err)
	assert.Zero(t, answer[0])

	write(shard(0, data), guard.Share(data))
	requireClosed(t, conn)
}
