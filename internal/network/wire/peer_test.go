package wire

import (
	"bytes"
	"encoding/binary"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/sharedmem"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/tensor"
)

func TestAPeerGetsOnlyItsShardOrWhereToFindIt(t *testing.T) {
	whole := noise(t, tensor.Float32, 1, 1, 1, 3, chunkBytes)
	sent := protocol.PeerMessage{
		Stamp: protocol.Stamp{Incarnation: 1 << 63, Round: 9}, Sender: 3, Sequence: 4, Kind: protocol.Scatter, Node: tree.Range{From: 4, To: 6},
		Shard:   protocol.Shard{Key: "+" + strings.Repeat("n", protocol.MaxNameLength), From: 64, To: 64 + 9*chunkBytes},
		Payload: Span{DType: whole.DType(), Dims: whole.Dims(), Data: whole.Bytes()},
	}
	for _, shared := range []sharedmem.Ref{{}, {PID: 1, Address: 2, Guard: 3, Value: 4}} {
		conn, err := AppendPeer(nil, sent, shared)
		require.NoError(t, err)
		got, err := ReadPeer(&conn, &pool.Buffers{})
		require.NoError(t, err)
		span := SpanOf(got)
		assert.Equal(t, whole.Dims(), span.Dims)
		assert.Equal(t, shared, span.Shared)
		assert.Equal(t, !shared.Valid(), bytes.Equal(whole.Bytes()[sent.Shard.From:sent.Shard.To], span.Data))
		assert.Empty(t, conn)
		want := sent
		want.Payload, got.Payload = nil, nil
		assert.Equal(t, want, got)
	}
}

func TestAPeersFrameHasALimitAboveTheLargestHonestOne(t *testing.T) {
	const most = math.MaxInt
	largest := protocol.PeerMessage{
		Stamp: protocol.Stamp{Incarnation: math.MaxUint64, Round: most}, Sender: most, Sequence: most, Kind: protocol.NodeDone,
		Node: tree.Range{From: most, To: most}, Shard: protocol.Shard{Key: strings.Repeat("n", 1+protocol.MaxNameLength), From: most, To: most},
		Payload: Span{Dims: slices.Repeat([]int{most}, tensor.MaxRank)},
	}
	conn, err := AppendPeer(nil, largest, sharedmem.Ref{PID: most, Address: most, Guard: most, Value: most})
	require.NoError(t, err)
	_, err = ReadPeer(&conn, &pool.Buffers{})
	require.NoError(t, err)

	_, err = ReadPeer(bytes.NewReader(binary.BigEndian.AppendUint16(nil, maxPeerFrame+1)), &pool.Buffers{})
	assert.ErrorContains(t, err, "has 1025 bytes, and may have 1024")
}

func FuzzReadPeer(f *testing.F) {
	shard := func(kind protocol.PeerKind, size, from, to int) peerFrame {
		return peerFrame{Message: protocol.PeerMessage{Kind: kind, Shard: protocol.Shard{Key: "+x", From: from, To: to}}, DType: tensor.Uint8, Dims: []int{size}}
	}
	for _, frame := range []peerFrame{
		{}, {Message: protocol.PeerMessage{Kind: protocol.Scatter}}, {Message: protocol.PeerMessage{Payload: Span{}}},
		shard(protocol.Scatter, 8, 0, 8), shard(protocol.Scatter, 8, -1, 0), shard(protocol.Broadcast, 8, 5, 4),
		shard(protocol.Gather, 8, 0, 9), shard(protocol.Broadcast, 1<<30, 0, 1<<30), shard(protocol.NodeDone, 0, -5, 1<<40),
	} {
		data, err := encoder.Marshal(frame)
		require.NoError(f, err)
		f.Add(slices.Concat(binary.BigEndian.AppendUint16(nil, uint16(len(data))), data, make([]byte, 16)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m, err := ReadPeer(bytes.NewReader(data), &pool.Buffers{})
		runtime.ReadMemStats(&after)
		require.LessOrEqual(t, after.TotalAlloc-before.TotalAlloc, AllocationBound(len(data)))
		if err == nil && SpanOf(m).Data != nil {
			require.Len(t, SpanOf(m).Data, m.Shard.To-m.Shard.From)
		}
	})
}
