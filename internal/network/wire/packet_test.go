package wire

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"runtime"
	"testing"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
)

type acceptor struct {
	pb.UnimplementedCoordinatorServer
	streams chan Stream
}

func (a acceptor) Attach(stream pb.Coordinator_AttachServer) error {
	a.streams <- stream
	<-stream.Context().Done()
	return nil
}

// connectOver returns both ends of a gRPC stream, which lasts as long as ctx.
func connectOver(ctx context.Context, t *testing.T, listener net.Listener, dial DialFunc) (grpc.ClientStream, Stream) {
	t.Helper()
	server, streams := NewServer(Security{}), make(chan Stream, 1)
	pb.RegisterCoordinatorServer(server, acceptor{streams: streams})
	go server.Serve(listener) //nolint:errcheck // a failure shows in Attach
	t.Cleanup(server.Stop)
	conn, err := NewClient(listener.Addr().String(), Security{}, dial)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	client, err := pb.NewCoordinatorClient(conn).Attach(ctx)
	require.NoError(t, err)
	return client, <-streams
}

func connect(t *testing.T) (grpc.ClientStream, Stream) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return connectOver(t.Context(), t, listener, nil)
}

func message(turn int64) *pb.Message {
	return &pb.Message{Turn: turn, Body: &pb.Message_Partial{Partial: &pb.Partial{Node: Nodes(tree.Range{From: 4, To: 6})[0]}}}
}

func noise(t *testing.T, dtype tensor.DType, dims ...int) tensor.Tensor {
	t.Helper()
	x, err := tensor.Zeros(dtype, dims...)
	require.NoError(t, err)
	var seed [32]byte
	copy(seed[:], fmt.Sprint(dims, dtype))
	_, err = rand.NewChaCha8(seed).Read(x.Bytes())
	require.NoError(t, err)
	return x
}

func records(n int) []summary.Record {
	var all []summary.Record
	for i := range n {
		all = append(all, summary.Record{Replica: i % 3, Point: summary.Point{
			Tag: fmt.Sprint("layer/", i), Step: 7, Collections: []string{"default"}, Value: summary.ScalarValue(float64(i) / 3),
		}})
	}
	return all
}

func TestPacketsRoundTrip(t *testing.T) {
	type tensors = map[string]tensor.Tensor
	many := tensors{}
	for i := range 600 { // together more than one gRPC message holds
		many[fmt.Sprint(i)] = noise(t, tensor.Uint8, maxInlineTensor-i)
	}
	edges := tensors{}
	for _, size := range []int{1, maxInlineTensor, maxInlineTensor + 1, chunkBytes - 1, chunkBytes, chunkBytes + 1} {
		edges[fmt.Sprint(size)] = noise(t, tensor.Uint8, size)
	}
	client, server := connect(t)
	var buffers pool.Buffers
	for name, sent := range map[string]Packet{
		"bare":           {},
		"inline":         {Tensors: tensors{"w": noise(t, tensor.Float32, 3, 5), "scalar": noise(t, tensor.Int64)}},
		"empty":          {Tensors: tensors{"none": noise(t, tensor.Float32, 0, 4)}},
		"edges":          {Tensors: edges},
		"many":           {Tensors: many},
		"large":          {Tensors: tensors{"w": noise(t, tensor.Float64, 3, chunkBytes+1)}},
		"summaries":      {Summaries: records(2)},
		"many summaries": {Summaries: records(2000), Tensors: edges},
	} {
		t.Run(name, func(t *testing.T) {
			// The way back lands in the memory of the way there.
			for _, way := range [][2]Stream{{client, server}, {server, client}} {
				sent.Message = message(9)
				written := make(chan error, 1)
				go func() { written <- write(way[0], sent) }()
				got, err := read(way[1], &buffers)
				require.NoError(t, err)
				require.NoError(t, <-written)

				assert.Equal(t, int64(9), got.GetTurn())
				assert.Equal(t, tree.Range{From: 4, To: 6}, Range(got.GetPartial().GetNode()))
				assert.Equal(t, sent.Summaries, got.Summaries)
				assert.Equal(t, sent.Bytes(), got.Bytes())
				require.Len(t, got.Tensors, len(sent.Tensors))
				for name, want := range sent.Tensors {
					x := got.Tensors[name]
					assert.Equal(t, want.DType(), x.DType(), name)
					assert.Equal(t, want.Dims(), x.Dims(), name)
					assert.True(t, bytes.Equal(want.Bytes(), x.Bytes()), name)
				}
				got.Lease.Release()
			}
		})
	}
}

