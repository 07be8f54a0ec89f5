package wire

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"runtime"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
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

const windowBytes = 16 << 20

// connect returns both ends of a gRPC stream.
func connect(t *testing.T) (grpc.ClientStream, Stream) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer(grpc.ForceServerCodecV2(Codec{}), grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(windowBytes))
	streams := make(chan Stream, 1)
	pb.RegisterCoordinatorServer(server, acceptor{streams: streams})
	go server.Serve(listener) //nolint:errcheck // a failure shows in Attach
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient("passthrough:///"+listener.Addr().String(), grpc.WithNoProxy(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.ForceCodecV2(Codec{})))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	client, err := pb.NewCoordinatorClient(conn).Attach(t.Context())
	require.NoError(t, err)
	return client, <-streams
}

func message(round int64, payload Payload) protocol.Message {
	return protocol.Message{Stamp: protocol.Stamp{Round: round}, Body: protocol.Partial{Node: tree.Range{From: 4, To: 6}}, Payload: payload}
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

func TestPayloadsRoundTrip(t *testing.T) {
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
	for name, sent := range map[string]Payload{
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
				written := make(chan error, 1)
				go func() { written <- Write(way[0], message(9, sent)) }()
				m, err := Read(way[1], &buffers)
				require.NoError(t, err)
				require.NoError(t, <-written)

				got := PayloadOf(m)
				assert.Equal(t, message(9, got), m)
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
	require.NoError(t, Write(client, message(1, Payload{Tensors: map[string]tensor.Tensor{"x": x}, Lease: lease})))
	require.Zero(t, cap(buffers.Lease().Recycled(size)), "the buffer is free while gRPC still reads it")

	got, err := Read(server, &pool.Buffers{})
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want, PayloadOf(got).Tensors["x"].Bytes()))

	// Once a later message has arrived, the chunks are written.
	require.NoError(t, Write(client, message(2, Payload{})))
	_, err = Read(server, &pool.Buffers{})
	require.NoError(t, err)
	assert.NotZero(t, cap(buffers.Lease().Recycled(size)), "the buffer never came back")
}

