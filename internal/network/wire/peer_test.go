package wire

import (
	"bufio"
	"bytes"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/sharedmem"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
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
		got, err := ReadPeer(bufio.NewReader(&conn), &pool.Buffers{})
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

func FuzzReadPeer(f *testing.F) {
	shape := func(dims ...int64) *pb.Tensor { return &pb.Tensor{Name: "+x", Dtype: "uint8", Dims: dims} }
	for _, head := range []*pb.PeerMessage{
		{}, {Kind: 1}, {Kind: 1, Tensor: shape(8), To: 8}, {Kind: 1, Tensor: shape(8), From: -1}, {Kind: 2, Tensor: shape(8), From: 5, To: 4},
		{Kind: 4, Tensor: shape(8), To: 9}, {Kind: 2, Tensor: shape(1 << 30), To: 1 << 30}, {Kind: 3, From: -5, To: 1 << 40},
	} {
		var conn bytes.Buffer
		_, err := protodelim.MarshalTo(&conn, head)
		require.NoError(f, err)
		f.Add(append(conn.Bytes(), make([]byte, 16)...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m, err := ReadPeer(bufio.NewReader(bytes.NewReader(data)), &pool.Buffers{})
		runtime.ReadMemStats(&after)
		require.LessOrEqual(t, after.TotalAlloc-before.TotalAlloc, AllocationBound(len(data)))
		if err == nil && SpanOf(m).Data != nil {
			require.Len(t, SpanOf(m).Data, m.Shard.To-m.Shard.From)
		}
	})
}