func TestBufferIsNotReusedBeforeItIsWritten(t *testing.T) {
	// The last chunk waits inside gRPC, since it is beyond what the peer's window admits.
	const size = windowBytes + chunkBytes/32
	client, server := connect(t)
	var buffers pool.Buffers
	lease := buffers.Lease()
	data := lease.Bytes(size)
	want := noise(t, tensor.Uint8, size).Bytes()
	copy(data, want)
	x, err := tensor.FromBytes(tensor.Uint8, data, size)
	require.NoError(t, err)
	require.NoError(t, write(client, Packet{Message: message(1), Tensors: map[string]tensor.Tensor{"x": x}, Lease: lease}))
	require.Zero(t, cap(buffers.Lease().Recycled(size)), "the buffer is free while gRPC still reads it")

	got, err := read(server, &pool.Buffers{})
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want, got.Tensors["x"].Bytes()))

	// Once a later message has arrived, the chunks are written.
	require.NoError(t, write(client, Packet{Message: message(2)}))
	_, err = read(server, &pool.Buffers{})
	require.NoError(t, err)
	assert.NotZero(t, cap(buffers.Lease().Recycled(size)), "the buffer never came back")
}

func TestLyingHeaderIsAnError(t *testing.T) {
	one := &pb.Tensor{Name: "x", Dtype: "uint8", Data: []byte{1}}
	for name, c := range map[string]struct {
		headers []*pb.Tensor
		chunk   int
		want    string
	}{
		"dtype":       {headers: []*pb.Tensor{{Name: "x", Dtype: "float7"}}, want: "float7"},
		"rank":        {headers: []*pb.Tensor{{Name: "x", Dtype: "uint8", Dims: make([]int64, 99)}}, want: "rank 99"},
		"negative":    {headers: []*pb.Tensor{{Name: "x", Dtype: "uint8", Dims: []int64{-3}}}, want: "-3"},
		"overflow":    {headers: []*pb.Tensor{{Name: "x", Dtype: "uint8", Dims: []int64{1 << 40, 1 << 40}}}, want: "1099511627776"},
		"inline size": {headers: []*pb.Tensor{{Name: "x", Dtype: "float32", Data: []byte{1}}}, want: "needs 4 bytes, got 1"},
		"chunk size":  {headers: []*pb.Tensor{{Name: "x", Dtype: "uint8", Dims: []int64{9000}}}, chunk: 10, want: "10 bytes in place of 9000"},
		"no chunk":    {headers: []*pb.Tensor{{Name: "x", Dtype: "uint8", Dims: []int64{9000}}}, want: io.ErrUnexpectedEOF.Error()},
		"cut summary": {headers: []*pb.Tensor{{Dtype: "uint8", Dims: []int64{2}, Data: []byte{5, 0}}}, want: "a summary is cut"},
		"name twice":  {headers: []*pb.Tensor{one, one}, want: `"x" twice`},
	} {
		t.Run(name, func(t *testing.T) {
			client, server := connect(t)
			require.NoError(t, client.SendMsg(&pb.Message{Tensors: c.headers}))
			if c.chunk > 0 {
				require.NoError(t, client.SendMsg(&chunk{data: make([]byte, c.chunk)}))
			}
			require.NoError(t, client.CloseSend())
			_, err := read(server, &pool.Buffers{})
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestHugeHeaderGetsNoMemoryOnTrust(t *testing.T) {
	client, server := connect(t)
	require.NoError(t, client.SendMsg(&pb.Message{Tensors: []*pb.Tensor{{Name: "x", Dtype: "uint8", Dims: []int64{1 << 30}}}}))
	require.NoError(t, client.SendMsg(&chunk{data: make([]byte, chunkBytes)}))
	require.NoError(t, client.CloseSend())

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := read(server, &pool.Buffers{})
	runtime.ReadMemStats(&after)
	assert.Error(t, err)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16*chunkBytes))
}