func TestLyingHeaderIsAnError(t *testing.T) {
	one := Header{Name: "x", DType: tensor.Uint8, Data: []byte{1}}
	for name, c := range map[string]struct {
		headers []Header
		chunk   int
		want    string
	}{
		"dtype":       {headers: []Header{{Name: "x", DType: 77}}, want: "invalid dtype 77"},
		"rank":        {headers: []Header{{Name: "x", DType: tensor.Uint8, Dims: make([]int, 99)}}, want: "rank 99"},
		"negative":    {headers: []Header{{Name: "x", DType: tensor.Uint8, Dims: []int{-3}}}, want: "-3"},
		"overflow":    {headers: []Header{{Name: "x", DType: tensor.Uint8, Dims: []int{1 << 40, 1 << 40}}}, want: "1099511627776"},
		"inline size": {headers: []Header{{Name: "x", DType: tensor.Float32, Data: []byte{1}}}, want: "needs 4 bytes, got 1"},
		"chunk size":  {headers: []Header{{Name: "x", DType: tensor.Uint8, Dims: []int{9000}}}, chunk: 10, want: "10 bytes in place of 9000"},
		"no chunk":    {headers: []Header{{Name: "x", DType: tensor.Uint8, Dims: []int{9000}}}, want: io.ErrUnexpectedEOF.Error()},
		"cut summary": {headers: []Header{{DType: tensor.Uint8, Dims: []int{2}, Data: []byte{5, 0}}}, want: "a summary is cut"},
		"name twice":  {headers: []Header{one, one}, want: `"x" twice`},
	} {
		t.Run(name, func(t *testing.T) {
			client, server := connect(t)
			require.NoError(t, client.SendMsg(withTensors(t, c.headers...)))
			if c.chunk > 0 {
				require.NoError(t, client.SendMsg(&chunk{data: make([]byte, c.chunk)}))
			}
			require.NoError(t, client.CloseSend())
			_, err := Read(server, &pool.Buffers{})
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestHugeHeaderGetsNoMemoryOnTrust(t *testing.T) {
	client, server := connect(t)
	require.NoError(t, client.SendMsg(withTensors(t, Header{Name: "x", DType: tensor.Uint8, Dims: []int{1 << 30}})))
	require.NoError(t, client.SendMsg(&chunk{data: make([]byte, chunkBytes)}))
	require.NoError(t, client.CloseSend())

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Read(server, &pool.Buffers{})
	runtime.ReadMemStats(&after)
	assert.Error(t, err)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16*chunkBytes))
}

func TestEveryBodyRoundTrips(t *testing.T) {
	node, digest := tree.Range{From: 2, To: 4}, protocol.Digest{{Name: "w", Sum: 7}}
	var tried []string
	for _, body := range []protocol.Body{
		protocol.Welcome{Job: []byte("{}"), Replicas: 8}, protocol.Ready{StateBytes: 5}, protocol.Spare{},
		protocol.Assign{Nodes: []tree.Range{node}, AllReduce: true, Peers: []string{"a", "b"}, Rank: 1},
		protocol.Assign{Nodes: []tree.Range{}, SelfCommit: true},
		protocol.Output{Replica: 3}, protocol.Partial{Node: node}, protocol.Computed{}, protocol.Reduced{Bytes: 9}, protocol.Commit{AllReduced: true},
		protocol.Applied{Step: 1, EndsStep: true, Samples: 2, Computing: 3, Applying: 4}, protocol.Applied{Last: true}, protocol.Applied{Stopped: true},
		protocol.Load{Step: 6, Copy: math.MaxUint64, From: "a"}, protocol.Loaded{Last: true}, protocol.RequestState{Upload: 3},
		protocol.Feed{Copy: 3, Relay: true}, protocol.EndFeed{Copy: 3, Abandon: true}, protocol.CopyFailed{Copy: 3, Reason: "cut"},
		protocol.MeasureLink{Peer: "a", Bytes: 9}, protocol.LinkMeasured{Link: protocol.Link{RoundTrip: 1, Rate: 2.5, SameHost: true}, Failure: "cut"},
		protocol.State{Step: 1, Digest: digest, Upload: 3, Metrics: map[string]float64{"m": 2}},
		protocol.Audit{Replica: 2}, protocol.Audited{Step: 3, Digest: digest}, protocol.Progress{},
		protocol.AllReduceFailed{Reason: "cut"}, protocol.Fallback{}, protocol.Probe{}, protocol.Alive{}, protocol.Failed{Reason: "oops"},
		protocol.Ready{Held: &protocol.Held{Position: protocol.Position{Step: 4, Rounds: 1}, Since: 2}}, protocol.Commit{Summaries: []byte{1}},
		protocol.Stored{Step: 3}, protocol.Recall{After: 2}, protocol.Recalled{Samples: []int64{8, 0}, Stopped: true},
		protocol.Standing{Name: "a", Leads: true, Term: protocol.Term{Number: 2, Leader: "a"}, Hears: []string{"b"}},
	} {
		stream, sent := &tape{}, protocol.Message{Stamp: protocol.Stamp{Incarnation: 5, Round: 6}, Body: body, Payload: Payload{}}
		require.NoError(t, Write(stream, sent))
		got, err := Read(stream, &pool.Buffers{})
		require.NoError(t, err)
		assert.Equal(t, sent, got)
		tried = append(tried, kindOf(body))
	}
	for _, body := range protocol.Bodies {
		assert.Contains(t, tried, kindOf(body))
	}
}

func roundTrip(t *testing.T, body protocol.Body) protocol.Body {
	t.Helper()
	stream := &tape{}
	require.NoError(t, Write(stream, protocol.Message{Body: body}))
	got, err := Read(stream, &pool.Buffers{})
	require.NoError(t, err)
	return got.Body
}

func TestGreetingsAndHeartbeatsRoundTrip(t *testing.T) {
	for _, body := range []protocol.Body{
		protocol.Hello{Protocol: 1, Arithmetic: 2, Coordinator: "c", Name: "n", Kernel: "k", PID: 3, Threads: 4, GossipAddress: "g", PeerAddress: "p"},
		protocol.Farewell{Cause: protocol.WorkerRefused, Reason: "no"}, nil,
	} {
		assert.Equal(t, body, roundTrip(t, body))
	}
}

func TestAMetricKeepsItsBits(t *testing.T) {
	for _, bits := range []uint64{1, 1 << 63, 0x7ff0 << 48, 0xfff0 << 48, 0x7ff8000000000001, 0xfff8 << 48} {
		state, _ := roundTrip(t, protocol.State{Metrics: map[string]float64{"m": math.Float64frombits(bits)}}).(protocol.State)
		assert.Equal(t, bits, math.Float64bits(state.Metrics["m"]))
	}
}

// These are the bytes of the first release, whose workers must still be told why they are refused.
func TestHelloAndFarewellAreThoseOfEveryRelease(t *testing.T) {
	for data, want := range map[string]protocol.Body{
		"\x52\x0d\x08\x01\x10\x01\x1a\x01c\x22\x01w\x4a\x01g": protocol.Hello{Protocol: 1, Arithmetic: 1, Coordinator: "c", Name: "w", GossipAddress: "g"},
		"\xaa\x02\x06\x08\x03\x12\x02no":                      protocol.Farewell{Cause: protocol.WorkerRefused, Reason: "no"},
	} {
		got, err := Read(&tape{frames: [][]byte{[]byte(data)}}, &pool.Buffers{})
		require.NoError(t, err)
		assert.Equal(t, want, got.Body)
	}
}

func TestAMessageThatCanNeverBeSentArrivesAsItsCause(t *testing.T) {
	many := map[string]float64{}
	for i := range 200_000 {
		many[fmt.Sprint(i)] = 1
	}
	client, server := connect(t)
	for want, m := range map[string]protocol.Message{
		`the message State cannot be sent: .*UTF-8`:               {Body: protocol.State{Metrics: map[string]float64{"\xff": 1}}},
		`State with 200000 metrics cannot be sent: .*131072`:      {Body: protocol.State{Metrics: many}},
		`Assign with 2 peers cannot be sent: .* may have 4194304`: {Body: protocol.Assign{Peers: []string{"a", strings.Repeat("b", MaxRequestBytes)}}},
		`the message State cannot be sent: .*tag`:                 {Body: protocol.State{}, Payload: Payload{Summaries: []summary.Record{{}}}},
	} {
		m.Stamp = protocol.Stamp{Incarnation: 5, Round: 6}
		require.NoError(t, Write(client, m))
		got, err := Read(server, &pool.Buffers{})
		require.NoError(t, err, "the stream stays whole")
		require.IsType(t, protocol.Failed{}, got.Body)
		assert.Regexp(t, want, got.Body.(protocol.Failed).Reason)
		assert.Equal(t, m.Stamp, got.Stamp)
	}
}
